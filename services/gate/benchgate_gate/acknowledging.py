"""Turns a request to accept regressions into the record of exactly what was accepted."""

from benchgate.errors import InvalidInput
from benchgate.history.accepting import accepted_changes
from benchgate.history.plan import Plan
from benchgate.patterns import select
from benchgate.report.model import Report, is_worse
from benchgate.v1.gate_pb2 import AcknowledgeRequest
from benchgate.v1.records_pb2 import Acknowledgement, Signature

_NAMES_SHOWN = 5


def make_acknowledgement(
    request: AcknowledgeRequest, signature: Signature, plan: Plan, report: Report
) -> Acknowledgement:
    if not request.names:
        raise InvalidInput("name the benchmarks to acknowledge, or '*' for all that regressed")
    rows = [row for row in report.rows if is_worse(row) and request.metric in ("", row.metric)]
    vanished = [each for each in report.vanished if request.metric in ("", each.metric)]
    known = [row.name for row in rows] + [each.name for each in vanished]
    chosen: set[str] = set()
    for wanted in request.names:
        if not (found := select(wanted, known)):
            raise InvalidInput(_nothing_matches(wanted, known, report))
        chosen |= found

    acknowledgement = Acknowledgement(
        revision=plan.revision, author=signature.author, reason=signature.reason, create_time=signature.time
    )
    if plan.is_on_history_branch:
        acknowledgement.revision.branch = ""  # it accepts one commit, not whatever the branch does later
    changes = accepted_changes(rows, vanished, plan.environments)
    acknowledgement.changes.extend(each for each in changes if each.name in chosen)
    return acknowledgement


def _nothing_matches(wanted: str, known: list[str], report: Report) -> str:
    if not report.rows and report.summary.problems:
        return f"there is nothing to acknowledge yet. {report.summary.problems[-1].message}"
    if not known:
        return f"{wanted!r} has not regressed or vanished, and nothing else has; `benchgate check` shows the rows"
    names = ", ".join(list(dict.fromkeys(known))[:_NAMES_SHOWN])
    return f"{wanted!r} matches no benchmark that regressed or vanished; those include {names}"
