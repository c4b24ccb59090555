"""Takes jobs one at a time, and tells the server how each attempt ended."""

import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress

from benchgate.client.jobs import JobClient
from benchgate.errors import BenchgateError, Unavailable
from benchgate.report.words import enum_word, short_commit
from benchgate.v1 import jobs_pb2 as pb
from benchgate_cli.output import say
from benchgate_cli.runner.lease import Lease, LeaseLost, OutOfTime
from benchgate_cli.runner.vetting import Refusal

_WAIT_SECONDS = 20.0  # under the idle limit of common proxies
_PAUSE_SECONDS = 1.0
_OUTAGE_PAUSE_SECONDS = 60.0  # in which another runner can take the job

Worker = Callable[[pb.Job, Lease], str]  # gives one line on the result


def take_jobs(
    jobs: JobClient, runner: pb.Runner, work: Worker, *, lease_seconds: int, timeout: float, once: bool
) -> None:
    for job in _leased_jobs(jobs, runner, lease_seconds, once):
        try:
            _attempt(job, Lease(jobs, job, timeout), work)
        except Unavailable:
            if once:
                raise
            time.sleep(_OUTAGE_PAUSE_SECONDS)


def _leased_jobs(jobs: JobClient, runner: pb.Runner, lease_seconds: int, once: bool) -> Iterator[pb.Job]:
    request = pb.LeaseJobRequest(runner=runner, lease_id=uuid.uuid4().hex, lease_seconds=lease_seconds)
    request.wait_seconds = 0 if once else _WAIT_SECONDS
    while True:
        try:
            answer = jobs.lease(request)
        except Unavailable as error:
            if once:
                raise
            say(f"Still trying: {error}")
            continue
        if answer.HasField("job"):
            yield answer.job
            request.lease_id = uuid.uuid4().hex
        elif once and not answer.ask_again:
            return
        else:
            time.sleep(_PAUSE_SECONDS)


def _attempt(job: pb.Job, lease: Lease, work: Worker) -> None:
    say(f"Job {job.id}, attempt {len(job.attempts)}: {short_commit(job.task.revision.commit)}")
    state, summary = pb.ATTEMPT_STATE_RELEASED, "the runner was stopped"
    try:
        with lease.kept():
            state, summary = pb.ATTEMPT_STATE_SUCCEEDED, work(job, lease)
    except LeaseLost:
        summary = "it was cancelled, or its lease ran out"
    except Unavailable as error:
        summary = str(error)  # no fault of the commit's, and it would soon fail every job in the queue
        raise
    except Refusal as error:
        state, summary = pb.ATTEMPT_STATE_REFUSED, str(error)
    except OutOfTime:
        state, summary = pb.ATTEMPT_STATE_FAILED, "it took longer than the runner's --timeout"
    except Exception as error:  # one commit must not end the runner
        state, summary = pb.ATTEMPT_STATE_FAILED, str(error) or repr(error)
    finally:
        say(f"Job {job.id} {enum_word(pb.AttemptState, state)}: {summary}")
        with suppress(BenchgateError):  # the lease then runs out, and the job is tried again
            lease.report(state, summary)
