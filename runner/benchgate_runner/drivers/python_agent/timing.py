"""Times batches of calls on the harness's clock and the processor's."""

from __future__ import annotations

import gc
import itertools
import resource
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

_WARM_UP_SECONDS = 0.002
# A quick call with a slow set-up would else take minutes to fill a batch.
_MOST_SET_UP_SECONDS = 0.02


class Unfit(Exception):
    """The benchmark cannot take this turn."""


class Calls(NamedTuple):
    """Calls that are set up, and ready to be made."""

    function: Callable[..., Any]
    args: Sequence[Any]
    kwargs: Mapping[str, Any]
    number: int


class _Usage(NamedTuple):
    """What has kept the process from being one busy thread so far."""

    waits: int
    cpu_of_children: float

    @classmethod
    def now(cls) -> _Usage:
        own, children = resource.getrusage(resource.RUSAGE_SELF), resource.getrusage(resource.RUSAGE_CHILDREN)
        return cls(own.ru_nvcsw, children.ru_utime + children.ru_stime)


def _counts_waits() -> bool:
    """Returns whether the kernel counts voluntary context switches. A sandbox may always report none."""
    before = _Usage.now()
    time.sleep(0.0005)
    return _Usage.now().waits > before.waits


class Subject:
    """A function to time, as its harness would call it."""

    def __init__(
        self,
        function: Callable[..., Any],
        set_up: Callable[[], tuple[Sequence[Any], Mapping[str, Any]]],
        tear_down: Callable[..., object] | None = None,
        *,
        most_calls: int = 0,
        runs_once: bool = False,
        timer: Callable[[], float] = time.perf_counter,
        disables_gc: bool = False,
    ) -> None:
        """`set_up` returns the arguments of both other functions, which serve for `most_calls`, or with 0 for all."""
        self._function, self._set_up, self._tear_down = function, set_up, tear_down
        self._most_calls, self.runs_once = most_calls, runs_once
        self._timer, self._disables_gc = timer, disables_gc
        self._has_run, self._never_waited, self._counts_waits = False, False, _counts_waits()
        self.value: Any = None  # that a call returned

    def warm_up(self, calls: int = 1, seconds: float = _WARM_UP_SECONDS) -> None:
        if self.runs_once:
            return
        end = time.perf_counter() + seconds
        self.call_once()
        self._batch(max(0, calls - 1))
        while time.perf_counter() < end:
            self._time(1)

    def turn(self, iterations: int, repeats: int) -> dict[str, Any]:
        """Returns the fields of a reply."""
        if self.runs_once and (self._has_run or repeats > 1):
            raise Unfit("it is written to run just once in a process")
        self._has_run, self._never_waited = True, self._counts_waits
        batches = [self._time(1, True) if self.runs_once else self._batch(iterations) for _ in range(repeats)]
        reply: dict[str, Any] = {"seconds": [seconds for seconds, _ in batches]}
        if self._timer is time.perf_counter:
            # One thread cannot use more than the time that passed. The rest went on reading the clocks.
            reply["cpu_seconds"] = [min(each) if self._never_waited else each[1] for each in batches]
            reply["waited"] = not self._never_waited if self._counts_waits else None
        return reply

    def call_once(self) -> None:
        self._time(1, keeps_value=True)

    @contextmanager
    def set_up_for(self, calls: int) -> Iterator[Calls]:
        """Yields as many of these calls as one set-up serves, and tears them down after the block."""
        args, kwargs = self._set_up()
        pauses_gc = self._disables_gc and gc.isenabled()
        if pauses_gc:
            gc.disable()
        try:
            yield Calls(self._function, args, kwargs, min(calls, self._most_calls or calls))
        finally:
            if pauses_gc:
                gc.enable()
        if self._tear_down:
            self._tear_down(*args, **kwargs)

    def _batch(self, iterations: int) -> tuple[float, float]:
        """Returns the time and the CPU time of one iteration."""
        done, seconds, cpu_seconds, start = 0, 0.0, 0.0, time.perf_counter()
        while done < iterations:
            calls = min(iterations - done, self._most_calls or iterations)
            spent, cpu_spent = self._time(calls)
            done, seconds, cpu_seconds = done + calls, seconds + spent, cpu_seconds + cpu_spent
            if time.perf_counter() - start > 2 * seconds + _MOST_SET_UP_SECONDS:
                break
        return seconds / max(done, 1), cpu_seconds / max(done, 1)

    def _time(self, calls: int, keeps_value: bool = False) -> tuple[float, float]:
        timer, loops = self._timer, itertools.repeat(None, calls)
        with self.set_up_for(calls) as (function, args, kwargs, _):
            # The thread's clock is read outside the process's, so that it shows less only if other threads ran.
            usage, thread_start, cpu_start = _Usage.now(), time.thread_time(), time.process_time()
            start = timer()
            if keeps_value:
                self.value = function(*args, **kwargs)
            else:
                for _ in loops:
                    function(*args, **kwargs)
            seconds = timer() - start
            cpu_seconds, thread_seconds = time.process_time() - cpu_start, time.thread_time() - thread_start
            self._never_waited &= cpu_seconds <= thread_seconds and _Usage.now() == usage
        return seconds, cpu_seconds
