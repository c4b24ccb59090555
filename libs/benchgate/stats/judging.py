"""The one door to all rules."""

from collections.abc import Sequence

from benchgate.policy_settings import AnyPolicy, Default
from benchgate.stats import rule
from benchgate.stats.evidence import Evidence, Judgement


def judge_under(policy: AnyPolicy, evidence: Evidence, units: Sequence[str]) -> Judgement:
    if isinstance(policy, Default):
        return rule.judge(evidence)
    from benchgate.stats import policies  # some need SciPy, which the default rule never waits for

    return policies.apply(policy, evidence, units)
