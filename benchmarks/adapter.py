"""Plain-array entry points for accuracy scorers. They call what the services call, with the same defaults."""

from benchgate.stats.evidence import Bools, Call, Evidence, Floats
from benchgate.stats.rule import judge


def gate(history: Floats, candidate: Floats, lower_is_better: Bools) -> Bools:
    """The rows that block. Like `benchgate run`, it takes a further run only while there is a suspect."""
    for runs in range(1, len(candidate) + 1):
        calls = judge(Evidence.of_values(history, candidate[:runs], lower_is_better)).call
        if Call.SUSPECT not in calls:
            break
    blocks: Bools = calls == Call.REGRESSED
    return blocks
