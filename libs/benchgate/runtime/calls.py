"""The calls in progress. Each holds a thread, so one that waits can be ended from outside."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from threading import Lock, Thread, local

import grpc

from benchgate.errors import BenchgateError, Unauthenticated, Unavailable

logger = logging.getLogger(__name__)

# A caller that is asked for its next message may fall this far behind the slowest rate. So a stream that is
# idle times out, and one that trickles does too.
_PATIENCE_SECONDS = 30.0
_SLOWEST_BYTES_PER_SECOND = 32 << 10
_WATCH_SECONDS = 0.5

_this_thread = local()


class Call:
    """One call in progress: whose it is, what it waits for, and whether it has been told to end."""

    def __init__(self, context: grpc.ServicerContext, caller: str) -> None:
        self.context = context
        self.caller = caller  # its token's id, or its address if it has no token
        self.repository = ""  # until a request names one
        self.ending: BenchgateError | None = None
        self._wake: Callable[[], object] | None = None
        self._behind_seconds = 0.0
        self._asked_at: float | None = None

    def end(self, reason: BenchgateError) -> None:
        """Makes the call's present or next wait raise this. Work that is under way is not cut short."""
        self.ending = self.ending or reason
        if wake := self._wake:
            wake()

    @contextmanager
    def waiting(self, wake: Callable[[], object]) -> Iterator[None]:
        """Surrounds a wait that `wake` cuts short."""
        self._wake = wake
        try:
            self.raise_if_ended()
            yield
            self.raise_if_ended()
        finally:
            self._wake = None

    @contextmanager
    def receiving(self, wake: Callable[[], object]) -> Iterator[None]:
        """Surrounds a wait for the caller's next message."""
        self._asked_at = time.monotonic()
        try:
            with self.waiting(wake):
                yield
        finally:
            self._behind_seconds, self._asked_at = self.behind_seconds(), None

    def credit(self, size: int) -> None:
        """Counts the bytes of a message against the time that the caller has taken."""
        self._behind_seconds = max(0.0, self._behind_seconds - size / _SLOWEST_BYTES_PER_SECOND)

    def behind_seconds(self) -> float:
        asked_at = self._asked_at
        return self._behind_seconds + (time.monotonic() - asked_at if asked_at else 0.0)

    def is_waiting(self) -> bool:
        return self._wake is not None

    def raise_if_ended(self) -> None:
        if self.ending:
            raise type(self.ending)(*self.ending.args)  # a copy: its traceback would keep an upload in memory


def interruptible(wake: Callable[[], object]) -> AbstractContextManager[None]:
    """Returns `Call.waiting` for the call that this thread is answering, if any."""
    call: Call | None = getattr(_this_thread, "call", None)
    return call.waiting(wake) if call else nullcontext()


class CallWatch:
    """Ends the calls whose caller has hung up, is too slow, or has lost its token."""

    def __init__(self) -> None:
        self._calls: dict[Call, Callable[[], object]] = {}
        self._is_running = False
        self._lock = Lock()

    @contextmanager
    def watching(self, call: Call, check_token: Callable[[], object]) -> Iterator[None]:
        _this_thread.call = call
        with self._lock:
            self._calls[call] = check_token
            if not self._is_running:
                Thread(target=self._run, name="calls", daemon=True).start()
                self._is_running = True
        try:
            yield
        finally:
            del self._calls[call]

    def _run(self) -> None:
        while True:
            time.sleep(_WATCH_SECONDS)
            with self._lock:
                if not (calls := self._calls.copy()):
                    self._is_running = False
                    return
            for call in calls:
                if not call.context.is_active():
                    call.end(Unavailable("the caller hung up"))
                elif call.behind_seconds() > _PATIENCE_SECONDS:
                    call.end(Unavailable("the request came too slowly; send it without pauses"))
            try:
                _end_refused(calls)
            except Exception as error:  # the store may be down, which is no reason to end a call
                logger.warning("cannot check the tokens of running calls: %s", error)


def _end_refused(calls: dict[Call, Callable[[], object]]) -> None:
    admitted = set()
    for call, check_token in calls.items():
        try:
            if not call.ending and call.caller not in admitted:
                check_token()
                admitted.add(call.caller)
        except Unauthenticated as refusal:
            call.end(refusal)
