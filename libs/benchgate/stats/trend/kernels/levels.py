"""The cheapest way to cover a series with flat levels, when every jump costs a penalty."""

import numpy as np

from benchgate.stats.evidence import Floats
from benchgate.stats.trend.kernels.loss import kernel, loss, settle

_LEVEL_SPACING = 0.5
_MOST_LEVELS = 256  # bounds the work on a quiet series that never stops moving


@kernel
def fit_levels(points: Floats, ordered: Floats, penalty: float, curve: Floats) -> None:
    """Writes each point's level to `curve`. Viterbi's algorithm, so the time is linear in the points."""
    levels = _candidate_levels(ordered)
    cost = np.empty(len(levels))  # of the best cover so far that ends on each level
    since = np.empty(len(levels), np.int64)  # where that cover's last level began
    best_since = np.empty(len(points), np.int64)
    for level in range(len(levels)):
        cost[level] = np.inf
    best = 0.0
    for index in range(len(points)):
        point, jump = points[index], best + penalty
        for level in range(len(levels)):
            since[level] = index if jump < cost[level] else since[level]
            cost[level] = min(cost[level], jump) + loss(point - levels[level])
        best, chosen = np.inf, 0
        for level in range(len(levels)):
            if cost[level] < best:
                best, chosen = cost[level], level
        best_since[index], curve[index] = since[chosen], levels[chosen]
    end = len(points)
    while end > 0:
        start = best_since[end - 1]
        curve[start:end] = settle(points[start:end], curve[end - 1])
        end = start


@kernel
def _candidate_levels(ordered: Floats) -> Floats:
    """Sorted points, thinned to an even spacing. One that stands alone cannot be a level."""
    levels = np.empty(len(ordered))
    spacing = _LEVEL_SPACING
    while True:
        count, last = 0, -np.inf
        for index in range(len(ordered) - 2):
            crowded = ordered[index + 2] - ordered[index] < 4 * spacing
            if crowded and ordered[index + 1] - last >= spacing:
                levels[count] = last = ordered[index + 1]
                count += 1
        if 0 < count <= _MOST_LEVELS:
            return levels[:count]
        spacing *= 2
