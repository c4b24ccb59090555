"""Reads and writes jobs, whose state is worked out by replaying their events. Any process may write one."""

from dataclasses import replace

from benchgate.errors import InvalidInput
from benchgate.model.jobs import LOG_CHARACTERS, is_open
from benchgate.runtime.host import Host
from benchgate.store.jobs import JobRows, JobTables
from benchgate.v1 import jobs_pb2 as pb

# A runner does not ask for work while it has some, and a bisection can take most of a day.
_RUNNER_PRESENT_SECONDS = 24 * 3600
_SETTLED_MICROSECONDS = 600_000_000

MOST_FAILURES = 3  # one may be the machine's fault and two bad luck
_FAILURES = (pb.ATTEMPT_STATE_FAILED, pb.ATTEMPT_STATE_EXPIRED)


class Queue:
    def __init__(self, host: Host) -> None:
        self._bus = host.bus
        self.tables = JobTables(host.store.database)

    def get(self, repository: str, job_id: str) -> pb.Job:
        if not (rows := self.tables.one(repository, job_id)):
            raise InvalidInput(f"{repository} has no job {job_id!r}; `benchgate jobs list` shows them")
        return replay(rows[0])

    def open_jobs(self, repository: str, testbed: str) -> list[pb.Job]:
        """Returns the testbed's queued and running jobs, oldest first."""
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
        """Stores an event. Returns the job as it is afterwards, which says whether the event counted."""
        self.tables.append(repository, job_id, event)
        if event.reported.state != pb.ATTEMPT_STATE_RUNNING:
            self._bus.publish(pb.JobsChanged(repository=repository))
        return self.get(repository, job_id)

    def report(self, repository: str, job_id: str, report: pb.AttemptReport) -> bool:
        """Stores a runner's report, and returns whether it counted."""
        job = self.get(repository, job_id)
        if _may_report(job, report.lease_id):
            job = self.record(repository, job_id, pb.JobEvent(reported=report))
        return last_state(job, report.lease_id) == report.state


def replay(rows: JobRows) -> pb.Job:
    """Returns the job that the events add up to.

    The store cannot refuse a row, so this is the fence: every reader alike ignores a second grant of a held job, as
    from a leader that has been replaced, and a report on a lease that has passed on.
    """
    job = pb.Job(id=rows.job_id)
    for time, event in rows.events:
        _expire(job, time)
        match event.WhichOneof("kind"):
            case "enqueued" if not job.state:
                job.task.CopyFrom(event.enqueued)
                job.state = pb.JOB_STATE_QUEUED
                job.create_time.FromMicroseconds(time)
            case "granted" if job.state == pb.JOB_STATE_QUEUED:
                _grant(job, event.granted, time)
            case "reported" if _may_report(job, event.reported.lease_id):
                _report(job, event.reported, time)
            case "cancelled" if is_open(job):
                if job.state == pb.JOB_STATE_RUNNING:
                    job.attempts[-1].state = pb.ATTEMPT_STATE_RELEASED
                job.state, job.summary = pb.JOB_STATE_CANCELLED, event.cancelled
    _expire(job, rows.now)
    return job


def _may_report(job: pb.Job, lease_id: str) -> bool:
    """Whether the lease holds. One that ran out does until the job is granted again, so an outage loses no work."""
    return is_open(job) and last_state(job, lease_id) in (pb.ATTEMPT_STATE_RUNNING, pb.ATTEMPT_STATE_EXPIRED)


def last_state(job: pb.Job, lease_id: str) -> pb.AttemptState.ValueType:
    """Returns the state of the newest attempt if that is this lease's, and otherwise unspecified."""
    is_newest = job.attempts and job.attempts[-1].lease_id == lease_id
    return job.attempts[-1].state if is_newest else pb.ATTEMPT_STATE_UNSPECIFIED


def _grant(job: pb.Job, granted: pb.JobAttempt, time: int) -> None:
    job.attempts.append(granted)
    job.attempts[-1].start_time.FromMicroseconds(time)
    _report(job, pb.AttemptReport(state=pb.ATTEMPT_STATE_RUNNING), time)


def _report(job: pb.Job, report: pb.AttemptReport, time: int) -> None:
    attempt = job.attempts[-1]
    attempt.report_time.FromMicroseconds(time)
    if report.log:
        attempt.log = (attempt.log + report.log)[-LOG_CHARACTERS:]
    _move(job, report.state, report.summary)


def _expire(job: pb.Job, time: int) -> None:
    if job.state == pb.JOB_STATE_RUNNING:
        attempt = job.attempts[-1]
        if time > attempt.report_time.ToMicroseconds() + attempt.lease_seconds * 1_000_000:
            _move(job, pb.ATTEMPT_STATE_EXPIRED, f"{attempt.runner} stopped renewing its lease")


def _move(job: pb.Job, state: pb.AttemptState.ValueType, summary: str) -> None:
    job.attempts[-1].state = state
    job.attempts[-1].summary = job.summary = summary
    failures = sum(each.state in _FAILURES for each in job.attempts)
    if state == pb.ATTEMPT_STATE_RUNNING:
        job.state = pb.JOB_STATE_RUNNING
    elif state == pb.ATTEMPT_STATE_SUCCEEDED:
        job.state = pb.JOB_STATE_SUCCEEDED
    elif state == pb.ATTEMPT_STATE_REFUSED or failures >= MOST_FAILURES:
        job.state = pb.JOB_STATE_FAILED
    else:
        job.state = pb.JOB_STATE_QUEUED
