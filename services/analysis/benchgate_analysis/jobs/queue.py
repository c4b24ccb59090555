"""Reads and writes jobs. Any process may."""

from dataclasses import replace

from benchgate.errors import InvalidInput
from benchgate.model.jobs import is_open
from benchgate.runtime.host import Host
from benchgate.store.jobs import JobTables
from benchgate.v1 import jobs_pb2 as pb
from benchgate_analysis.jobs.replay import last_state, may_report, replay

# A runner does not ask for work while it has some, and a bisection can take most of a day.
_RUNNER_PRESENT_SECONDS = 24 * 3600
_SETTLED_MICROSECONDS = 600_000_000


class Queue:
    def __init__(self, host: Host) -> None:
        self._bus = host.bus
        self.tables = JobTables(host.store.database)

    def get(self, repository: str, job_id: str) -> pb.Job:
        if not (rows := self.tables.one(repository, job_id)):
            raise InvalidInput(f"{repository} has no job {job_id!r}; `benchgate jobs list` shows them")
        return replay(rows[0])

    def open_jobs(self, repository: str, testbed: str) -> list[pb.Job]:
        """Oldest first."""
        jobs = [(rows, replay(rows)) for rows in self.tables.not_ended(repository)]
        # A renewal that is still on its way into the store can undo an expiry, so only an old ending is final.
        ended = [
            job.id
            for rows, job in jobs
            if not is_open(job) and not is_open(replay(replace(rows, now=rows.now - _SETTLED_MICROSECONDS)))
        ]
        self.tables.mark_ended(repository, ended)
        return [job for _, job in jobs if is_open(job) and job.task.testbed == testbed]

    def runners(self, repository: str) -> list[pb.Runner]:
        return self.tables.runners(repository, _RUNNER_PRESENT_SECONDS)

    def record(self, repository: str, job_id: str, event: pb.JobEvent) -> pb.Job:
        """The job as it is afterwards, which says whether the event counted."""
        self.tables.append(repository, job_id, event)
        if event.reported.state != pb.ATTEMPT_STATE_RUNNING:
            self._bus.publish(pb.JobsChanged(repository=repository))
        return self.get(repository, job_id)

    def report(self, repository: str, job_id: str, report: pb.AttemptReport) -> bool:
        job = self.get(repository, job_id)
        if may_report(job, report.lease_id):
            job = self.record(repository, job_id, pb.JobEvent(reported=report))
        return last_state(job, report.lease_id) == report.state
