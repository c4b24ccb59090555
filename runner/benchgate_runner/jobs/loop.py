"""Takes jobs one at a time, and tells the server how each attempt ended."""

import io
import logging
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from threading import Event, Lock, Thread
from typing import Any, BinaryIO

from benchgate.client.jobs import JobClient
from benchgate.errors import BenchgateError, Unavailable
from benchgate.model.jobs import LOG_CHARACTERS
from benchgate.report.words import enum_word, short_commit
from benchgate.v1 import jobs_pb2 as pb

logger = logging.getLogger(__name__)

_WAIT_SECONDS = 20.0  # under the idle limit of common proxies
_PAUSE_SECONDS = 1.0
_OUTAGE_PAUSE_SECONDS = 60.0  # in which another runner can take the job

_RENEWALS_PER_LEASE = 4  # so that a few can be lost


class Refusal(BenchgateError):
    """The runner may not do this job, so trying again would not help."""


class _LeaseLost(Exception):
    """The job was cancelled, or has gone to another runner."""


class _OutOfTime(Exception):
    """The job has outlasted the runner's --timeout."""


_Worker = Callable[[pb.Job, "Lease"], str]  # gives one line on the result


def take_jobs(
    jobs: JobClient, runner: pb.Runner, work: _Worker, *, lease_seconds: int, timeout: float, once: bool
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
            logger.info(f"Still trying: {error}")
            continue
        if answer.HasField("job"):
            yield answer.job
            request.lease_id = uuid.uuid4().hex
        elif once and not answer.ask_again:
            return
        else:
            time.sleep(_PAUSE_SECONDS)


def _attempt(job: pb.Job, lease: "Lease", work: _Worker) -> None:
    logger.info(f"Job {job.id}, attempt {len(job.attempts)}: {short_commit(job.task.revision.commit)}")
    state, summary = pb.ATTEMPT_STATE_RELEASED, "the runner was stopped"
    try:
        with lease.kept():
            state, summary = pb.ATTEMPT_STATE_SUCCEEDED, work(job, lease)
    except _LeaseLost:
        summary = "it was cancelled, or its lease ran out"
    except Unavailable as error:
        summary = str(error)  # no fault of the commit's, and it would soon fail every job in the queue
        raise
    except Refusal as error:
        state, summary = pb.ATTEMPT_STATE_REFUSED, str(error)
    except _OutOfTime:
        state, summary = pb.ATTEMPT_STATE_FAILED, "it took longer than the runner's --timeout"
    except Exception as error:  # one commit must not end the runner
        state, summary = pb.ATTEMPT_STATE_FAILED, str(error) or repr(error)
    finally:
        logger.info(f"Job {job.id} {enum_word(pb.AttemptState, state)}: {summary}")
        with suppress(BenchgateError):  # the lease then runs out, and the job is tried again
            lease.report(state, summary)


class Lease:
    """A runner's hold on a job. It is renewed while the job runs, and each renewal carries the job's log."""

    def __init__(self, jobs: JobClient, job: pb.Job, most_seconds: float) -> None:
        self._jobs, self._job, self._attempt = jobs, job, job.attempts[-1]
        self._deadline = time.monotonic() + most_seconds
        self._log = _Log(sys.stderr.buffer)
        self._lost = Event()

    @contextmanager
    def kept(self) -> Iterator[None]:
        done = Event()

        def keep_renewing() -> None:
            while not done.wait(self._attempt.lease_seconds / _RENEWALS_PER_LEASE):
                # The work goes on through an outage: the lease is good until the job is granted again.
                with suppress(BenchgateError):
                    self.report(pb.ATTEMPT_STATE_RUNNING)

        thread = Thread(target=keep_renewing, daemon=True)
        thread.start()
        try:
            with redirect_stderr(io.TextIOWrapper(self._log, "utf-8", "replace", write_through=True)):
                yield
        finally:
            done.set()
            thread.join()

    def watch(self) -> None:
        if self._lost.is_set():
            raise _LeaseLost
        if time.monotonic() > self._deadline:
            raise _OutOfTime

    def require_held(self) -> None:
        """Raises unless the server confirms that the job is still this runner's."""
        if not self.report(pb.ATTEMPT_STATE_RUNNING):
            raise _LeaseLost

    def report(self, state: pb.AttemptState.ValueType, summary: str = "") -> bool:
        report = pb.AttemptReport(
            lease_id=self._attempt.lease_id, state=state, summary=summary, log=self._log.take()
        )
        if not self._jobs.report(self._job, report):
            self._lost.set()
        return not self._lost.is_set()


class _Log(io.RawIOBase):
    """Passes bytes on, and keeps the newest."""

    name = "<log>"

    def __init__(self, terminal: BinaryIO) -> None:
        self._terminal, self._unsent, self._lock = terminal, b"", Lock()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._terminal.write(data)
        self._terminal.flush()
        with self._lock:
            self._unsent = (self._unsent + bytes(data))[-LOG_CHARACTERS:]
        return len(data)

    def take(self) -> str:
        with self._lock:
            unsent, self._unsent = self._unsent, b""
        return unsent.decode(errors="replace")
