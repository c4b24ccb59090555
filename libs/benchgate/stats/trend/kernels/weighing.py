"""How strongly the points back a change, and how well they place it."""

import math

from benchgate.model.arrays import Floats
from benchgate.stats.trend.kernels.loss import curve_cost, flat_cost, kernel, loss, settle

_PLACE_MARGIN = 4.5  # places that cost this much more than the best are ruled out
_HOPELESS = 15.0  # and past this much, the search stops
_FAR_WEIGHT = 1.0
_SORTING_ALLOWANCE = 1.4  # sorting points into high and low throws some evidence away


@kernel
def evidence(points: Floats, sharpness: Floats, curve: Floats, middle: int) -> float:
    """The log-likelihood ratio of `curve`, which holds one change around `middle`, against a flat level.

    It is capped by a test that assumes nothing of the noise: whether high points favour one side.
    """
    before, after, size = curve[0], curve[-1], len(points)
    between = settle(points, sharpness, before + (after - before) * (size - middle) / size)
    flat = math.inf
    for level in (before, between, after):
        flat = min(flat, flat_cost(points, sharpness, level))
    early = late = 0
    for index in range(size):
        if points[index] > (before + after) / 2:
            early, late = early + (index < middle), late + (index >= middle)
    sorting = _entropy(early + late, size) - _entropy(early, middle) - _entropy(late, size - middle)
    return min(flat - curve_cost(points, sharpness, curve), _SORTING_ALLOWANCE * sorting)


@kernel
def _entropy(high: int, size: int) -> float:
    if high == 0 or high == size:
        return 0.0
    return -high * math.log(high / size) - (size - high) * math.log(1 - high / size)


@kernel
def place(points: Floats, sharpness: Floats, before: float, after: float, guess: int) -> tuple[int, int, int]:
    """The likeliest first point of the new level, and the earliest and latest that are plausible."""
    cost, least, first = 0.0, 0.0, guess
    while first > 1 and cost < least + _HOPELESS:
        first -= 1
        cost -= _lean(points[first], sharpness[first], before, after)
        least = min(least, cost)
    best = earliest = latest = guess
    for settled in (False, True):  # the margin needs the least cost, so walk twice
        running, index = cost, first
        while index < len(points) and (index <= guess or running < least + _HOPELESS):
            if not settled and running <= least + 1e-9:
                least, best, earliest, latest = running, index, index, index
            if settled and running < least + _PLACE_MARGIN:
                earliest, latest = min(earliest, index), max(latest, index)
            running += _lean(points[index], sharpness[index], before, after)
            index += 1
    return best, earliest, latest


@kernel
def _lean(point: float, sharp: float, before: float, after: float) -> float:
    """How much better the new level fits. The second term tells far from very far, which the loss cannot."""
    old, new = (point - before) * sharp, (point - after) * sharp
    return loss(old) - loss(new) + _FAR_WEIGHT * math.log((1 + old * old) / (1 + new * new))
