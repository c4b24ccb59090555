"""How strongly the points back a change, and how well they place it."""

import math

from benchgate.stats.evidence import Floats
from benchgate.stats.trend.kernels.loss import OUTLIER_WIDTHS, curve_cost, flat_cost, kernel, loss, settle

_PLACE_MARGIN = 3.5  # places that cost this much more than the best are ruled out
_SORTING_ALLOWANCE = 1.4  # sorting points into high and low throws some evidence away
_LONGEST_FRESH = 8
_FRESH_MARGIN = 1.5
_FRESH_WIDTHS = 1.5 * OUTLIER_WIDTHS


@kernel
def evidence(points: Floats, curve: Floats, middle: int) -> float:
    """The log-likelihood ratio of `curve`, which holds one change around `middle`, against a flat level.

    It is capped by a test that assumes nothing of the noise: whether high points favour one side.
    """
    before, after, size = curve[0], curve[-1], len(points)
    between = settle(points, before + (after - before) * (size - middle) / size)
    flat = min(flat_cost(points, before), flat_cost(points, after), flat_cost(points, between))
    early = late = 0
    for index in range(size):
        if points[index] > (before + after) / 2:
            early, late = early + (index < middle), late + (index >= middle)
    sorting = _entropy(early + late, size) - _entropy(early, middle) - _entropy(late, size - middle)
    return min(flat - curve_cost(points, curve), _SORTING_ALLOWANCE * sorting)


@kernel
def _entropy(high: int, size: int) -> float:
    if high == 0 or high == size:
        return 0.0
    return -high * math.log(high / size) - (size - high) * math.log(1 - high / size)


@kernel
def place(points: Floats, before: float, after: float) -> tuple[int, int, int]:
    """The likeliest first point of the new level, and the earliest and latest that are plausible."""
    cost, least, best = 0.0, math.inf, 1
    for index in range(1, len(points)):
        cost += _misfit(points[index - 1] - before) - _misfit(points[index - 1] - after)
        if cost < least:
            least, best = cost, index
    cost, earliest, latest = 0.0, best, best
    for index in range(1, len(points)):
        cost += _misfit(points[index - 1] - before) - _misfit(points[index - 1] - after)
        if cost < least + _PLACE_MARGIN:
            earliest, latest = min(earliest, index), max(latest, index)
    return best, earliest, latest


@kernel
def _misfit(miss: float) -> float:
    """The loss, with a gentle slope so that a point far from both levels goes to the nearer."""
    return loss(miss) + 0.25 * math.log(1 + miss * miss)


@kernel
def fresh_step(points: Floats, curve: Floats) -> tuple[int, float, float]:
    """The number, level and evidence of newest points that are too few to pay for a jump, yet unheard of.

    Those are k points well beyond any miss that the series has ever kept up for k - 1 points.
    """
    size, level = len(points), curve[-1]
    side = 1.0 if points[-1] > level else -1.0
    found, found_level, found_evidence = 0, level, 0.0
    nearest, total = math.inf, 0.0
    for newest in range(1, min(_LONGEST_FRESH, size // 3) + 1):
        miss = side * (points[size - newest] - level)
        if miss < _FRESH_WIDTHS or curve[size - newest - 1] != level:
            break
        nearest, total = min(nearest, miss), total + miss
        if newest == 1:
            continue
        record = 0.0
        for start in range(size - 2 * newest + 2):
            held = math.inf
            for index in range(start, start + newest - 1):
                held = min(held, abs(points[index] - curve[index]))
            record = max(record, held)
        if nearest > _FRESH_MARGIN * record:
            found, found_level = newest, level + side * total / newest
            found_evidence = newest * 2.5 * math.log(1 + nearest * nearest / 4)  # Student's t, 4 degrees
    return found, found_level, found_evidence
