"""The one door to all rules."""

from collections.abc import Sequence

import numpy as np

from benchgate.policy_settings import AnyPolicy, Default
from benchgate.stats import columns, rule
from benchgate.stats.evidence import Basis, Bools, Call, Evidence, Judgement


def judge_under(policy: AnyPolicy, evidence: Evidence, units: Sequence[str]) -> Judgement:
    if isinstance(policy, Default):
        return rule.judge(evidence)
    from benchgate.stats import policies  # some need SciPy, which the default rule never waits for

    return policies.apply(policy, evidence, units)


def unsettled(evidence: Evidence, judgement: Judgement) -> Bools:
    """The rows for which `benchgate run` measures again: suspects, and blocks that one bad run could cause."""
    by_noise = np.isin(judgement.basis, [Basis.BEYOND_NOISE, Basis.WHOLE_RUN_SHIFTED])
    once = columns.count(evidence.candidate) == 1
    return np.asarray((judgement.call == Call.SUSPECT) | (judgement.call == Call.REGRESSED) & by_noise & once)
