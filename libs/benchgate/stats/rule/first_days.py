"""Judges against a single base commit, where the run-to-run noise is not known yet."""

import numpy as np

from benchgate.stats import columns
from benchgate.stats.evidence import Basis, Floats
from benchgate.stats.rule.axis import HAIR
from benchgate.stats.rule.finding import GROSS, TIMING_FLOOR, Finding
from benchgate.stats.rule.order import majority

# Repeats in one process miss most run-to-run noise, but unchanged runs are seldom this far apart.
APART = float(np.log(1.3)) - HAIR


def against_one_commit(
    base: Floats, candidate: Floats, base_range: Floats, candidate_range: Floats
) -> Finding:
    """All arguments are places on the axis; a range is [2, series], in either order."""
    base_best, base_worst = np.sort(base_range, axis=0)
    best, worst = np.sort(candidate_range, axis=0)
    apart_worse, gross_worse = _past(candidate - base, best - base_worst)
    apart_better, gross_better = _past(base - candidate, base_best - worst)
    big = columns.mean(candidate) - base >= APART
    unknown = np.full(len(base), np.nan)
    return Finding(
        level=base,
        noise=unknown,
        floor=np.full(len(base), TIMING_FLOOR),
        past_worse=np.fmax(apart_worse, gross_worse),
        past_better=np.fmax(apart_better, gross_better),
        doubtful=big,
        unproven=big | np.isnan(apart_worse),
        basis_if_changed=np.where(
            np.fmax(apart_worse, apart_better) >= 0, Basis.REPEATS_APART, Basis.BEYOND_NOISE
        ),
        basis_if_stable=np.full(len(base), Basis.WITHIN_NOISE),
    )


def _past(moves: Floats, gap: Floats) -> tuple[Floats, Floats]:
    """Past each of two tests: repeats that are apart, and a gross move in most of several runs."""
    move = majority(moves)
    return np.minimum(move - APART, gap - HAIR), np.where(columns.count(moves) > 1, move - GROSS, np.nan)
