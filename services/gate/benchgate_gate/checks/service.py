"""The GateService RPCs."""

from collections.abc import Iterator
from threading import Event

import grpc

from benchgate.acks.records import accepted_changes, chosen_changes, marks_of
from benchgate.acks.withdrawals import withdrawals
from benchgate.errors import InvalidInput
from benchgate.history.plan import Plan
from benchgate.model.identity import repository_name
from benchgate.model.paging import in_parts
from benchgate.model.reports import Report, is_worse
from benchgate.runtime.decisions import record_decision, sign
from benchgate.runtime.host import Host
from benchgate.v1 import gate_pb2 as pb
from benchgate.v1.events_pb2 import DecisionStored
from benchgate.v1.gate_pb2_grpc import GateServiceServicer, add_GateServiceServicer_to_server
from benchgate.v1.records_pb2 import Acknowledgement, JournalEntry, Signature
from benchgate_gate.checks.answer_log import AnswerLog
from benchgate_gate.checks.checker import Checker
from benchgate_gate.checks.rechecking import Rechecker

_DEFAULT_WAIT_SECONDS = 60.0
_LONGEST_WAIT_SECONDS = 3600.0
# Left of the caller's deadline, to answer `pending` rather than time out.
_ANSWER_SECONDS = 0.5


def install(host: Host, log: AnswerLog) -> None:
    host.serve(pb.DESCRIPTOR, add_GateServiceServicer_to_server, Gate(host, log))


class Gate(GateServiceServicer):
    def __init__(self, host: Host, log: AnswerLog) -> None:
        self._host = host
        self._store = host.store
        self._checker = Checker(host, log)
        self._rechecker = Rechecker(host.store, self._checker, log)

    def Check(self, request: pb.CheckRequest, context: grpc.ServicerContext) -> Iterator[pb.CheckResponse]:
        wait = request.wait_seconds if request.HasField("wait_seconds") else _DEFAULT_WAIT_SECONDS
        sent = Event()
        _, report = self._checker.check(
            request.comparison, _bounded(wait, context), request.wait_for_uploads, sent
        )
        yield pb.CheckResponse(summary=report.summary)
        for rows in in_parts(report.rows):
            yield pb.CheckResponse(rows=rows)
        for vanished in in_parts(report.vanished):
            yield pb.CheckResponse(vanished=vanished)
        sent.set()

    def Acknowledge(
        self, request: pb.AcknowledgeRequest, context: grpc.ServicerContext
    ) -> pb.AcknowledgeResponse:
        signature = Signature(author=request.author, reason=request.reason)
        sign(signature)
        wait = _bounded(_DEFAULT_WAIT_SECONDS, context)
        plan, report = self._checker.check(request.comparison, wait, wait_for_uploads=False)
        entry = JournalEntry(acknowledgement=make_acknowledgement(request, signature, plan, report))
        record_decision(self._host, plan.revision.repository, entry)
        update = self._rechecker.after_decision(plan.revision)
        return pb.AcknowledgeResponse(acknowledgement=entry.acknowledgement, status_update=update)

    def Withdraw(self, request: pb.WithdrawRequest, context: grpc.ServicerContext) -> pb.WithdrawResponse:
        repository = request.revision.repository = repository_name(request.revision.repository)
        sign(request.signature, needs_reason=False)
        with self._store.journals.current(repository) as journal:
            entries = [
                JournalEntry(withdrawal=each) for each in withdrawals(request, journal.acknowledgements)
            ]
        for entry in entries:
            record_decision(self._host, repository, entry)
        update = self._rechecker.after_decision(entries[-1].withdrawal.revision)
        return pb.WithdrawResponse(withdrawals=[each.withdrawal for each in entries], status_update=update)

    def RecordAcknowledgements(
        self, request: pb.RecordAcknowledgementsRequest, context: grpc.ServicerContext
    ) -> pb.RecordAcknowledgementsResponse:
        repository = repository_name(request.repository)
        with self._store.journals.current(repository) as journal:
            new = [each for each in request.acknowledgements if each not in journal.acknowledged.given]
        self._store.journals.append(repository, [JournalEntry(acknowledgement=each) for each in new])
        if new:
            self._host.bus.publish(DecisionStored(repository=repository))
        return pb.RecordAcknowledgementsResponse()


def _bounded(wait_seconds: float, context: grpc.ServicerContext) -> float:
    return min(_LONGEST_WAIT_SECONDS, context.time_remaining() - _ANSWER_SECONDS, wait_seconds)


def make_acknowledgement(
    request: pb.AcknowledgeRequest, signature: Signature, plan: Plan, report: Report
) -> Acknowledgement:
    """Returns the record of exactly which regressions and removals the request accepts."""
    if not request.names:
        raise InvalidInput("name the benchmarks to acknowledge, or '*' for all that regressed")
    rows = [row for row in report.rows if is_worse(row) and request.metric in ("", row.metric)]
    vanished = [each for each in report.vanished if request.metric in ("", each.metric)]
    if not (report.rows or vanished) and report.summary.problems:
        raise InvalidInput(f"there is nothing to acknowledge yet. {report.summary.problems[-1].message}")
    if request.shown:
        marks, shown = marks_of(report), set(request.shown)
        if changed := [name for name in request.names if marks.get(name) not in shown]:
            raise InvalidInput(
                f"the check no longer says of {changed[0][:200]} what you were shown; "
                "look at its answer of today, and decide there"
            )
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
