"""Judges runs as the bus announces them, and sweeps the store for any that it did not."""

import logging
from threading import Lock

from benchgate.errors import Damaged, InvalidInput, Unavailable
from benchgate.history.journal import Journal
from benchgate.history.plan import Plan, make_plan
from benchgate.model.paging import in_parts
from benchgate.runtime.host import Host
from benchgate.v1.events_pb2 import AnalysisRequested, RunAnalyzed, RunStored
from benchgate.v1.records_pb2 import Submission
from benchgate.v1.verdict_pb2 import Comparison, Verdict
from benchgate_analysis.jobs.automatic import queue_base
from benchgate_analysis.jobs.queue import Queue
from benchgate_analysis.verdicts.verdict import judge_plan

logger = logging.getLogger(__name__)

_GROUP = "analysis"
_SWEEP_BATCH = 200
_FINGERPRINT_LOCKS = 64
# Changes beyond these are judged again when their check next asks.
_DEPENDENTS = 20


def install(host: Host) -> None:
    analysis = Analysis(host)
    host.bus.consume(RunStored, _GROUP, analysis.on_run_stored)
    host.bus.consume(AnalysisRequested, _GROUP, analysis.on_request)
    host.lead_periodically("analysis-sweep", analysis.sweep)


class Analysis:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._store = host.store
        # A run's own analysis and its check's request often ask for the same verdict at once.
        self._locks = [Lock() for _ in range(_FINGERPRINT_LOCKS)]

    def on_request(self, event: AnalysisRequested) -> None:
        try:
            with self._store.journals.current(event.comparison.revision.repository) as journal:
                plan = make_plan(journal, event.comparison)
        except InvalidInput:
            return  # the gate has told its caller
        self._judge(plan)

    def on_run_stored(self, event: RunStored) -> None:
        self._host.uploads.give_way()  # a check does not wait for this: it sends a request of its own
        with self._store.journals.current(event.repository) as journal:
            submission = journal.submissions.get(event.submission_id)
            if submission is None:
                raise Unavailable("the submission has not reached this replica of the store")
            plans = [make_plan(journal, comparison) for comparison in _affected(journal, submission)]
        for plan in plans:
            self._judge(plan)
        self._store.verdicts.record_outcome(submission.id)

    def sweep(self) -> None:
        """Leaves the newest runs to the bus. A run that cannot be judged is set aside with its reason."""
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
                self._store.verdicts.record_outcome(submission_id, failure=repr(error))

    def _judge(self, plan: Plan) -> None:
        repository = plan.revision.repository
        with self._locks[hash(plan.fingerprint) % _FINGERPRINT_LOCKS]:
            if self._store.verdicts.get(repository, plan.fingerprint):
                return
            try:
                verdict = judge_plan(self._store, plan)
            except Damaged as error:
                logger.error("%s", error)
                self._store.verdicts.put_damage(repository, plan.fingerprint, error)
                verdict = Verdict()  # the event below wakes the check, which finds the notice
            else:
                verdict.base_queued = queue_base(Queue(self._host), plan, verdict)
                self._store.verdicts.put(repository, verdict)
        parts = list(in_parts(verdict.rows)) or [[]]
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


def _affected(journal: Journal, submission: Submission) -> list[Comparison]:
    """The submission's own revision, and the newest changes that it is a baseline for."""
    revisions = [submission.run.revision]
    if not submission.run.revision.diff_hash:
        dependents = journal.forked_from(submission.run.revision.commit)
        if submission.run.revision.branch == journal.default_branch:
            unplaced = journal.forked_from("")[-_DEPENDENTS:]
            dependents = [
                each for each in unplaced if each.run.revision.branch != journal.default_branch
            ] + dependents
        revisions += [each.run.revision for each in reversed(dependents)]
    distinct = {(revision.commit, revision.diff_hash): revision for revision in reversed(revisions)}
    own = distinct.pop((revisions[0].commit, revisions[0].diff_hash))
    return [Comparison(revision=each) for each in [own, *list(distinct.values())[-_DEPENDENTS:]]]
