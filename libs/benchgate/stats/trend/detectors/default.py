"""benchgate's detector: fit levels, cancel the noise that series share, fit again, and sort out close steps."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from benchgate.model.arrays import Bools, Floats
from benchgate.stats.trend.compiled.loading import Kernels
from benchgate.stats.trend.kernels.block import DRIFT, FIRST_FIT, LAST_FIT, REFIT, SHORT_LEVEL, Block
from benchgate.stats.trend.model import (
    DISTINCT_WIDTHS,
    FLOOR_WIDTHS,
    LOWEST_FLOOR,
    RELANDING_POINTS,
    USUAL_FLOOR,
    Change,
    Detection,
    Drift,
    Step,
    Suite,
)
from benchgate.stats.trend.scale import Scaled

_REVERT_MISS = 0.25  # of the step, by which a revert may miss the old level

# A residual beyond this many times the series' mean is its own news, not the machine's.
_ORDINARY_MULTIPLE = 6
_RIDGE, _RIDGE_PER_SERIES = 0.1, 1.0

# Blocks already run on all cores, and BLAS threads on top of that made a scan nine times slower on a
# busy machine. The limit is process-wide, so it stays: lifting it would race with another scan.
threadpool_limits(1, user_api="blas")
_KERNELS = Kernels()


def detect(suite: Suite, family: int) -> list[Detection]:
    scaled = Scaled.of(suite.values)
    block, measured = Block.of(scaled.points), ~np.isnan(scaled.points)
    fit = _KERNELS.fitter(block)
    fit(FIRST_FIT)
    # Changes that one fit missed blur the shared noise, so it is worth estimating twice.
    for stage in (REFIT, LAST_FIT):
        block.shared[:] = shared_noise(block.residuals, measured)
        count = fit(stage)
    return _describe(suite, scaled, block.summary, block.changes[:count])


def _describe(suite: Suite, scaled: Scaled, summary: Floats, changes: Floats) -> list[Detection]:
    """Turns the kernel's rows of numbers into detections."""
    level, width = scaled.restore(summary[:, 0], np.arange(len(summary))), summary[:, 1]
    floor = np.clip(FLOOR_WIDTHS * width, LOWEST_FLOOR, USUAL_FLOOR)
    figures = np.column_stack([level, scaled.in_units(width, level), floor])
    detections = [Detection([], *row) for row in figures.tolist()]
    places = changes[:, :5].astype(np.int64)
    changes[:, 5:7] = scaled.restore(changes[:, 5:7], places[:, :1])
    edges: dict[int, list[Step]] = defaultdict(list)
    for (series, kind, first, likeliest, last), (before, after, p_value) in zip(
        places.tolist(), changes[:, 5:].tolist(), strict=True
    ):
        if kind == DRIFT:
            detections[series].changes.append(Drift(before, after, p_value, first, last))
        elif kind == SHORT_LEVEL:
            edges[series].append(Step(before, after, p_value, likeliest, first, last))
        else:
            detections[series].changes.append(Step(before, after, p_value, likeliest, first, last))
    for series, detection in enumerate(detections):
        if series in edges or len(detection.changes) > 2:
            measured, lower_is_better = ~np.isnan(suite.values[:, series]), suite.lower_is_better[series]
            for start, end in zip(edges[series][::2], edges[series][1::2], strict=True):
                _add_short_level(detection.changes, start, end, measured, lower_is_better, width[series])
            _drop_reverted(detection.changes, measured, lower_is_better)
    return detections


def _add_short_level(
    changes: list[Step | Drift], start: Step, end: Step, measured: Bools, lower_is_better: bool, width: float
) -> None:
    """Adds the steps to and from a short level, unless it is only a burst that left things as they were.

    `measured` is true at the rows with a value. `width` is the noise as a fraction, with its shared part.
    """
    if any(
        isinstance(each, Drift) and each.start < end.index and start.index <= each.end for each in changes
    ):
        return
    place = sum((each.index if isinstance(each, Step) else each.end) < start.index for each in changes)
    # The fit has one step where a stair makes two.
    fitted = [each for each in changes[place:] if isinstance(each, Step) and each.index <= end.index]
    if fitted:
        start = replace(start, before=fitted[0].before)
        end = replace(end, after=fitted[-1].after)
    is_distinct = min(abs(start.size), abs(end.size)) >= max(USUAL_FLOOR, DISTINCT_WIDTHS * width)
    is_stair = start.size * end.size > 0
    is_revert = place > 0 and _reverts(start, changes[place - 1], lower_is_better)
    if measured[end.index :].sum() < 2:  # one result may be a spike, so the level stands
        changes[place : place + len(fitted)] = [start]
    elif is_distinct and (is_stair or is_revert):
        p_value = min(each.p_value for each in (start, *fitted))
        changes[place : place + len(fitted)] = [replace(each, p_value=p_value) for each in (start, end)]


def _drop_reverted(changes: list[Step | Drift], measured: Bools, lower_is_better: bool) -> None:
    """Removes a regression and its revert when another regression soon follows, which is then the cause."""
    for place in reversed(range(len(changes) - 2)):
        match changes[place : place + 3]:
            case [Step() as first, Step() as revert, Step() as again] if (
                _reverts(revert, first, lower_is_better)
                and again.is_worse(lower_is_better)
                and measured[revert.index : again.index].sum() < RELANDING_POINTS
            ):
                end = again.reverted[1] if again.reverted else revert.index
                changes[place : place + 3] = [replace(again, reverted=(first.index, end))]


def _reverts(step: Step, earlier: Change, lower_is_better: bool) -> bool:
    """Whether `earlier` is a step for the worse, and `step` goes back to the level from before it."""
    return (
        isinstance(earlier, Step)
        and earlier.is_worse(lower_is_better)
        and abs(step.after - earlier.before) <= _REVERT_MISS * abs(earlier.after - earlier.before)
    )


def shared_noise(residuals: Floats, measured: Bools) -> Floats:
    """Returns each series' noise as the other series predict it by ridge regression, as [series, commits].

    Each commit is predicted by weights fitted without it. Otherwise a suite with more series than
    commits would explain all of its own noise, and every wobble would look certain.
    Residuals are zero where nothing was measured.
    """
    series, commits = residuals.shape
    unit, present = residuals.astype(np.float32), measured.astype(np.float32)  # twice as quick
    counts = present.sum(axis=1, keepdims=True)
    largest = _ORDINARY_MULTIPLE * np.abs(unit).sum(axis=1, keepdims=True) / counts
    np.maximum(np.minimum(unit, largest, out=unit), -largest, out=unit)
    unit -= present * (unit.sum(axis=1, keepdims=True) / counts)
    size = np.sqrt(np.vecdot(unit, unit))[:, None] + 1e-6  # so that rounding errors stay small
    unit /= size

    # One inverse holds every series' regression on the others, and each commit's pull on it.
    ridge = np.eye(series, dtype=np.float32) * (_RIDGE + _RIDGE_PER_SERIES * series / commits)
    inverse = np.linalg.inv(unit @ unit.T + ridge)
    weighted = inverse @ unit
    unexplained = weighted / inverse.diagonal()[:, None]
    kept = weighted * unexplained + (1 - np.einsum("sc,sc->c", unit, weighted))
    predicted = (unit - unexplained / kept) * present

    # A prediction is used as far as it proved right, which for independent series is not at all.
    trust = np.vecdot(predicted, unit) / (np.vecdot(predicted, predicted) + 1e-6)
    return np.asarray(predicted * (np.clip(trust, 0, 1)[:, None] * size), np.float64)
