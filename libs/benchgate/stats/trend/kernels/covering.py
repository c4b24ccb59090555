"""Covers a series with flat levels, by Viterbi's algorithm over an even grid of them.

A cover's score is what it saves over calling every point an outlier, less a penalty for each jump. So a point touches
only the few levels near it, and the time is linear in the points however far the series moves.

This is the detector's hottest loop, and twice as quick in integers. One integer holds a cover: its score, and in the
low bits the point at which its last level began. So choosing the better of two brings that point along.
"""

import math

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.stats.trend.kernels.block import GRID_LEVELS, Scratch
from benchgate.stats.trend.kernels.levels import OUTLIER_COST, loss, settle

_LEVEL_SPACING = 0.9
_NEAR_LEVELS = 3  # on each side of a point; further ones would save next to nothing
_BATCH = 2 * _NEAR_LEVELS + 1  # a loop of a fixed length is unrolled. A noisier point takes several.

_START_MASK = (1 << 24) - 1
_SCORE_UNIT = 1 << 36

# What a point saves, for misses from -_TABLE_WIDTHS up in steps of 1/_TABLE_STEPS.
_TABLE_WIDTHS, _TABLE_STEPS = 10, 128
_MISSES = (np.arange(2 * _TABLE_WIDTHS * _TABLE_STEPS) + 0.5) / _TABLE_STEPS - _TABLE_WIDTHS
_SAVINGS = np.array(
    [int((OUTLIER_COST - loss(each)) * _SCORE_UNIT) & ~_START_MASK for each in _MISSES.tolist()]
)
_FINE_BITS = 16  # a place in that table has so many more, since rounding errors add up from level to level


def least_width(points: Floats) -> float:
    """Returns the noise width at which the points, not yet in widths, are sure to fit on the grid."""
    lowest = highest = points[0]
    for point in points:
        lowest, highest = min(lowest, point), max(highest, point)
    return float(highest - lowest) / (0.99 * GRID_LEVELS * _LEVEL_SPACING)


def fit_levels(points: Floats, sharpness: Floats, penalty: float, curve: Floats, scratch: Scratch) -> None:
    """Writes each point's level to `curve`."""
    lowest, highest = math.inf, -math.inf
    for index in range(len(points)):
        radius = (_NEAR_LEVELS + 1) * _LEVEL_SPACING / sharpness[index]
        lowest, highest = min(lowest, points[index] - radius), max(highest, points[index] + radius)
    covers, best_covers = scratch.covers, scratch.best_covers
    covers[: int((highest - lowest) / _LEVEL_SPACING) + _BATCH] = 0
    best, chosen, price = 0, np.uint64(0), int(penalty * _SCORE_UNIT)
    for index in range(len(points)):
        position, near = (points[index] - lowest) / _LEVEL_SPACING, int(_NEAR_LEVELS / sharpness[index])
        first = int(position + 0.5) - near
        stride = _LEVEL_SPACING * sharpness[index] * (_TABLE_STEPS << _FINE_BITS)
        miss = int((position - first) * stride + (_TABLE_WIDTHS * _TABLE_STEPS << _FINE_BITS))
        jump = (best - price) & ~_START_MASK | index
        level, last = np.uint64(first), np.uint64(first + 2 * near)  # unsigned spares a check for negatives
        while level <= last:
            for _ in range(_BATCH):
                covers[level] = new = max(covers[level], jump) + _SAVINGS[np.uint64(miss >> _FINE_BITS)]
                best, chosen = max(best, new), level if new > best else chosen
                level, miss = level + np.uint64(1), miss - int(stride)
        best_covers[index], curve[index] = best, lowest + chosen * _LEVEL_SPACING
    end = len(points)
    while end > 0:
        start = best_covers[end - 1] & _START_MASK
        curve[start:end] = settle(points[start:end], sharpness[start:end], curve[end - 1])
        end = start
