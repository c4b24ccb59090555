"""Judges against a single base commit, where the run-to-run noise is not known yet."""

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.stats import columns
from benchgate.stats.evidence import Basis
from benchgate.stats.rule.axis import HAIR
from benchgate.stats.rule.finding import APART, GROSS, TIMING_FLOOR, Finding
from benchgate.stats.rule.order import majority


def against_one_commit(base: Floats, candidate: Floats, gaps: Floats) -> Finding:
    """Repeats that are apart are a change. Lone values are left to the check for gross moves."""
    worse = np.minimum(majority(candidate - base) - APART, gaps[0] - HAIR)
    better = np.minimum(majority(base - candidate) - APART, gaps[1] - HAIR)
    much_better = np.where(columns.count(candidate) > 1, majority(base - candidate) - GROSS, np.nan)
    big = columns.mean(candidate) - base >= APART
    return Finding(
        level=base,
        noise=np.full(len(base), np.nan),
        floor=np.full(len(base), TIMING_FLOOR),
        past_worse=worse,
        past_better=np.fmax(better, much_better),
        doubtful=big,
        unproven=big | np.isnan(worse),
        basis_if_changed=np.where(np.fmax(worse, better) >= 0, Basis.REPEATS_APART, Basis.BEYOND_NOISE),
        basis_if_stable=np.full(len(base), Basis.WITHIN_NOISE),
    )
