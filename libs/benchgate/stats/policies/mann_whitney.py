"""benchstat's rule: a change is whatever a rank test on the two sides' repeats can tell apart."""

from dataclasses import replace

import numpy as np

from benchgate.policy_settings import MannWhitney
from benchgate.stats import columns
from benchgate.stats.effect import rank_test_can_reach, rank_test_p
from benchgate.stats.evidence import Evidence, Judgement
from benchgate.stats.policies.band import Band, candidate_value, commit_levels, judge_band
from benchgate.stats.ranks import median


def judge(policy: MannWhitney, evidence: Evidence) -> Judgement:
    level = columns.median(commit_levels(evidence.history, evidence.history_commit)[-1:])
    value = candidate_value(evidence)
    width, unknown = np.full((2, len(value)), np.nan)
    for series in range(len(value)):
        before, after = evidence.baseline_repeats.of(series), evidence.candidate_repeats.of(series)
        if rank_test_can_reach(policy.alpha, len(before), len(after)):
            level[series], value[series] = median(before), median(after)
            width[series] = 0 if rank_test_p(before, after) <= policy.alpha else np.inf
    judgement = judge_band(Band(level, level - width, level + width, unknown), evidence, value)
    return replace(judgement, limit=unknown)  # ranks decide, so no one value is the limit
