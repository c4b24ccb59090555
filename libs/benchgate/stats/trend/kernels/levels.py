"""The robust loss under which levels are fitted, and by it how clear a change is and where it lies."""

import math

from benchgate.model.arrays import Floats

_PLACE_MARGIN = 4.5  # places that cost this much more than the best are ruled out
_HOPELESS = 15.0  # and past this much, the search stops
_FAR_WEIGHT = 1.0
_SORTING_ALLOWANCE = 1.4  # sorting points into high and low throws some evidence away

# However wild a point is, it costs no more than this: about the log-odds against an outlier in CI.
OUTLIER_COST = 3.0
OUTLIER_WIDTHS = 3.5


def evidence(points: Floats, sharpness: Floats, curve: Floats, middle: int) -> float:
    """Returns the log-likelihood ratio of `curve`, which holds one change around `middle`, to a flat level.

    It is capped by a test that assumes nothing of the noise: whether high points favour one side.
    """
    before, after, size = curve[0], curve[-1], len(points)
    between = settle(points, sharpness, before + (after - before) * (size - middle) / size)
    flat = math.inf
    for level in (before, between, after):
        flat = min(flat, _flat_cost(points, sharpness, level))
    early = late = 0
    for index in range(size):
        if points[index] > (before + after) / 2:
            early, late = early + (index < middle), late + (index >= middle)
    sorting = _entropy(early + late, size) - _entropy(early, middle) - _entropy(late, size - middle)
    return min(flat - curve_cost(points, sharpness, curve), _SORTING_ALLOWANCE * sorting)


def place(points: Floats, sharpness: Floats, before: float, after: float, guess: int) -> tuple[int, int, int]:
    """Returns the likeliest first point of the new level, and the earliest and latest that are plausible."""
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


def settle(points: Floats, sharpness: Floats, level: float) -> float:
    """Returns a rough level moved to the centre of the points near it."""
    for _ in range(3):
        pull = weights = 0.0
        for index in range(len(points)):
            miss = points[index] - level
            weight = (_closeness(miss * sharpness[index]) * sharpness[index]) ** 2
            pull += weight * miss
            weights += weight
        if weights > 0:
            level += pull / weights
    return level


def _flat_cost(points: Floats, sharpness: Floats, level: float) -> float:
    total = 0.0
    for index in range(len(points)):
        total += loss((points[index] - level) * sharpness[index])
    return total


def curve_cost(points: Floats, sharpness: Floats, curve: Floats) -> float:
    total = 0.0
    for index in range(len(points)):
        total += loss((points[index] - curve[index]) * sharpness[index])
    return total


def loss(miss: float) -> float:
    """Returns Tukey's biweight loss, as a log-likelihood: quadratic near the level and flat far from it."""
    near = _closeness(miss)
    return OUTLIER_COST * (1 - near * near * near)


def _closeness(miss: float) -> float:
    """Returns 1 at the level, falling to 0 for an outlier."""
    return max(0.0, 1 - miss * miss * (1 / OUTLIER_WIDTHS**2))


def _entropy(high: int, size: int) -> float:
    if high == 0 or high == size:
        return 0.0
    return -high * math.log(high / size) - (size - high) * math.log(1 - high / size)


def _lean(point: float, sharp: float, before: float, after: float) -> float:
    """Returns how much better the new level fits. Unlike the loss, the last term tells far from very far."""
    old, new = (point - before) * sharp, (point - after) * sharp
    return loss(old) - loss(new) + _FAR_WEIGHT * math.log((1 + old * old) / (1 + new * new))
