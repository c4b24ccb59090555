"""Fits each series of a block in turn, and leaves out its holes."""

import math

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.stats.trend.kernels.block import DRIFT, SHORT_LEVEL, STEP, Block, Scratch
from benchgate.stats.trend.kernels.covering import fit_levels, least_width
from benchgate.stats.trend.kernels.levels import evidence, place
from benchgate.stats.trend.kernels.noise import blur_climbs, fill_sharpness, fill_spread, noise_width, wander
from benchgate.stats.trend.kernels.ramps import fit_ramps
from benchgate.stats.trend.kernels.short_levels import find_short_levels, newest_evidence, newest_length

# A jump costs the log of the number of places where it could be, and this much more.
_PENALTY = 5.0
_FIRST_PENALTY = 11.0  # the first fit is stricter, as later ones take its levels for the truth
_SIDE_POINTS = 12  # on each side of a step are enough to show a clear one
_LENT_CLIMB = 0.4  # of a step, by which points that count for it may have climbed the same way
_FIRST, _MIDDLE, _LAST = np.arange(3)  # not literals, for each of which numba would compile a copy


def first_fit(block: Block) -> None:
    _fit_block(block, _FIRST)


def refit(block: Block) -> None:
    _fit_block(block, _MIDDLE)


def last_fit(block: Block) -> None:
    """Also fills `summary` and `changes`."""
    _fit_block(block, _LAST)


