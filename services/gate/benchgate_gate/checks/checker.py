"""Answers a check from stored verdicts, and waits for analysis when the store lacks one."""

from collections import defaultdict
from threading import Event, Lock
from typing import NamedTuple

from cachetools import LRUCache

from benchgate.errors import Unavailable
from benchgate.history.plan import Plan, make_plan
from benchgate.model.identity import repository_name
from benchgate.model.reports import Report
from benchgate.runtime.host import Host
from benchgate.runtime.requests import Requests
from benchgate.store import Store
from benchgate.v1.events_pb2 import AnalysisRequested, RunAnalyzed
from benchgate.v1.records_pb2 import Environment, Revision
from benchgate.v1.verdict_pb2 import Comparison, Row, Verdict
from benchgate_gate.checks.answer_log import AnswerLog
from benchgate_gate.checks.approvals import AcceptedByName, Approvals, find_accepted, needs_acknowledgements
from benchgate_gate.checks.decision import decide
from benchgate_gate.checks.problems import PENDING_KINDS

_ROWS_IN_MEMORY = 200_000


class _Answer(NamedTuple):
    """A finished check, which holds until the journal grows."""

    state: object  # the journal's
    plan: Plan
    report: Report


class Checker:
    def __init__(self, host: Host, log: AnswerLog) -> None:
        self._host = host
        self._requests = Requests(host)
        self._answers: LRUCache[bytes, _Answer] = LRUCache(
            _ROWS_IN_MEMORY, lambda answer: min(len(answer.report.rows) + 200, _ROWS_IN_MEMORY)
        )
        self._lock = Lock()
        self._log = log
        host.bus.listen(RunAnalyzed, lambda event: self._requests.news.announce(event.revision.repository))

    def check(
        self, comparison: Comparison, wait_seconds: float, wait_for_uploads: bool, sent: Event | None = None
    ) -> tuple[Plan, Report]:
        """Returns the check's plan and its report, which is pending if the time ran out.

        A caller that sends the report on sets `sent` when it has.
        """
        repository = comparison.revision.repository = repository_name(comparison.revision.repository)
        for _ in self._requests.news.rounds(repository, wait_seconds):
            plan, report, missing = self._look(comparison)
            if missing and not self._host.bus.is_connected():
                raise Unavailable("NATS is down, so analysis cannot be asked for this verdict")
            for request in missing:
                self._requests.raise_if_failed(request.id)
                self._requests.send(request)
            is_pending = any(each.kind in PENDING_KINDS for each in report.summary.problems)
            if not missing and not (wait_for_uploads and is_pending):
                break
        # An answer without a verdict says nothing of the commit, unless it made a CI job fail.
        if comparison.check_name or report.summary.HasField("coverage"):
            self._log.record(comparison, plan, report, sent)
        return plan, report

    def _look(self, comparison: Comparison) -> tuple[Plan, Report, list[AnalysisRequested]]:
        """Returns the plan, the report as it stands, and a request for each verdict that the report lacks.

        Uploads need the journal's lock, so it is held only to copy from the journal, and not to read a verdict.
        """
        journals, repository = self._host.store.journals, comparison.revision.repository
        key = comparison.SerializeToString(deterministic=True)
        with journals.current(repository) as journal:
            with self._lock:
                known = self._answers.get(key)
            if known and known.state is journal.state:
                return known.plan, known.report, []
            plan, state = make_plan(journal, comparison), journal.state
            default_branch, has_acknowledgements = journal.default_branch, bool(journal.acknowledged)
        verdicts = _Verdicts(self._host.store, self._requests)
        verdict = verdicts.of(comparison, plan)
        accepted: AcceptedByName = {}
        if verdict and has_acknowledgements and needs_acknowledgements(plan, verdict):
            with journals.current(repository) as later:
                accepted = find_accepted(later, plan, verdict)
        approvals = Approvals(plan, accepted, verdicts.rows_of)
        report = decide(comparison, plan, verdict, default_branch, approvals)
        if verdict and verdicts.missing:
            report = decide(comparison, plan, None, default_branch, approvals)
        elif verdict and not verdicts.has_other_release:
            with self._lock:
                self._answers[key] = _Answer(state, plan, report)
        return plan, report, verdicts.missing


class _Verdicts:
    """The stored verdicts that one answer rests on: its own, and those of acknowledged changes that it holds."""

    def __init__(self, store: Store, requests: Requests) -> None:
        self._store, self._requests = store, requests
        self._rows: dict[str, dict[str, list[tuple[Row, Environment]]]] = {}  # by commit and benchmark
        self.missing: list[AnalysisRequested] = []
        self.has_other_release = False

    def of(self, comparison: Comparison, plan: Plan) -> Verdict | None:
        if not plan.candidate:
            return None
        repository = comparison.revision.repository
        verdict = self._store.verdicts.get(repository, plan.fingerprint)
        if verdict is None and (key := self._requests.key_from_other_release(plan.fingerprint)):
            verdict, self.has_other_release = self._store.verdicts.get(repository, key), True
        if verdict is None:
            self.missing.append(AnalysisRequested(comparison=comparison, id=plan.fingerprint))
        return verdict

    def rows_of(self, push: Revision, name: str) -> list[tuple[Row, Environment]]:
        """Returns a benchmark's measured rows in the verdict on another push, each with its environment."""
        if push.commit not in self._rows:
            self._rows[push.commit] = defaultdict(list)
            comparison = Comparison(revision=push)
            with self._store.journals.current(push.repository) as journal:
                plan = make_plan(journal, comparison)
            for row in (self.of(comparison, plan) or Verdict()).rows:
                if row.HasField("value"):
                    self._rows[push.commit][row.name].append((row, plan.environments[row.environment_id]))
        return self._rows[push.commit][name]
