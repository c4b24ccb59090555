"""One line for many series: their geometric mean, chained so that adding or removing one does not move it."""

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.stats import columns

_FIRST_POINTS = 10  # give the level that is called 1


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
    measured = index[~np.isnan(index)]
    return index / np.median(measured[: min(_FIRST_POINTS, 1 + len(measured) // 4)]), logs.shape[1]
