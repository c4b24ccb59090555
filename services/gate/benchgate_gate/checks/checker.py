"""Gets a comparison's verdict, waking analysis and waiting when the store has none for today's inputs."""

import math
import time
from collections import defaultdict
from threading import Lock

from cachetools import LRUCache

from benchgate.errors import Unavailable
from benchgate.history.journal import Journal
from benchgate.history.plan import Plan, make_plan
from benchgate.model.identity import repository_name
from benchgate.model.reports import Report
from benchgate.runtime.host import Host
from benchgate.runtime.news import ASK_AGAIN_SECONDS, SignalBoard
from benchgate.store import Store
from benchgate.v1.events_pb2 import AnalysisRequested, RunAnalyzed
from benchgate.v1.records_pb2 import Revision
from benchgate.v1.verdict_pb2 import Comparison, Row, Verdict
from benchgate_gate.checks.answer_log import AnswerLog
from benchgate_gate.checks.decision import decide
from benchgate_gate.checks.problems import outstanding_uploads

_ROWS_IN_MEMORY = 200_000


class Checker:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._news = SignalBoard()
        # A report holds as long as the journal does not grow.
        self._reports: LRUCache[bytes, tuple[Journal, int, Plan, Report]] = LRUCache(
            _ROWS_IN_MEMORY, lambda entry: min(len(entry[3].rows) + 200, _ROWS_IN_MEMORY)
        )
        self._lock = Lock()
        self._answers = AnswerLog(host)
        host.bus.listen(RunAnalyzed, lambda event: self._news.signal(event.revision.repository))
        host.on_stop(self._news.close)

    def check(
        self, comparison: Comparison, wait_seconds: float, wait_for_uploads: bool
    ) -> tuple[Plan, Report]:
        repository = comparison.revision.repository = repository_name(comparison.revision.repository)
        asked_at: dict[str, float] = {}
        for _ in self._news.rounds(repository, wait_seconds):
            plan, report, missing = self._look(comparison)
            if missing and not self._host.bus.is_connected():
                raise Unavailable("NATS is down, so analysis cannot be asked for this verdict")
            now = time.monotonic()
            for fingerprint, wanted in missing.items():
                if now - asked_at.get(fingerprint, -math.inf) >= ASK_AGAIN_SECONDS:
                    self._host.bus.publish(AnalysisRequested(comparison=wanted))
                    asked_at[fingerprint] = now
            if not missing and not (wait_for_uploads and any(outstanding_uploads(plan))):
                break
        return plan, report

    def _look(self, comparison: Comparison) -> tuple[Plan, Report, dict[str, Comparison]]:
        """Also returns the verdicts that the report still waits for."""
        store, key = self._host.store, comparison.SerializeToString(deterministic=True)
        with store.journals.current(comparison.revision.repository) as journal:
            with self._lock:
                known = self._reports.get(key)
            if known and known[0] is journal and known[1] == journal.version:
                return known[2], known[3], {}
            verdicts = Verdicts(store, journal)
            plan, verdict = verdicts.of(comparison)
            report = decide(journal, comparison, plan, verdict, verdicts.rows_of)
            if verdict and verdicts.missing:
                report = decide(journal, comparison, plan, None, verdicts.rows_of)
            elif verdict:
                with self._lock:
                    self._reports[key] = (journal, journal.version, plan, report)
                self._answers.record(comparison, plan, report)
            return plan, report, verdicts.missing


class Verdicts:
    def __init__(self, store: Store, journal: Journal) -> None:
        self._store = store
        self._journal = journal
        self._rows: dict[str, dict[str, list[Row]]] = {}  # by commit and benchmark
        self.missing: dict[str, Comparison] = {}  # by fingerprint; analysis has yet to judge these

    def of(self, comparison: Comparison) -> tuple[Plan, Verdict | None]:
        plan = make_plan(self._journal, comparison)
        if not plan.candidate:
            return plan, None
        verdict = self._store.verdicts.get(self._journal.repository, plan.fingerprint)
        if verdict is None:
            self.missing[plan.fingerprint] = comparison
        return plan, verdict

    def rows_of(self, push: Revision, name: str) -> list[Row]:
        if push.commit not in self._rows:
            self._rows[push.commit] = defaultdict(list)
            _, verdict = self.of(Comparison(revision=push))
            for row in verdict.rows if verdict else ():
                self._rows[push.commit][row.name].append(row)
        return self._rows[push.commit][name]
