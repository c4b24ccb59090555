"""The range that a side's repeats cover."""

import numpy as np

from benchgate.model.arrays import Bools, Floats, Repeats

# A harness that makes many rounds always has a few that were interrupted, so a tenth at each end is dropped.
MANY_REPEATS = 20


def repeats_range(repeats: Repeats, stated: Floats, wanted: Bools) -> Floats:
    """[2, series], low and high. Without two repeats it is the interval that the harness stated, or NaN."""
    ranges = stated.copy()
    counts = np.where(wanted, repeats.counts, 0)
    for count in np.unique(counts[counts > 1]).tolist():
        series = np.flatnonzero(counts == count)
        ordered = np.sort(repeats.values[repeats.offsets[series, None] + np.arange(count)], axis=1)
        dropped = count // 10 if count >= MANY_REPEATS else 0
        ranges[:, series] = ordered[:, dropped], ordered[:, -1 - dropped]
    return ranges


def gaps_between(base_range: Floats, candidate_range: Floats) -> Floats:
    """[2, series]: how far the candidate's range lies clear of the base's, for the worse and for the better."""
    base_best, base_worst = np.sort(base_range, axis=0)
    best, worst = np.sort(candidate_range, axis=0)
    return np.array([best - base_worst, base_best - worst])
