"""benchgate's detector: fit levels, cancel the noise that series share, fit again, and sort out close steps."""

from collections import defaultdict

import numpy as np
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from benchgate.model.arrays import Bools
from benchgate.stats.trend.compiled.loading import Kernels, Run
from benchgate.stats.trend.kernels.block import DRIFT, SHORT_LEVEL, Block
from benchgate.stats.trend.kernels.fit import first_fit, last_fit, refit
from benchgate.stats.trend.kernels.sharing import invert, predict, standardize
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

# Blocks already run on all cores, and BLAS threads on top of that made a scan nine times slower on a
# busy machine. The limit is process-wide, so it stays: lifting it would race with another scan.
threadpool_limits(1, user_api="blas")
_KERNELS = Kernels()


def detect(suite: Suite, family: int) -> list[Detection]:
    scaled = Scaled.of(suite.values)
    block = Block.of(scaled.points)
    fit_block(block, _KERNELS.on(block))
    return _describe(suite, scaled, block)


def fit_block(block: Block, run: Run) -> None:
    run(first_fit)
    # Changes that one fit missed blur the shared noise, so it is worth estimating twice.
    for fit in (refit, last_fit):
        estimate_shared_noise(block, run)
        run(fit)


def estimate_shared_noise(block: Block, run: Run) -> None:
    inverse = block.inverse[:, : len(block.inverse)]
    run(standardize)
    np.matmul(block.unit, block.unit.T, out=inverse)
    run(invert)
    np.matmul(inverse, block.unit, out=block.weighted)
    run(predict)


def _describe(suite: Suite, scaled: Scaled, block: Block) -> list[Detection]:
    """Turns the kernels' rows of numbers into detections."""
    summary, changes = block.summary, block.changes[: block.change_count[0]]
    places = changes[:, :5].astype(np.int64)
    level, width = scaled.restore(summary[:, 0], slice(None)), summary[:, 1]
    noise, floor = scaled.in_units(width, level), (FLOOR_WIDTHS * width).clip(LOWEST_FLOOR, USUAL_FLOOR)
    changes[:, 5:7] = scaled.restore(changes[:, 5:7], places[:, :1])
    found: list[list[Step | Drift]] = [[] for _ in range(len(summary))]
    edges: dict[int, list[Step]] = defaultdict(list)
    for series, kind, first, likeliest, last, before, after, p_value in zip(
        *places.T.tolist(), *changes[:, 5:].T.tolist(), strict=True
    ):
        if kind == DRIFT:
            found[series].append(Drift(before, after, p_value, first, last))
        else:
            step = Step(before, after, p_value, likeliest, first, last)
            (edges[series] if kind == SHORT_LEVEL else found[series]).append(step)
    for series, own in enumerate(found):
        if len(own) > 2 or series in edges:
            lower_is_better = bool(suite.lower_is_better[series])
            for start, end in zip(edges[series][::2], edges[series][1::2], strict=True):
                _add_short_level(own, start, end, block.measured[series], lower_is_better, width[series])
            _drop_reverted(own, block.measured[series], lower_is_better)
    return list(map(Detection, found, level.tolist(), noise.tolist(), floor.tolist()))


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
