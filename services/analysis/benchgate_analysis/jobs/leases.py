"""Grants leases. A runner may ask any process, but only the leader chooses, so two rarely reach for one job."""

from threading import Lock

from cachetools import TTLCache

from benchgate.model.jobs import is_allowed
from benchgate.runtime.background import Backlog
from benchgate.runtime.host import Host
from benchgate.runtime.news import News
from benchgate.v1 import jobs_pb2 as pb
from benchgate_analysis.jobs.automatic import Bisections
from benchgate_analysis.jobs.queue import Queue, last_state

_ROLE = "leases"
_CHECK_IN_SECONDS = 60
_MOST_RUNNERS = 10_000


class Leases:
    def __init__(self, host: Host, queue: Queue, bisections: Bisections) -> None:
        self._host, self._queue, self._bisections = host, queue, bisections
        self._news = News(host)
        self._granting, self._bookkeeping = Lock(), Lock()
        self._checked_in: TTLCache[bytes, bool] = TTLCache(_MOST_RUNNERS, _CHECK_IN_SECONDS)
        forwarded = Backlog(_ROLE, self._grant_forwarded, 1)
        host.bus.listen(pb.JobsChanged, lambda event: self._news.announce(event.repository))
        host.bus.listen(pb.LeaseRequested, lambda event: forwarded.wake(event.request.SerializeToString()))
        host.on_stop(forwarded.close)

    def lease(self, request: pb.LeaseJobRequest) -> pb.LeaseJobResponse:
        """Returns a job that the runner now holds, or none once its wait is over."""
        runner = request.runner
        self._check_in(runner)
        for _ in self._news.rounds(runner.repository, request.wait_seconds):
            jobs = self._queue.open_jobs(runner.repository, runner.testbed)
            if held := _held_by(request, jobs):
                return pb.LeaseJobResponse(job=held)
            has_work = bool(self._candidates(runner, jobs))
            if has_work and self._host.bus.leads(_ROLE):
                if granted := self._grant(request):
                    return pb.LeaseJobResponse(job=granted)
            elif has_work:
                self._host.bus.publish(pb.LeaseRequested(request=request))
        return pb.LeaseJobResponse(ask_again=has_work)

    def _check_in(self, runner: pb.Runner) -> None:
        """Records that the runner is there, and queues the bisections of findings that came before it did."""
        key = runner.SerializeToString()
        with self._bookkeeping:
            if key in self._checked_in:
                return
        self._queue.tables.note_runner(runner)
        self._bisections.enqueue(runner.repository)
        with self._bookkeeping:
            self._checked_in[key] = True

    def _grant_forwarded(self, request: bytes) -> None:
        if self._host.bus.leads(_ROLE):
            self._grant(pb.LeaseJobRequest.FromString(request))

    def _grant(self, request: pb.LeaseJobRequest) -> pb.Job | None:
        runner = request.runner
        attempt = pb.JobAttempt(
            lease_id=request.lease_id, runner=runner.name, lease_seconds=request.lease_seconds
        )
        with self._granting:
            jobs = self._queue.open_jobs(runner.repository, runner.testbed)
            if held := _held_by(request, jobs):
                return held
            for job in self._candidates(runner, jobs):
                if job.task.HasField("bisection") and not self._bisections.is_needed(job.task):
                    event = pb.JobEvent(cancelled="its finding no longer needs it")
                else:
                    event = pb.JobEvent(granted=attempt)
                if held := _held_by(request, [self._queue.record(runner.repository, job.id, event)]):
                    return held
        return None

    def _candidates(self, runner: pb.Runner, jobs: list[pb.Job]) -> list[pb.Job]:
        """Returns the queued jobs that suit the runner, the most urgent first.

        Bisections come last, since a merge check may wait for any other job. Before them come the jobs of
        pull-request tokens, which can queue any number.
        """
        queued = [job for job in jobs if job.state == pb.JOB_STATE_QUEUED]
        runners = self._queue.runners(runner.repository) if queued else []
        peers = [each for each in runners if each.testbed == runner.testbed]
        # What no runner allows goes to any, whose refusal ends the wait with a reason.
        suitable = [
            job
            for job in queued
            if is_allowed(runner, job.task.revision)
            or not any(is_allowed(peer, job.task.revision) for peer in peers)
        ]
        return sorted(
            suitable, key=lambda job: (job.task.HasField("bisection"), job.task.revision.unverified)
        )


def _held_by(request: pb.LeaseJobRequest, jobs: list[pb.Job]) -> pb.Job | None:
    return next((job for job in jobs if last_state(job, request.lease_id) == pb.ATTEMPT_STATE_RUNNING), None)
