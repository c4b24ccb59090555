"""Profiles batches of a benchmark's calls. `python_profiles.py` describes the reply."""

from __future__ import annotations

import cProfile
import gc
import math
import re
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from itertools import repeat
from types import CodeType, FrameType
from typing import Any

from .call_tree import CallTree
from .timing import Calls, Subject, Unfit

_BATCH_SECONDS = 0.01  # so that many escape other processes
_MOST_TRACING_SECONDS = 3.0
# As cProfile writes `list.append` and `time.sleep`.
_METHOD, _BUILT_IN = (
    re.compile(r"<method '(.+)' of '(.+)' objects>"),
    re.compile(r"<(?:built-in method )?(.+)>"),
)


class Profiler:
    def __init__(self, cost: str) -> None:
        self._cost, self._tree, self._threads_started = cost, CallTree(), 0
        # A running thread cannot be given a hook, and a pool's threads start before the first batch.
        if cost == "work":
            threading.settrace(self._trace_thread)
        elif cost == "time":
            threading.setprofile(self._time_thread)

    def answerer(self, subject: Subject, **warm_up: Any) -> Callable[[int, int], dict[str, Any]]:
        started = self._threads_started
        subject.warm_up(**warm_up)
        # cProfile is the quicker, but sees one thread, or from Python 3.12 mixes all of them up.
        is_threaded = self._threads_started > started or threading.active_count() > 1
        profile = self._graph if self._cost == "time" and not is_threaded else self._stacks
        return lambda *_: {**profile(subject), "is_spent": subject.runs_once}

    def _graph(self, subject: Subject) -> dict[str, Any]:
        profile = cProfile.Profile()
        iterations = _batch(subject, lambda calls: profile.runcall(_call, calls))
        return {"calls": iterations, "profile": call_graph(profile)}

    def _stacks(self, subject: Subject) -> dict[str, Any]:
        deque(self._tree.take(), 0)
        record = {"time": self._time, "work": self._trace, "allocated_bytes": self._weigh}[self._cost]
        iterations, functions = _batch(subject, record), _Functions()
        stacks = [
            ([*map(functions.add, stack[:-1]), functions.add(stack[-1], calls)], cost)
            for stack, cost, calls in self._tree.take()
        ]
        return {"calls": iterations, "profile": {"functions": functions.rows, "stacks": stacks}}

    def _time(self, calls: Calls) -> None:
        """Charges this thread with the time that passed, less that which other threads are charged with."""

        def unexplained() -> float:
            return time.perf_counter() - time.process_time() + time.thread_time()

        self._charge(calls, unexplained)

    def _charge(self, calls: Calls, clock: Callable[[], float]) -> None:
        sys.setprofile(self._tree.clocked(clock))
        try:
            _call(calls)
        finally:
            sys.setprofile(None)

    def _weigh(self, calls: Calls) -> None:
        """Charges each function with how far memory rose while it ran, between one call or return and the next."""
        import tracemalloc

        risen = level = 0

        def allocated() -> int:
            nonlocal risen, level
            now, peak = tracemalloc.get_traced_memory()
            risen, level = risen + peak - level, now
            tracemalloc.reset_peak()
            return risen

        tracemalloc.start()
        try:
            self._charge(calls, allocated)
        finally:
            tracemalloc.stop()

    def _trace(self, calls: Calls) -> None:
        collects, deadline = gc.isenabled(), time.perf_counter() + _MOST_TRACING_SECONDS
        gc.disable()  # it would run the finalizers of unrelated objects
        self._tree.deadline = deadline
        sys.settrace(self._tree.counting())
        try:
            _call(calls)
        finally:
            sys.settrace(None)
            self._tree.deadline = math.inf
            if collects:
                gc.enable()
        if time.perf_counter() > deadline:
            raise Unfit(f"tracing one call takes more than {_MOST_TRACING_SECONDS:g} s")

    def _time_thread(self, frame: FrameType, event: str, function: object) -> None:
        self._threads_started += 1
        sys.setprofile(hook := self._tree.clocked(time.thread_time))  # an idle worker costs nothing
        hook(frame, event, function)

    def _trace_thread(self, frame: FrameType, event: str, value: object) -> Any:
        sys.settrace(hook := self._tree.counting())
        return hook(frame, event, value)


def call_graph(profile: cProfile.Profile) -> dict[str, Any]:
    functions = _Functions()
    entries = [each for each in profile.getstats() if "_lsprof.Profiler" not in str(each.code)]
    own = [(functions.add(each.code, each.callcount), each.inlinetime) for each in entries]
    edges = [
        (functions.add(each.code), functions.add(call.code), call.totaltime)
        for each in entries
        for call in each.calls or ()
    ]
    return {"functions": functions.rows, "own": own, "edges": edges}


class _Functions:
    """The table of a reply's functions."""

    def __init__(self) -> None:
        self.rows: list[list[Any]] = []
        self._places: dict[object, int] = {}

    def add(self, function: CodeType | str, calls: int = 0) -> int:
        """Returns the function's place, and adds to its calls."""
        place = self._places.setdefault(
            function if isinstance(function, str) else id(function), len(self.rows)
        )
        if place == len(self.rows):
            self.rows.append([*_described(function), 0])
        self.rows[place][-1] += calls
        return place


def _described(function: CodeType | str) -> tuple[str, str, int]:
    if isinstance(function, str):
        return (
            re.sub(r"^builtins\.", "", _BUILT_IN.sub(r"\1", _METHOD.sub(r"\2.\1", function))),
            "<built-in>",
            0,
        )
    return getattr(function, "co_qualname", function.co_name), function.co_filename, function.co_firstlineno


def _batch(subject: Subject, record: Callable[[Calls], object]) -> int:
    """Records calls for the length of a batch, and returns how many."""
    done, number, start = 0, 1, time.perf_counter()
    while number > 0:
        with subject.set_up_for(number) as calls:
            record(calls)
        done += calls.number
        fitting = int(done * _BATCH_SECONDS / (time.perf_counter() - start))
        number = 0 if subject.runs_once else fitting - done
    return done


def _call(calls: Calls) -> None:
    function, args, kwargs, number = calls
    for _ in repeat(None, number):
        function(*args, **kwargs)
