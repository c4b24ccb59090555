"""Judges runs as the bus announces them, and sweeps the store for any that it did not."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition, Lock
from weakref import WeakValueDictionary

from benchgate.errors import Damaged, Unavailable
from benchgate.history.journal import Journal
from benchgate.history.plan import Plan, make_plan
from benchgate.model.paging import in_parts
from benchgate.runtime.host import Host
from benchgate.runtime.requests import replying
from benchgate.store.verdicts import VerdictTables
from benchgate.v1.events_pb2 import AnalysisRequested, RunAnalyzed, RunStored
from benchgate.v1.records_pb2 import Submission
from benchgate.v1.verdict_pb2 import Comparison, Verdict
from benchgate_analysis.jobs.automatic import queue_base
from benchgate_analysis.jobs.queue import Queue
from benchgate_analysis.verdicts.verdict import judge_plan

logger = logging.getLogger(__name__)

_GROUP = "analysis"
_SWEEP_BATCH = 200
# Each kind of event has threads of its own, so that a check never queues behind runs.
_RUNS_AT_ONCE, _REQUESTS_AT_ONCE = 2, 4
# How long background judging yields to waiting checks. Without a limit, a busy gate would starve it.
_GIVE_WAY_SECONDS = 2.0
# How many changes are judged again when their base gets a new run. Older ones wait until their check asks.
_DEPENDENTS = 20
_OUTCOMES_PER_INSERT = 50


def install(host: Host) -> None:
    analysis = Analysis(host)
    host.bus.consume(RunStored, _GROUP, analysis.on_run_stored, _RUNS_AT_ONCE)
    host.bus.consume(AnalysisRequested, _GROUP, analysis.on_request, _REQUESTS_AT_ONCE)
    host.lead_periodically("analysis-sweep", analysis.sweep)


class Analysis:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._store = host.store
        self._requested: set[str] = set()  # the ids of the requests in hand
        self._judging: WeakValueDictionary[str, Lock] = WeakValueDictionary()  # by fingerprint
        self._changed = Condition()
        self._outcomes = _Outcomes(host.store.verdicts)

    def on_request(self, request: AnalysisRequested) -> None:
        """Judges what a check waits for. The gate repeats its request meanwhile, and repeats take no thread."""
        with self._changed:
            if request.id in self._requested:
                return
            self._requested.add(request.id)
        with replying(self._host, request.comparison.revision.repository, request.id) as reply:
            reply.key = self._judge(request.comparison)
            self._store.verdicts.flush()
        with self._changed:
            self._requested.remove(request.id)
            self._changed.notify_all()

    def on_run_stored(self, event: RunStored) -> None:
        """Judges a run and its dependents ahead of their checks. A check that waits sends a request of its own."""
        with self._outcomes.recording() as outcome:
            if self._outcomes.in_hand > 1:  # a burst of uploads keeps one core
                self._host.uploads.give_way()
            with self._store.journals.current(event.repository) as journal:
                submission = journal.submissions.get(event.submission_id)
                if submission is None:
                    raise Unavailable("the submission has not reached this replica of the store")
                comparisons = _affected(journal, submission)
            failure = ""
            try:
                for comparison in comparisons:
                    with self._changed:
                        self._changed.wait_for(lambda: not self._requested, _GIVE_WAY_SECONDS)
                    self._judge(comparison)
            except Damaged as error:  # another delivery would not help
                logger.error("%s", failure := str(error))
            outcome[event.submission_id] = failure

    def sweep(self) -> None:
        """Judges the runs whose events were lost. One that cannot be judged is set aside with its reason."""
        for repository, submission_id in self._store.verdicts.without_outcome(
            self._host.sweep_seconds, _SWEEP_BATCH
        ):
            if self._host.stopping.is_set():
                return
            try:
                self.on_run_stored(RunStored(repository=repository, submission_id=submission_id))
            except (Unavailable, Damaged):
                raise
            except Exception as error:
                logger.exception("set aside submission %016x of %s", submission_id, repository)
                self._store.verdicts.record_outcomes({submission_id: repr(error)})

    def _judge(self, comparison: Comparison) -> str:
        """Stores and announces the comparison's verdict, unless that has just been done. Returns its fingerprint."""
        repository = comparison.revision.repository
        with self._store.journals.current(repository) as journal:
            plan = make_plan(journal, comparison)
        with self._changed:
            judging = self._judging.setdefault(plan.fingerprint, Lock())
        with judging:  # a run's event and its check's request often ask for the same verdict at once
            if not self._store.verdicts.is_known(repository, plan.fingerprint):
                verdict = judge_plan(self._store, plan)
                verdict.base_queued = queue_base(Queue(self._host), plan, verdict)
                self._store.verdicts.put(repository, verdict)
                self._announce(plan, verdict)
        return plan.fingerprint

    def _announce(self, plan: Plan, verdict: Verdict) -> None:
        # The rows are for other programs. The gate reads the verdict from the store.
        parts = list(in_parts(verdict.rows if self._host.bus.is_shared else ())) or [[]]
        for number, rows in enumerate(parts, start=1):
            self._host.bus.publish(
                RunAnalyzed(
                    revision=plan.revision,
                    fingerprint=plan.fingerprint,
                    part=number,
                    part_count=len(parts),
                    rows=rows,
                )
            )


class _Outcomes:
    """Records which runs have been judged. A burst's share their inserts, and the sweep makes up for any lost."""

    def __init__(self, tables: VerdictTables) -> None:
        self._tables = tables
        self._unrecorded: dict[int, str] = {}
        self.in_hand = 0
        self._lock = Lock()

    @contextmanager
    def recording(self) -> Iterator[dict[int, str]]:
        """Surrounds the work on a run, which enters its outcome. The last run in hand records them all."""
        with self._lock:
            self.in_hand += 1
        outcome: dict[int, str] = {}
        try:
            yield outcome
        finally:
            with self._lock:
                self.in_hand -= 1
                self._unrecorded |= outcome
                due = self._unrecorded
                if is_due := not self.in_hand or len(due) >= _OUTCOMES_PER_INSERT:
                    self._unrecorded = {}
            if is_due:
                self._tables.record_outcomes(due)


def _affected(journal: Journal, submission: Submission) -> list[Comparison]:
    """Returns the comparisons of the submission's own revision, and of the newest changes that it is a baseline for."""
    revisions = [submission.run.revision]
    if not submission.run.revision.diff_hash:
        dependents = list(journal.forked_from(submission.run.revision.commit))
        if submission.run.revision.branch == journal.default_branch:
            unplaced = journal.forked_from("")[-_DEPENDENTS:]
            dependents = [
                each for each in unplaced if each.run.revision.branch != journal.default_branch
            ] + dependents
        revisions += [each.run.revision for each in reversed(dependents)]
    distinct = {(revision.commit, revision.diff_hash): revision for revision in reversed(revisions)}
    own = distinct.pop((revisions[0].commit, revisions[0].diff_hash))
    return [Comparison(revision=each) for each in [own, *list(distinct.values())[-_DEPENDENTS:]]]
