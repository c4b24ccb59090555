"""What the policies share: most come down to a band of values that count as unchanged."""

from dataclasses import dataclass

import numpy as np

from benchgate.model.arrays import Floats, Ints
from benchgate.stats import columns
from benchgate.stats.call import Call
from benchgate.stats.evidence import Basis, Evidence, Judgement
from benchgate.stats.reuse import reusable


@dataclass(frozen=True, slots=True)
class Band:
    """The values that count as unchanged. NaN edges mean too little history; an infinite one is never crossed."""

    level: Floats
    low: Floats
    high: Floats
    deviation: Floats  # of the history, in the series' unit


def candidate_value(evidence: Evidence) -> Floats:
    """Returns the median of the runs, so that running again until green erases nothing."""
    return columns.median(evidence.candidate)


def accepted_history(evidence: Evidence) -> Floats:
    """Returns the history with NaN before each series' accepted level."""
    if not evidence.level_start.any():
        return evidence.history
    rows = np.arange(len(evidence.history))[:, None]
    return np.where(rows >= evidence.level_start, evidence.history, np.nan)


@reusable
def commit_levels(history: Floats, commits: Ints) -> Floats:
    """Returns each commit's median as [commits, series], with the holes closed."""
    return columns.close_holes(columns.medians_by_commit(history, commits))


def baseline_level(evidence: Evidence) -> Floats:
    """Returns the median of the baseline commit's runs, or NaN without a history."""
    return columns.median(commit_levels(evidence.history, evidence.history_commit)[-1:])


def floor_at(level: Floats, evidence: Evidence, usual_relative: float = 0.0) -> Floats:
    """Returns the smallest move from `level` that is a change."""
    relative = np.nan_to_num(evidence.relative_floor, nan=usual_relative)
    return np.maximum(evidence.absolute_floor, relative * np.abs(level))


def judge_band(band: Band, evidence: Evidence, value: Floats) -> Judgement:
    """Calls a value outside the band a regression on the worse side, and an improvement on the better."""
    floor = floor_at(band.level, evidence)
    outside = (value < band.low) | (value > band.high)
    changed = outside & (np.abs(value - band.level) >= floor)
    worse = (value > band.high) == evidence.lower_is_better
    unknown = np.isnan(band.low) | np.isnan(band.high)
    limit = np.where(
        evidence.lower_is_better,
        np.maximum(band.high, band.level + floor),
        np.minimum(band.low, band.level - floor),
    )
    return Judgement(
        call=np.select(
            [unknown, changed & worse, changed],
            [Call.INSUFFICIENT, Call.REGRESSED, Call.IMPROVED],
            Call.STABLE,
        ),
        basis=np.select(
            [unknown, changed, outside],
            [Basis.TOO_LITTLE_HISTORY, Basis.BEYOND_POLICY, Basis.BELOW_FLOOR],
            Basis.WITHIN_POLICY,
        ),
        level=band.level,
        value=value,
        limit=np.where(np.isfinite(limit) & ~unknown, limit, np.nan),
        noise=columns.divide(band.deviation, np.abs(band.level)),
        z_score=columns.divide(value - band.level, band.deviation)
        * np.where(evidence.lower_is_better, -1, 1),
    )