def _fit_block(block: Block, stage: np.int64) -> None:
    """Fits the block's points less their shared noise, and renews its residuals."""
    scratch, is_first, row = block.scratch, bool(stage == _FIRST), 0
    commit_of, spans, short = scratch.commit_of, scratch.spans, scratch.short_levels
    for series in range(len(block.points)):
        whole, shared, residuals = block.points[series], block.shared[series], block.residuals[series]
        measured, size = block.measured[series], 0
        for commit in range(len(whole)):
            if measured[commit]:
                scratch.points[size] = whole[commit] - shared[commit]
                scratch.misses[size] = residuals[commit] - shared[commit]
                commit_of[size] = commit
                size += 1
        points, misses, sharpness = scratch.points[:size], scratch.misses[:size], scratch.sharpness[:size]
        curve, ordinary = scratch.curve[:size], scratch.ordinary[:size]
        fill_spread(points, misses, is_first, curve)  # the curve is free until the fit
        # The first three only repeat the next, and in a short series a step there would pass for its noise.
        width = max(noise_width(curve[3 if is_first else 0 :]), least_width(points))
        fill_sharpness(curve, width, sharpness)
        inflation = 1.0 if is_first else wander(misses, width, sharpness)
        penalty = (math.log(size) + (_FIRST_PENALTY if is_first else _PENALTY)) * inflation
        for index in range(size):
            points[index] /= width
        blur_climbs(points, penalty, sharpness)
        count, short_count = _fit_series(points, sharpness, penalty, curve, ordinary, scratch)
        for index in range(size):
            at = np.uint64(commit_of[index])
            residuals[at] = misses[index] = whole[at] - curve[index] * width
        if stage == _LAST:
            block.summary[series, 0], block.summary[series, 1] = curve[-1] * width, noise_width(misses)
            for change in range(count):
                span, out = spans[change], block.changes[row]
                weight = _weigh(points, sharpness, curve, ordinary, spans[:count], change)
                out[0] = series
                out[1], out[2], out[3], out[4] = _commits(span, commit_of)
                out[5], out[6] = curve[span[0]] * width, curve[span[1]] * width
                out[7] = min(1.0, size * math.exp(-weight / inflation))
                row += 1
            for edge in range(2 * short_count):
                level, out = short[edge // 2], block.changes[row]
                index = int(level[edge % 2])
                out[0], out[1] = series, SHORT_LEVEL
                out[2], out[3], out[4] = commit_of[index - 1] + 1, commit_of[index], commit_of[index]
                before, after = (level[2], curve[index]) if edge % 2 else (curve[index - 1], level[2])
                out[5], out[6] = before * width, after * width
                out[7] = min(1.0, size * math.exp(-level[3] / inflation))
                row += 1
    block.change_count[0] = row


def _fit_series(
    points: Floats, sharpness: Floats, penalty: float, curve: Floats, ordinary: Bools, scratch: Scratch
) -> tuple[int, int]:
    """Fills `curve`, and lists its `spans` and the `short_levels` beside it in `scratch`. Returns both counts.

    A step's span also gets its earliest and latest place.
    """
    size, spans, short = len(points), scratch.spans, scratch.short_levels
    fit_levels(points, sharpness, penalty, curve, scratch)
    count = fit_ramps(points, sharpness, penalty, curve, scratch)
    short_count = find_short_levels(points, curve, ordinary, short)
    longest = size - 1 - (spans[count - 1, 1] if count else 0)
    since_short = size - int(short[short_count - 1, 1]) if short_count else size
    if since_short > 1:  # one point cannot show that the short level has ended
        longest = min(longest, since_short)
    fresh = newest_length(points, curve, ordinary, longest)
    if fresh:
        spans[count, 0], spans[count, 1] = size - fresh - 1, size - fresh
        curve[size - fresh :] = _mean(points[size - fresh :])
        count += 1
    # The oldest points are as few, so the same test runs backwards.
    oldest = newest_length(points[::-1], curve[::-1], ordinary[::-1], spans[0, 0] if count else size - 1)
    if oldest:
        for change in range(count, 0, -1):
            spans[change, 0], spans[change, 1] = spans[change - 1, 0], spans[change - 1, 1]
        spans[0, 0], spans[0, 1] = oldest - 1, oldest
        curve[:oldest] = _mean(points[:oldest])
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


def _weigh(
    points: Floats, sharpness: Floats, curve: Floats, ordinary: Bools, spans: Ints, change: int
) -> float:
    """Returns the log-likelihood ratio for one of the changes."""
    old, new, part = spans[change, 0], spans[change, 1], _around(spans, change, len(spans), len(points))
    if new == old + 1:
        start, stop, rise = part.start, part.stop, curve[new] - curve[old]
        if change:
            start -= _lent_points(curve, spans[change - 1], rise, new - start)
        if change + 1 < len(spans):
            stop += _lent_points(curve, spans[change + 1], rise, stop - new)
        part = slice(start, stop)
    weight = evidence(points[part], sharpness[part], curve[part], (old + new + 1) // 2 - part.start)
    if new > old + 1:
        return weight
    as_newest = newest_evidence(points, curve, ordinary, len(points) - new)
    return max(weight, as_newest, newest_evidence(points[::-1], curve[::-1], ordinary[::-1], new))


def _lent_points(curve: Floats, neighbour: Ints, rise: float, own: int) -> int:
    """Returns how many of a neighbouring ramp's points bear on a step that has `own` points on that side.

    A step at a ramp's end has none of its own there. A ramp the same way would pass for a part of the step, so it
    lends only points that are still near the step's level.
    """
    first, last = neighbour[0], neighbour[1]
    climb, most = curve[last] - curve[first], (last - first) // 3
    if climb * rise > 0:
        most = int(min(_LENT_CLIMB * rise / climb, 0.5) * (last - first))
    return max(0, min(_SIDE_POINTS - own, most))


def _commits(span: Ints, commit_of: Ints) -> tuple[int, int, int, int]:
    """Returns a change's kind, and its first, likeliest and last commit."""
    if span[1] > span[0] + 1:
        return DRIFT, commit_of[span[0]], commit_of[span[0]], commit_of[span[1]]
    return STEP, commit_of[span[2] - 1] + 1, commit_of[span[1]], commit_of[span[3]]


def _around(spans: Ints, change: int, count: int, size: int) -> slice:
    """Returns the slice of points between the previous change and the next."""
    start = spans[change - 1, 1] if change else 0
    return slice(start, spans[change + 1, 0] + 1 if change + 1 < count else size)


def _mean(points: Floats) -> float:
    total = 0.0
    for point in points:
        total += point
    return total / len(points)
