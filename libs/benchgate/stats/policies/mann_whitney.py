"""benchstat's rule: a change is whatever a rank test on the two sides' repeats can tell apart."""

from dataclasses import replace

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.model.policy_settings import MannWhitney
from benchgate.stats.effect import rank_test_p_values
from benchgate.stats.evidence import Evidence, Judgement
from benchgate.stats.policies.band import Band, baseline_level, candidate_value, judge_band


def judge(policy: MannWhitney, evidence: Evidence) -> Judgement:
    return judge_by(p_values(policy, evidence), policy, evidence)


def p_values(policy: MannWhitney, evidence: Evidence) -> Floats:
    """Returns each series' p-value, or NaN if it has too few repeats to reach the policy's level."""
    return rank_test_p_values(evidence.baseline_repeats, evidence.candidate_repeats, policy.alpha)


def judge_by(p: Floats, policy: MannWhitney, evidence: Evidence) -> Judgement:
    """Judges by p-values that are already known."""
    level = baseline_level(evidence)
    value = candidate_value(evidence)
    tested = np.flatnonzero(~np.isnan(p))
    level[tested] = evidence.baseline_repeats.take(tested).medians()
    value[tested] = evidence.candidate_repeats.take(tested).medians()
    width, unknown = np.full((2, len(value)), np.nan)
    width[tested] = np.where(p[tested] <= policy.alpha, 0, np.inf)
    judgement = judge_band(Band(level, level - width, level + width, unknown), evidence, value)
    # Without a floor the ranks alone decide, so no one value is the limit.
    return replace(judgement, limit=np.where(evidence.relative_floor > 0, judgement.limit, unknown))
