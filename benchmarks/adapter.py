"""Plain-array entry points for accuracy scorers. They call what the services call, with the same defaults."""

from benchgate.stats.evidence import Bools, Call, Evidence, Floats
from benchgate.stats.rule import judge
from benchgate.stats.trend import Suite, scan


def gate(history: Floats, candidate: Floats, lower_is_better: Bools) -> Bools:
    """The rows that block. Like `benchgate run`, it takes a further run only while there is a suspect."""
    for runs in range(1, len(candidate) + 1):
        calls = judge(Evidence.of_values(history, candidate[:runs], lower_is_better)).call
        if Call.SUSPECT not in calls:
            break
    blocks: Bools = calls == Call.REGRESSED
    return blocks


def trend(values: Floats, lower_is_better: Bools) -> list[list[int]]:
    """For each series, the first commit of each new level."""
    return [[step.index for step in found.steps] for found in scan(Suite.of_values(values, lower_is_better))]
