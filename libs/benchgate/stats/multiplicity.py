"""Holds the share of false discoveries when many tests are made at once."""

import numpy as np

from benchgate.model.arrays import Bools, Floats


def benjamini_hochberg(p_values: Floats, rate: float, family: int) -> Bools:
    """Which p-values are discoveries, among `family` tests of which the rest found nothing."""
    ordered = np.sort(p_values)
    passing = ordered[ordered <= rate * np.arange(1, len(ordered) + 1) / max(family, 1)]
    return np.asarray(p_values <= passing.max(initial=-1.0))
