"""The kernels' entry point: fits each series of a block in turn, and leaves out its holes."""

import math

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.stats.trend.kernels.levels import evidence, fit_levels, kernel, place
from benchgate.stats.trend.kernels.noise import fill_sharpness, fill_spread, noise_width, wander
from benchgate.stats.trend.kernels.ramps import fit_ramps
from benchgate.stats.trend.kernels.short_levels import find_short_levels, newest_evidence, newest_length

# A jump costs the log of the number of places where it could be, and this much more.
_PENALTY = 5.0
_FIRST_PENALTY = 11.0  # the first fit is stricter, as later ones take its levels for the truth
STEP, DRIFT, SHORT_LEVEL = range(3)  # the kinds of row in `changes`


@kernel
def fit_block(
    block: Floats, shared: Floats, first_fit: bool, residuals: Floats, summary: Floats, changes: Floats
) -> int:
    """Fits `block` less `shared`, both [series, commits], and returns the number of rows put in `changes`.

    `residuals` holds the points less the previous fit, and is given those of this fit, except at holes.
    A row of `summary` is a series' newest level and its noise, `shared` included.
    A row of `changes` is (series, kind, first, likeliest, last, before, after, p). A short level takes two
    rows: the step to it, and the step back to the curve.
    Pass `summary` and `changes` empty to save the time of filling them.
    """
    commits = block.shape[1]
    work = np.empty((4, commits))
    commit_of, spans = np.empty(commits, np.int64), np.empty((commits, 4), np.int64)
    is_ordinary, short = np.empty(commits, np.bool_), np.empty((commits, 4))
    row = 0
    for series in range(len(block)):
        size = 0
        for commit in range(commits):
            if not math.isnan(block[series, commit]):
                work[0, size] = block[series, commit] - shared[series, commit]
                work[1, size] = residuals[series, commit] - shared[series, commit]
                commit_of[size] = commit
                size += 1
        points, misses, sharpness, curve = work[0, :size], work[1, :size], work[2, :size], work[3, :size]
        fill_spread(points, misses, first_fit, curve)  # the curve is free until the fit
        width = noise_width(curve)
        fill_sharpness(curve, width, sharpness)
        inflation = 1.0 if first_fit else wander(misses, width, sharpness)
        penalty = (math.log(size) + (_FIRST_PENALTY if first_fit else _PENALTY)) * inflation
        for index in range(size):
            points[index] /= width
        ordinary = is_ordinary[:size]
        count, short_count = _fit_series(points, sharpness, penalty, curve, spans, ordinary, short)
        for index in range(size):
            misses[index] = block[series, commit_of[index]] - curve[index] * width
            residuals[series, commit_of[index]] = misses[index]
        if len(summary):
            summary[series, 0], summary[series, 1] = curve[-1] * width, noise_width(misses)
            for change in range(count):
                span, out = spans[change], changes[row]
                weight = _weigh(points, sharpness, curve, ordinary, span, _around(spans, change, count, size))
                out[0] = series
                out[1], out[2], out[3], out[4] = _commits(span, commit_of)
                out[5], out[6] = curve[span[0]] * width, curve[span[1]] * width
                out[7] = min(1.0, size * math.exp(-weight / inflation))
                row += 1
            for edge in range(2 * short_count):
                level, out = short[edge // 2], changes[row]
                index = int(level[edge % 2])
                out[0], out[1] = series, SHORT_LEVEL
                out[2], out[3], out[4] = commit_of[index - 1] + 1, commit_of[index], commit_of[index]
                before, after = (level[2], curve[index]) if edge % 2 else (curve[index - 1], level[2])
                out[5], out[6] = before * width, after * width
                out[7] = min(1.0, size * math.exp(-level[3] / inflation))
                row += 1
    return row


@kernel
def _fit_series(
    points: Floats,
    sharpness: Floats,
    penalty: float,
    curve: Floats,
    spans: Ints,
    ordinary: Bools,
    short: Floats,
) -> tuple[int, int]:
    """Fills `curve`, its changes in `spans` and the short levels beside it in `short`. Returns both counts.

    A step's span also gets its earliest and latest place.
    """
    size = len(points)
    fit_levels(points, sharpness, penalty, curve)
    count = fit_ramps(points, sharpness, penalty, curve, spans)
    short_count = find_short_levels(points, curve, ordinary, short)
    longest = size - 1 - (spans[count - 1, 1] if count else 0)
    since_short = size - int(short[short_count - 1, 1]) if short_count else size
    if since_short > 1:  # one point cannot show that the short level has ended
        longest = min(longest, since_short)
    fresh = newest_length(points, curve, ordinary, longest)
    if fresh:
        spans[count, 0], spans[count, 1] = size - fresh - 1, size - fresh
        curve[size - fresh :] = points[size - fresh :].sum() / fresh
        count += 1
    # The oldest points are as few, so the same test runs backwards.
    oldest = newest_length(points[::-1], curve[::-1], ordinary[::-1], spans[0, 0] if count else size - 1)
    if oldest:
        for change in range(count, 0, -1):
            spans[change, 0], spans[change, 1] = spans[change - 1, 0], spans[change - 1, 1]
        spans[0, 0], spans[0, 1] = oldest - 1, oldest
        curve[:oldest] = points[:oldest].sum() / oldest
        count += 1
    for change in range(count):
        old, new, part = spans[change, 0], spans[change, 1], _around(spans, change, count, size)
        if new == old + 1:
            before, after = curve[old], curve[new]
            best, earliest, latest = place(points[part], sharpness[part], before, after, new - part.start)
            best += part.start
            curve[new:best] = before
            curve[best:new] = after
            span = spans[change]
            span[0], span[1], span[2], span[3] = best - 1, best, part.start + earliest, part.start + latest
    return count, short_count


@kernel
def _weigh(
    points: Floats, sharpness: Floats, curve: Floats, ordinary: Bools, span: Ints, part: slice
) -> float:
    """Returns the log-likelihood ratio for the change at `span`."""
    old, new = span[0], span[1]
    weight = evidence(points[part], sharpness[part], curve[part], (old + new + 1) // 2 - part.start)
    if new > old + 1:
        return weight
    as_newest = newest_evidence(points, curve, ordinary, len(points) - new)
    return max(weight, as_newest, newest_evidence(points[::-1], curve[::-1], ordinary[::-1], new))


@kernel
def _commits(span: Ints, commit_of: Ints) -> tuple[int, int, int, int]:
    """Returns a change's kind, and its first, likeliest and last commit."""
    if span[1] > span[0] + 1:
        return DRIFT, commit_of[span[0]], commit_of[span[0]], commit_of[span[1]]
    return STEP, commit_of[span[2] - 1] + 1, commit_of[span[1]], commit_of[span[3]]


@kernel
def _around(spans: Ints, change: int, count: int, size: int) -> slice:
    """Returns the slice of points between the previous change and the next."""
    return slice(
        spans[change - 1, 1] if change else 0, spans[change + 1, 0] + 1 if change + 1 < count else size
    )
