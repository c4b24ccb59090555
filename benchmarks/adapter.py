"""Plain-array entry points for accuracy scorers. They call what the services call, with the same defaults."""

from benchgate.model.arrays import Bools, Floats
from benchgate.stats.call import Call
from benchgate.stats.evidence import Evidence
from benchgate.stats.judging import unsettled
from benchgate.stats.rule import judge
from benchgate.stats.trend import Suite, scan


def gate(history: Floats, candidate: Floats, lower_is_better: Bools) -> Bools:
    """The rows that block. Like `benchgate run`, it takes a further run only while a row is unsettled."""
    for runs in range(1, len(candidate) + 1):
        evidence = Evidence.of_values(history, candidate[:runs], lower_is_better)
        judgement = judge(evidence)
        if not unsettled(evidence, judgement).any():
            break
    blocks: Bools = judgement.call == Call.REGRESSED
    return blocks


def trend(values: Floats, lower_is_better: Bools) -> list[list[int]]:
    """For each series, the first commit of each new level."""
    return [[step.index for step in found.steps] for found in scan(Suite.of_values(values, lower_is_better))]
