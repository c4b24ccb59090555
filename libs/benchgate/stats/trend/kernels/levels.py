"""The cheapest way to cover a series with flat levels, when every jump costs a penalty."""

import math

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.stats.trend.kernels.loss import OUTLIER_COST, kernel, loss, settle

_LEVEL_SPACING = 0.9
_NEAR_LEVELS = 3  # on each side of a point; further ones would save next to nothing


@kernel
def fit_levels(points: Floats, sharpness: Floats, penalty: float, curve: Floats) -> None:
    """Writes each point's level to `curve`, by Viterbi's algorithm over an even grid of levels.

    A level scores what it saves over calling a point an outlier. So a point touches only the few
    levels near it, and the time is linear in the points however far the series moves.
    """
    lowest, highest = math.inf, -math.inf
    for index in range(len(points)):
        reach = (_NEAR_LEVELS + 1) * _LEVEL_SPACING / sharpness[index]
        lowest, highest = min(lowest, points[index] - reach), max(highest, points[index] + reach)
    levels = int((highest - lowest) / _LEVEL_SPACING) + 1
    score = np.zeros(levels)  # of the best cover so far that ends on each level
    since = np.zeros(levels, np.int64)  # where that cover's last level began
    best_since = np.empty(len(points), np.int64)
    best, chosen = 0.0, np.uint64(0)
    for index in range(len(points)):
        position, jump = (points[index] - lowest) / _LEVEL_SPACING, best - penalty
        stride, near = _LEVEL_SPACING * sharpness[index], int(_NEAR_LEVELS / sharpness[index])
        first = int(position + 0.5) - near
        miss = (position - first) * stride
        for offset in range(2 * near + 1):
            level = np.uint64(first + offset)  # unsigned, so that numba does not check for a negative index
            old, old_since = score[level], since[level]
            since[level] = index if jump > old else old_since
            score[level] = new = max(old, jump) + (OUTLIER_COST - loss(miss))
            best, chosen, miss = max(best, new), level if new > best else chosen, miss - stride
        best_since[index], curve[index] = since[chosen], lowest + chosen * _LEVEL_SPACING
    end = len(points)
    while end > 0:
        start = best_since[end - 1]
        curve[start:end] = settle(points[start:end], sharpness[start:end], curve[end - 1])
        end = start
