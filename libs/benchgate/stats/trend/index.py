"""One line for many series: their geometric mean, chained so that adding or removing one does not move it."""

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.stats import columns

_END_POINTS, _LEAST_END_POINTS = 10, 2
_DISTINCT_STEPS = 5  # usual moves from one commit to the next


def chained_index(values: Floats) -> tuple[Floats, int]:
    """Returns the index at each row of [commits, series], or NaN, and how many series it is of.

    A series that reaches zero has no ratios, and is left out. One keeps its last value through a hole.
    """
    logs = np.log(values[:, ~(values <= 0).any(axis=0)])
    known = ~np.isnan(logs)
    if not known.any():
        return np.full(len(values), np.nan), 0
    newest = np.maximum.accumulate(np.where(known, np.arange(len(logs))[:, None], 0), axis=0)
    moves = np.diff(np.take_along_axis(logs, newest, axis=0), axis=0)
    goes_on = np.logical_or.accumulate(known[::-1], axis=0)[::-1]
    mean_moves = np.nan_to_num(columns.mean(np.where(goes_on[1:], moves, np.nan).T))
    index = np.where(known.any(axis=1), np.exp(np.cumsum([0.0, *mean_moves])), np.nan)
    return index / first_level(index[~np.isnan(index)]), logs.shape[1]


def first_level(index: Floats) -> float:
    """Returns the median of an index's first few values, as far as no step lies among them."""
    logs = np.log(index)
    steps = np.abs(np.diff(logs))
    count = min(_END_POINTS, 1 + len(index) // 3)
    # A step lasts, so it is as large over two commits as over one. A spike is not.
    for end in range(_LEAST_END_POINTS, min(count, len(index) - 1)):
        gaps = np.abs(logs[end - _LEAST_END_POINTS : end, None] - logs[end : end + _LEAST_END_POINTS])
        if gaps.min() > _DISTINCT_STEPS * np.median(steps):
            return float(np.median(index[:end]))
    return float(np.median(index[:count]))
