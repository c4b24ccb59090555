"""Keeps a lease while its job runs, and sends the job's log along."""

import io
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from threading import Event, Lock, Thread
from typing import Any, BinaryIO

from benchgate.client.jobs import JobClient
from benchgate.errors import BenchgateError
from benchgate.model.jobs import LOG_CHARACTERS
from benchgate.v1 import jobs_pb2 as pb

_RENEWALS_PER_LEASE = 4  # so that a few can be lost


class LeaseLost(Exception):
    """The job was cancelled or is another runner's now."""


class OutOfTime(Exception):
    pass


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


class Lease:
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
            raise LeaseLost
        if time.monotonic() > self._deadline:
            raise OutOfTime

    def require_held(self) -> None:
        """Asks the server, as before results are sent."""
        if not self.report(pb.ATTEMPT_STATE_RUNNING):
            raise LeaseLost

    def report(self, state: pb.AttemptState.ValueType, summary: str = "") -> bool:
        report = pb.AttemptReport(
            lease_id=self._attempt.lease_id, state=state, summary=summary, log=self._log.take()
        )
        if not self._jobs.report(self._job, report):
            self._lost.set()
        return not self._lost.is_set()
