"""Other tools' gate rules, for teams that move from them. docs/settings.md describes each."""

from collections.abc import Sequence

from benchgate.model import policy_settings as settings
from benchgate.stats.evidence import Evidence, Judgement
from benchgate.stats.policies import bencher, branch_range, fence, lookback, mann_whitney


def apply(policy: settings.Policy, evidence: Evidence, units: Sequence[str]) -> Judgement:
    """Judges every series under any rule but the default. `units` are canonical, one per series."""
    match policy:
        case settings.Lookback():
            return lookback.judge(policy, evidence, units)
        case settings.BranchRange():
            return branch_range.judge(evidence)
        case settings.Static():
            return bencher.judge_static(policy, evidence)
        case settings.Sampled():
            return bencher.judge(policy, evidence)
        case settings.Fence():
            return fence.judge(evidence, units)
        case settings.MannWhitney():
            return mann_whitney.judge(policy, evidence)
    raise TypeError(f"{type(policy).__name__} is not an opt-in policy")
