"""The answers to a check and to a scan, each in one piece, and what their rows and findings mean."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from benchgate.model.conditions import factor_of
from benchgate.model.identity import is_branch_push
from benchgate.v1 import trend_pb2 as pb
from benchgate.v1.gate_pb2 import CHECK_STATUS_SKIPPED, CHECK_STATUS_SUCCESS, CheckSummary
from benchgate.v1.verdict_pb2 import (
    REASON_NEEDS_CONFIRMATION,
    STATUS_IMPROVED,
    STATUS_INSUFFICIENT,
    STATUS_REGRESSED,
    Comparison,
    Row,
    Vanished,
)

CHANGES = (STATUS_REGRESSED, STATUS_IMPROVED)
PASSING = (CHECK_STATUS_SUCCESS, CHECK_STATUS_SKIPPED)


@dataclass(frozen=True, slots=True)
class Report:
    summary: CheckSummary
    rows: Sequence[Row]  # worst first
    vanished: Sequence[Vanished]
    comparison: Comparison = field(default_factory=Comparison, compare=False)  # what a client asked

    @property
    def passes(self) -> bool:
        return self.summary.status in PASSING

    @property
    def is_doubtful(self) -> bool:
        """Whether it passes though more measuring could change that."""
        coverage = self.summary.coverage
        return self.passes and bool(coverage.suspects or coverage.outdated or coverage.laggards)


def is_of_history(report: Report) -> bool:
    """Returns whether the check is of a history branch's own commit, and not of a change."""
    revision = report.summary.revision
    return revision.branch == report.summary.history_branch and is_branch_push(revision)


def notable_rows(rows: Sequence[Row]) -> list[Row]:
    """Returns the leading rows, down to the insufficient ones. `rows` must be sorted by status."""
    return list(takewhile(lambda row: row.status <= STATUS_INSUFFICIENT, rows))


def is_worse(row: Row) -> bool:
    """Returns whether the row is a regression, or a suspect that may turn out to be one."""
    return row.status == STATUS_REGRESSED or row.reason == REASON_NEEDS_CONFIRMATION


def may_block(row: Row) -> bool:
    """Returns whether no setting or acknowledgement excuses the row, and no other row counts in its place."""
    return not (row.report_only or row.restates or row.HasField("approval"))


def blocks(row: Row) -> bool:
    return row.status == STATUS_REGRESSED and may_block(row)


def awaits_base(row: Row) -> bool:
    """Returns whether the row keeps the check from passing until the base commit is measured."""
    return row.base_unmeasured and may_block(row) and row.reason != REASON_NEEDS_CONFIRMATION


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


def set_levels(finding: pb.Finding | pb.Standing, lower_is_better: bool, before: float, after: float) -> None:
    finding.before, finding.after = before, after
    finding.ClearField("change_percent")
    if before and math.isfinite(percent := 100 * (after - before) / abs(before)):
        finding.change_percent = -percent if lower_is_better else percent


def range_of(finding: pb.Finding) -> pb.CommitRange:
    return pb.CommitRange(earliest=finding.earliest, likeliest=finding.likeliest, latest=finding.latest)


def is_reported(finding: pb.Finding) -> bool:
    """Returns whether the finding is a change that the history shows and that nobody has accepted."""
    return finding.state in (pb.FINDING_STATE_OPEN, pb.FINDING_STATE_RECOVERED) and not is_stop(finding)


def magnitude(finding: pb.Finding) -> float:
    """Returns the finding's size in percent. A move from zero, or a stop, is the largest there is."""
    return abs(finding.change_percent) if finding.HasField("change_percent") else math.inf


def largest_first(finding: pb.Finding) -> tuple[object, ...]:
    """Returns a sort key by what is left of the finding. A stop is the largest there is."""
    left = finding.undone_to if finding.HasField("undone_to") else finding.after
    size = math.inf if is_stop(finding) else factor_of(finding.before, left)
    return (-size, finding.name, finding.metric, finding.id)
