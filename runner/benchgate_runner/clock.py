"""The time that measuring may take. Drivers call `Clock.watch` while their commands run, and so are ended."""

import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar

from benchgate_runner.drivers.driver import DriverError

_PATIENCE_SUITES, _LEAST_PATIENCE = 0.8, 30
_LIMIT_SUITES, _LEAST_LIMIT = 10, 180
_TURN_SUITES, _LEAST_TURN = 3, 10

_Answer = TypeVar("_Answer")


class TimeIsUp(Exception):
    pass


@dataclass(slots=True)
class Clock:
    """The time budget. It runs only while rounds do, so builds are free."""

    patience: float = math.inf  # after these seconds, only benchmarks that may be slower go on
    limit: float = math.inf
    suite_seconds: float = math.inf
    spent: float = 0.0
    _since: float | None = None
    _turn_ends: float = math.inf
    _block_ends: float = math.inf

    @classmethod
    def for_suite(cls, suite_seconds: float, budget: float | None) -> "Clock":
        """Returns the user's budget, or else one that about doubles the job unless something is slower."""
        if budget is not None:
            return cls(budget, budget, suite_seconds)
        patience = max(_LEAST_PATIENCE, _PATIENCE_SUITES * suite_seconds)
        return cls(patience, max(_LEAST_LIMIT, _LIMIT_SUITES * suite_seconds), suite_seconds)

    def start(self) -> None:
        self._since = time.monotonic()

    def stop(self) -> None:
        self.spent, self._since = self.seconds, None

    @property
    def seconds(self) -> float:
        return self.spent + (0 if self._since is None else time.monotonic() - self._since)

    @property
    def longest_turn(self) -> float:
        """Beyond this, a benchmark hangs."""
        return _LEAST_TURN + _TURN_SUITES * self.suite_seconds

    def start_turn(self) -> None:
        self._turn_ends = self.seconds + self.longest_turn

    def end_turns(self) -> None:
        self._turn_ends = math.inf

    def watch(self) -> None:
        """Ends the command that is running when the time is up."""
        if (self._since is not None and self.seconds > self.limit) or time.monotonic() > self._block_ends:
            raise TimeIsUp
        if self.seconds > self._turn_ends:
            raise DriverError(f"a turn took over {self.longest_turn:.0f} s")

    @contextmanager
    def reserving(self, share: float) -> Iterator[None]:
        """Keeps this share of the budget for what follows the block."""
        whole, self.limit = self.limit, self.limit * (1 - share)
        try:
            yield
        finally:
            self.limit = whole

    @contextmanager
    def paused(self) -> Iterator[None]:
        was_running = self._since is not None
        self.stop()
        try:
            yield
        finally:
            if was_running:
                self.start()

    @contextmanager
    def within(self, seconds: float) -> Iterator[None]:
        """Leaves the block, without an error, when it has taken this long."""
        outer, self._block_ends = self._block_ends, min(self._block_ends, time.monotonic() + seconds)
        try:
            with suppress(TimeIsUp):
                yield
        finally:
            self._block_ends = outer

    def at_once(self, first: Callable[[], _Answer], second: Callable[[], _Answer]) -> tuple[_Answer, _Answer]:
        """Does two things whose results do not depend on the machine's load. An interrupt ends both."""
        outer = self._block_ends
        try:
            with ThreadPoolExecutor(1) as pool:
                other = pool.submit(first)
                try:
                    own = second()
                    return other.result(), own
                finally:
                    self._block_ends = -math.inf
        finally:
            self._block_ends = outer
