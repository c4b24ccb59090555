"""Counts instructions with the processor's own counters, through Linux's `perf_event_open`.

An iteration is the difference between two turns, so it includes what a benchmark does while its timer is stopped.
"""

import ctypes
import os
import platform
import struct
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from io import FileIO

from benchgate_runner.drivers.command import CommandDriver
from benchgate_runner.drivers.compiled.counting import SEPARATE_COUNTS
from benchgate_runner.drivers.compiled.whole_command import steady_variables
from benchgate_runner.drivers.driver import Counted, Driver, DriverError, Site, Work
from benchgate_runner.drivers.timed import TimedDriver

Event = tuple[int, int]  # `type` and `config` of <linux/perf_event.h>
Meter = Callable[[Callable[[], object]], int]  # returns the events of the programs that run during a call

INSTRUCTIONS: Event = 0, 1

_SYSTEM_CALLS = {"x86_64": 298, "aarch64": 241}
_ATTRIBUTES, _READING = struct.Struct("IIQQQQQIIQ"), struct.Struct("QQQ")
_WITH_TIMES = 0b11  # for which it was enabled, and for which it had a counter
_DISABLED, _INHERIT, _USER_CODE, _ENABLE_ON_EXEC = 1, 1 << 1, 0b11 << 5, 1 << 12
_FOR_PROGRAMS = _DISABLED | _INHERIT | _USER_CODE | _ENABLE_ON_EXEC  # those that this thread starts
_CLOSE_ON_EXEC = 8
_FEWEST = 2  # a harness may treat a lone iteration in a way of its own
_ENOUGH_EVENTS, _ENOUGH_SECONDS, _MOST = 200_000_000, 0.05, 10**9


def is_available(event: Event = INSTRUCTIONS) -> bool:
    """Returns whether the kernel counts the event. A virtual machine may open a counter that never moves."""
    try:
        with _meter(event) as events_of:
            return events_of(partial(subprocess.run, ["/bin/sh", "-c", ":"])) > 0
    except DriverError:
        return False


def count_by_hardware(
    driver: Driver, wanted: Mapping[str, float], event: Event = INSTRUCTIONS
) -> Iterator[Counted]:
    """Does what `driver.count` does, without Valgrind. It needs `prepare`."""
    if isinstance(driver, CommandDriver):
        work = _whole(driver.site, lambda: driver.suite().command, event)
        yield driver.names()[0], work
        return
    for name, seconds in wanted.items():
        try:
            if isinstance(driver, TimedDriver):
                yield name, _whole(driver.site, partial(driver.set_up, name), event)
            else:
                yield name, _work(driver, name, seconds, event)
        except DriverError as error:
            yield name, error


def _whole(site: Site, set_up: Callable[[], Sequence[str]], event: Event) -> Work:
    """Counts all that a command does. `set_up` makes ready for a run, and returns the command."""
    with _meter(event) as events_of:
        runs = (partial(site.run, set_up(), None, **steady_variables(site)) for _ in range(SEPARATE_COUNTS))
        return Work([events_of(run) for run in runs])


def _work(driver: Driver, name: str, seconds: float, event: Event) -> Work:
    if not driver.has_exact_turns(name):
        raise DriverError("its harness chooses the number of iterations; install valgrind to count it")
    counts: list[float] = []
    added = 1
    for _ in range(SEPARATE_COUNTS):
        with _meter(event) as events_of, driver.session([name], seed=1) as session:
            session.enter(name)
            session.turn(name, _FEWEST, 1)  # a warm-up
            few = events_of(partial(session.turn, name, _FEWEST, 1))
            while True:
                more = events_of(partial(session.turn, name, _FEWEST + added, 1)) - few
                if counts or more >= _ENOUGH_EVENTS or added * seconds >= _ENOUGH_SECONDS or added >= _MOST:
                    break
                added *= 10
            counts.append(more / added)
    if min(counts) <= 0:
        raise DriverError("it does no more work for more iterations")
    return Work(counts)


@contextmanager
def _meter(event: Event) -> Iterator[Meter]:
    # If a child inherits every counter, the kernel may swap the child's for the thread's own, which then ends with it.
    with _opened(event, _DISABLED | _USER_CODE), _opened(event, _FOR_PROGRAMS) as counter:

        def read() -> int:
            count, enabled, running = _READING.unpack(counter.read(_READING.size))
            if running < enabled:
                raise DriverError("the counter was in other use for part of the time; install valgrind")
            return int(count)

        def events_of(action: Callable[[], object]) -> int:
            before = read()
            action()
            return read() - before

        yield events_of


def _opened(event: Event, flags: int) -> FileIO:
    if sys.platform != "linux" or platform.machine() not in _SYSTEM_CALLS:
        raise DriverError("hardware counters need Linux on x86-64 or Arm; install valgrind")
    attributes = _ATTRIBUTES.pack(event[0], _ATTRIBUTES.size, event[1], 0, 0, _WITH_TIMES, flags, 0, 0, 0)
    number, *others = map(ctypes.c_long, (_SYSTEM_CALLS[platform.machine()], 0, -1, -1, _CLOSE_ON_EXEC))
    counter = ctypes.CDLL(None, use_errno=True).syscall(
        number, ctypes.create_string_buffer(attributes), *others
    )
    if counter < 0:
        raise DriverError(
            f"the kernel has no counter for it ({os.strerror(ctypes.get_errno())}); install valgrind"
        )
    return FileIO(counter)
