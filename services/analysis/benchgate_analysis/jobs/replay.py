"""A job's state, worked out from its rows.

The store cannot refuse a row, so this is the fence: a second grant of a held job, as from a leader that has been
replaced, and a report on a lease that has passed on are ignored by every reader alike.
"""

from benchgate.model.jobs import LOG_CHARACTERS, is_open
from benchgate.store.jobs import JobRows
from benchgate.v1 import jobs_pb2 as pb

MOST_FAILURES = 3  # one may be the machine's fault and two bad luck
_FAILURES = (pb.ATTEMPT_STATE_FAILED, pb.ATTEMPT_STATE_EXPIRED)


def replay(rows: JobRows) -> pb.Job:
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
            case "reported" if may_report(job, event.reported.lease_id):
                _report(job, event.reported, time)
            case "cancelled" if is_open(job):
                if job.state == pb.JOB_STATE_RUNNING:
                    job.attempts[-1].state = pb.ATTEMPT_STATE_RELEASED
                job.state, job.summary = pb.JOB_STATE_CANCELLED, event.cancelled
    _expire(job, rows.now)
    return job


def may_report(job: pb.Job, lease_id: str) -> bool:
    """A lease that ran out is good until the job is granted again, so an outage of the server loses no work."""
    return is_open(job) and last_state(job, lease_id) in (pb.ATTEMPT_STATE_RUNNING, pb.ATTEMPT_STATE_EXPIRED)


def last_state(job: pb.Job, lease_id: str) -> pb.AttemptState.ValueType:
    """Unspecified unless the newest attempt is this lease's."""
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
