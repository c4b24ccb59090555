"""rustc-perf's rule: a change blocks when it is outside the usual ones, and more than very small."""

from collections.abc import Sequence

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.model.policy_settings import FENCE_COMMITS
from benchgate.model.units import is_timed
from benchgate.stats import columns
from benchgate.stats.evidence import Evidence, Judgement
from benchgate.stats.policies.band import Band, candidate_value, commit_levels, judge_band
from benchgate.stats.reuse import reusable

_FENCE_WITHOUT_HISTORY = 0.002
_FENCE_RANGES = 3
_GRADES_IN_FENCES = (1.5, 3, 6, 12)
_GRADES_OF_INSTRUCTIONS = (0.002, 0.01, 0.02, 0.05)  # other metrics need twice as much
_ALWAYS_VERY_SMALL = 0.0001


def judge(evidence: Evidence, units: Sequence[str]) -> Judgement:
    band = _band(evidence.history, evidence.history_commit, units)
    return judge_band(band, evidence, candidate_value(evidence))


@reusable
def _band(history: Floats, commits: Ints, units: Sequence[str]) -> Band:
    levels = commit_levels(history, commits)
    baseline, earlier = columns.median(levels[-1:]), levels[-FENCE_COMMITS - 1 : -1]
    # rustc-perf's stand-in for a short history suits instruction counts, but any timing's noise passes it.
    significant = fence(earlier, np.where([is_timed(unit) for unit in units], np.nan, _FENCE_WITHOUT_HISTORY))
    small = magnitude_edges(significant, np.asarray(units, str) == "count")[0]
    width = np.abs(baseline) * np.maximum(significant, small)
    # A change of exactly the width counts.
    low, high = np.nextafter(baseline - width, baseline), np.nextafter(baseline + width, baseline)
    return Band(baseline, low, high, columns.standard_deviation(earlier))


def fence(earlier: Floats, without_history: Floats | float = _FENCE_WITHOUT_HISTORY) -> Floats:
    """Returns the smallest significant change as a fraction, given the commits before the baseline."""
    changes = np.sort(columns.relative_steps(earlier), axis=0)
    half = len(changes) // 2
    first, third = columns.median(changes[:half]), columns.median(changes[-half:])
    complete = columns.count(changes) == FENCE_COMMITS - 1
    return np.where(complete, third + _FENCE_RANGES * (third - first), without_history)


def magnitude_edges(significant: Floats, instructions: Bools) -> Floats:
    """Returns the changes from which the magnitude is small, medium, large and very large, as [4, series].

    The magnitude is the mean of two grades, rounded down, so every second grade passed raises it.
    """
    by_fence = np.outer(_GRADES_IN_FENCES, significant)
    by_size = np.outer(_GRADES_OF_INSTRUCTIONS, np.where(instructions, 1, 2))
    return np.maximum(np.sort(np.concatenate([by_fence, by_size]), axis=0)[1::2], _ALWAYS_VERY_SMALL)
