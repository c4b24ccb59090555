"""A check's answer in one piece."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchgate.v1.gate_pb2 import CHECK_STATUS_SKIPPED, CHECK_STATUS_SUCCESS, CheckSummary
from benchgate.v1.verdict_pb2 import REASON_NEEDS_CONFIRMATION, STATUS_REGRESSED, Row, Vanished


@dataclass(frozen=True, slots=True)
class Report:
    summary: CheckSummary
    rows: Sequence[Row]  # worst first
    vanished: Sequence[Vanished]

    @property
    def passes(self) -> bool:
        return self.summary.status in (CHECK_STATUS_SUCCESS, CHECK_STATUS_SKIPPED)

    @property
    def is_doubtful(self) -> bool:
        """It passes, but more measuring could change that."""
        return self.passes and bool(self.summary.coverage.suspects or self.summary.coverage.outdated)


def is_worse(row: Row) -> bool:
    """A regression, or a suspect that may turn out to be one."""
    return row.status == STATUS_REGRESSED or row.reason == REASON_NEEDS_CONFIRMATION


def may_block(row: Row) -> bool:
    """Neither the settings nor an acknowledgement excuse it."""
    return not (row.report_only or row.HasField("approval"))
