"""Turns a history of runs into a history of commits."""

from dataclasses import replace

import numpy as np

from benchgate.stats import columns
from benchgate.stats.evidence import Evidence
from benchgate.stats.rule.track import LEVEL_COMMITS


def one_row_per_commit(evidence: Evidence) -> Evidence:
    """Re-runs mostly share a host, so counting each would hide the noise and outvote the other commits.

    With only a few commits the re-runs are most of what is known about the noise, and they stay.
    """
    _, firsts, runs = np.unique(evidence.history_commit, return_index=True, return_counts=True)
    if len(firsts) < LEVEL_COMMITS or runs.max() == 1:
        return evidence
    history = evidence.history[firsts]
    for commit in np.flatnonzero(runs > 1):
        history[commit] = columns.median(evidence.history[firsts[commit] :][: runs[commit]])
    return replace(
        evidence,
        history=history,
        history_commit=evidence.history_commit[firsts],
        history_age_seconds=evidence.history_age_seconds[firsts],
        level_start=np.searchsorted(firsts, evidence.level_start, side="right") - 1,
    )
