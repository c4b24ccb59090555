"""Ground truth for a backtest: plants slowdowns in real measurements, and tells which real moves lasted."""

from dataclasses import replace

import numpy as np

from benchgate.model.arrays import Bools, Floats, Repeats
from benchgate.stats import columns
from benchgate.stats.evidence import Evidence

_LEVEL_RUNS = 10
_SMALLEST_LASTING_MOVE = 0.02


def slowed(evidence: Evidence, rows: Bools, size: float) -> Evidence:
    """Returns the evidence with the candidate's `rows` worse by the fraction `size`."""
    factor = np.where(rows, np.where(evidence.lower_is_better, 1 + size, 1 / (1 + size)), 1.0)
    repeats = evidence.candidate_repeats
    return replace(
        evidence,
        candidate=evidence.candidate * factor,
        candidate_repeats=Repeats(repeats.values * np.repeat(factor, repeats.counts), repeats.offsets),
        candidate_interval=evidence.candidate_interval * factor,
    )


def lasted(evidence: Evidence, later: Floats) -> Bools:
    """Returns the rows that stayed worse in the `later` runs by half of their move, and so should block."""
    worse = np.where(evidence.lower_is_better, 1, -1)
    level = columns.median(columns.close_holes(evidence.history)[-_LEVEL_RUNS:])
    moved = (columns.median(evidence.candidate) - level) * worse
    stayed = (columns.median(later) - level) * worse
    # A count that rose by one and stayed there is a true change, however small.
    least = np.where(evidence.is_count, 0, _SMALLEST_LASTING_MOVE * np.abs(level))
    return np.asarray((stayed > 0) & (stayed >= np.maximum(least, moved / 2)))
