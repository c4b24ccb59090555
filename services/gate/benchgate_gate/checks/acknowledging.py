"""Turns a request to accept regressions into the record of exactly what was accepted."""

from benchgate.acks.records import accepted_changes, chosen_changes
from benchgate.errors import InvalidInput
from benchgate.history.plan import Plan
from benchgate.model.reports import Report, is_worse
from benchgate.v1.gate_pb2 import AcknowledgeRequest
from benchgate.v1.records_pb2 import Acknowledgement, Signature


def make_acknowledgement(
    request: AcknowledgeRequest, signature: Signature, plan: Plan, report: Report
) -> Acknowledgement:
    if not request.names:
        raise InvalidInput("name the benchmarks to acknowledge, or '*' for all that regressed")
    rows = [row for row in report.rows if is_worse(row) and request.metric in ("", row.metric)]
    vanished = [each for each in report.vanished if request.metric in ("", each.metric)]
    if not (report.rows or vanished) and report.summary.problems:
        raise InvalidInput(f"there is nothing to acknowledge yet. {report.summary.problems[-1].message}")
    acknowledgement = Acknowledgement(
        revision=plan.revision, author=signature.author, reason=signature.reason, create_time=signature.time
    )
    if plan.is_on_history_branch:
        acknowledgement.revision.branch = ""  # it accepts one commit, not whatever the branch does later
    offered = accepted_changes(rows, vanished, plan.environments)
    acknowledgement.changes.extend(
        chosen_changes(request.names, offered, removals_only=request.removals_only)
    )
    return acknowledgement
