"""Judges evidence under whichever rule the settings choose, and says whether to measure again."""

from collections.abc import Sequence

import numpy as np

from benchgate.model.arrays import Bools
from benchgate.model.policy_settings import AnyPolicy, Default
from benchgate.stats import columns, rule
from benchgate.stats.call import Call
from benchgate.stats.defaults import runs_to_confirm
from benchgate.stats.evidence import Basis, Evidence, Judgement


def judge_under(policy: AnyPolicy, evidence: Evidence, units: Sequence[str]) -> Judgement:
    if isinstance(policy, Default):
        return rule.judge(evidence)
    from benchgate.stats import policies  # some need SciPy, which the default rule never waits for

    return policies.apply(policy, evidence, units)


def unsettled(evidence: Evidence, judgement: Judgement) -> Bools:
    """Returns the rows that `benchgate run` measures again: suspects, and blocks that one bad run could cause."""
    again = np.asarray(judgement.call == Call.SUSPECT)
    runs, is_timing = columns.count(evidence.candidate), np.broadcast_to(evidence.is_timing, again.shape)
    for row in np.flatnonzero(judgement.call == Call.REGRESSED):
        again[row] = runs[row] < runs_to_confirm(Basis(judgement.basis[row]).name, is_timing=is_timing[row])
    return again
