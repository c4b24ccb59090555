"""A scan's answer in one piece."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from benchgate.v1 import trend_pb2 as pb


@dataclass(frozen=True, slots=True)
class ScanReport:
    summary: pb.ScanSummary
    findings: Sequence[pb.Finding]  # largest first

    @property
    def reported(self) -> list[pb.Finding]:
        return [each for each in self.findings if is_reported(each)]

    @property
    def accepted(self) -> list[pb.Finding]:
        return [each for each in self.findings if each.HasField("acceptance") and not is_stop(each)]

    @property
    def stopped(self) -> list[pb.Finding]:
        return [each for each in self.findings if is_stop(each) and each.state == pb.FINDING_STATE_OPEN]


def is_stop(finding: pb.Finding) -> bool:
    return finding.kind == pb.FINDING_KIND_STOPPED


def is_reported(finding: pb.Finding) -> bool:
    """A change that the history shows and that nobody has accepted."""
    return finding.state in (pb.FINDING_STATE_OPEN, pb.FINDING_STATE_RECOVERED) and not is_stop(finding)


def magnitude(finding: pb.Finding) -> float:
    """In percent. A move from zero, or a stop, is the largest there is."""
    return abs(finding.change_percent) if finding.HasField("change_percent") else math.inf


def largest_first(finding: pb.Finding) -> tuple[object, ...]:
    return (-magnitude(finding), finding.name, finding.metric, finding.id)
