"""Gets a comparison's verdict, waking analysis and waiting when the store has none for today's inputs."""

import time
from threading import Lock

from cachetools import LRUCache

from benchgate.errors import Unavailable
from benchgate.history.journal import Journal
from benchgate.history.plan import Plan, make_plan
from benchgate.identity import repository_name
from benchgate.report.model import Report
from benchgate.runtime.host import Host
from benchgate.runtime.signal_board import SignalBoard
from benchgate.v1.events_pb2 import AnalysisRequested, RunAnalyzed
from benchgate.v1.verdict_pb2 import Comparison
from benchgate_gate.answer_log import AnswerLog
from benchgate_gate.decision import decide
from benchgate_gate.problems import outstanding_uploads

# When no news comes, the request or its answer may have been lost, so the gate looks and asks again.
_ASK_AGAIN_SECONDS = 2.0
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
        deadline = time.monotonic() + wait_seconds
        asked_for, asked_at = "", 0.0
        while True:
            mark = self._news.mark(repository)
            plan, report, is_analysed = self._look(comparison)
            if not is_analysed and not self._host.bus.is_connected():
                raise Unavailable("NATS is down, so analysis cannot be asked for this verdict")
            now = time.monotonic()
            if not is_analysed and (plan.fingerprint != asked_for or now - asked_at >= _ASK_AGAIN_SECONDS):
                self._host.bus.publish(AnalysisRequested(comparison=comparison))
                asked_for, asked_at = plan.fingerprint, now
            is_final = is_analysed and not (wait_for_uploads and any(outstanding_uploads(plan)))
            if is_final or now >= deadline or self._host.stopping.is_set():
                return plan, report
            self._news.wait(repository, mark, min(_ASK_AGAIN_SECONDS, deadline - now))

    def _look(self, comparison: Comparison) -> tuple[Plan, Report, bool]:
        store, key = self._host.store, comparison.SerializeToString(deterministic=True)
        with store.journals.current(comparison.revision.repository) as journal:
            with self._lock:
                known = self._reports.get(key)
            if known and known[0] is journal and known[1] == journal.version:
                return known[2], known[3], True
            plan = make_plan(journal, comparison)
            verdict = store.verdicts.get(journal.repository, plan.fingerprint) if plan.candidate else None
            report = decide(journal, comparison, plan, verdict)
            if verdict:
                with self._lock:
                    self._reports[key] = (journal, journal.version, plan, report)
                self._answers.record(comparison, plan, report)
            return plan, report, verdict is not None or not plan.candidate
