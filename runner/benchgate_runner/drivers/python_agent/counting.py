"""Counts the instructions of one call of a benchmark."""

from __future__ import annotations

import gc
import os
import resource
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from itertools import repeat, starmap
from typing import Any

from . import heap
from .callgrind import Callgrind, restart_under_callgrind
from .timing import Calls, Subject, Unfit

_WARM_UP_CALLS = 10  # CPython 3.11 specialises a function after its eighth call
_BATCH_INSTRUCTIONS = 1_000_000
_LONG_CALL_INSTRUCTIONS = 20_000_000  # beside which a cold start of the allocator does not show
_SLOW_SET_UP_SECONDS = 0.05  # simulating it would take longer than switching the simulation off and on
_SIMULATION_SLOWDOWN = 100


class Counter:
    def __init__(self) -> None:
        seed = os.environ.get("PYTHONHASHSEED", "")
        restart_under_callgrind({**heap.VARIABLES, "PYTHONHASHSEED": seed if seed.isdigit() else "0"})
        self._callgrind, self._heap = Callgrind(), heap.Heap()
        self._heap.shuffle(os.environ["BENCHGATE_HEAP"])
        self._has_slow_set_up = False
        sys.setswitchinterval(sys.getswitchinterval() * _SIMULATION_SLOWDOWN)

    def answerer(self, subject: Subject, calls: int = 0, **_: object) -> Callable[[int, int], dict[str, Any]]:
        return lambda most_calls, _: self._reply(subject, max(calls, _WARM_UP_CALLS), most_calls)

    def _reply(self, subject: Subject, warm_up_calls: int, most_calls: int) -> dict[str, Any]:
        children, collects = resource.getrusage(resource.RUSAGE_CHILDREN), gc.isenabled()
        try:
            if not subject.runs_once:
                self._warm_up(subject, warm_up_calls)
            # When the collector runs, and how much it visits, depends on all else in the process.
            gc.disable()
            gc.freeze()
            counts = self._counts(subject, most_calls)
        finally:
            self._callgrind.stop()
            gc.unfreeze()
            if collects:
                gc.enable()
        if resource.getrusage(resource.RUSAGE_CHILDREN) != children or _has_children():
            raise Unfit("it starts other processes, whose work is not counted")
        return {"instructions": counts, "is_spent": True}

    def _warm_up(self, subject: Subject, count: int) -> None:
        subject.call_once()
        while count > 0:
            start = time.perf_counter()
            with subject.set_up_for(count) as calls:
                self._has_slow_set_up = time.perf_counter() - start > _SLOW_SET_UP_SECONDS
                deque(_steps(calls), 0)
            count -= calls.number

    def _counts(self, subject: Subject, most_calls: int) -> list[float]:
        first = self._count(subject, 1)
        if subject.runs_once or first > _LONG_CALL_INSTRUCTIONS:
            return [first]
        # A power of two, so that both sides nearly always make the same calls.
        number = min(1 << int(_BATCH_INSTRUCTIONS / max(first, 1)).bit_length(), most_calls)
        # The interpreter's own caches may still be settling in the first batch, by up to 1%.
        return [self._count(subject, number, rehearses=True) for _ in range(3)][1:]

    def _count(self, subject: Subject, number: int, rehearses: bool = False) -> float:
        gc.collect()  # which also empties the interpreter's free lists
        self._heap.fill_holes()
        if rehearses:
            with subject.set_up_for(number) as calls:
                deque(_steps(calls), 0)
        with subject.set_up_for(number) as calls:
            self._callgrind.start()
            spent = self._callgrind.count(_steps(calls)) - self._callgrind.count(())
            if self._has_slow_set_up:
                self._callgrind.stop()
        return spent / calls.number


def _has_children() -> bool:
    """Returns whether a child process lives, such as a pool's worker."""
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _steps(calls: Calls) -> Iterator[object]:
    """Returns an iterator that makes the calls. A loop in Python would cost as much as a short function."""
    function = partial(calls.function, **calls.kwargs) if calls.kwargs else calls.function
    return starmap(function, repeat(tuple(calls.args), calls.number))
