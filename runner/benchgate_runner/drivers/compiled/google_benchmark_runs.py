"""Counts a benchmark of Google Benchmark: what its loop does while the timer runs.

Before 1.8 it cannot be given a number of iterations. But asked for a length that it never reaches, every version
runs 1, 10, 100 and so on, and the program is ended once a run is long enough.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from itertools import chain, islice

from benchgate_runner.drivers.compiled.counting import Count
from benchgate_runner.drivers.compiled.laps import Lap
from benchgate_runner.drivers.compiled.runs import ENOUGH_EFFORT, NO_LOOP, Run, long_enough
from benchgate_runner.drivers.compiled.simulator import CLOCK, Simulator
from benchgate_runner.drivers.compiled.tally import Tally
from benchgate_runner.drivers.driver import DriverError, Site, Symbol

_START, _FINISH, _PAUSE, _RESUME = (
    f"_ZN9benchmark5State{len(name)}{name}Ev"
    for name in ("StartKeepRunning", "FinishKeepRunning", "PauseTiming", "ResumeTiming")
)
_ENDLESS, _SHORTEST = "1e9", "1e-9"
_TOO_LONG_FOR_TEN = 0.2  # seconds of an iteration


class LoopCounter:
    """`command` takes the seconds of a run, its repetitions, and the words that go before the program.

    `last_run` returns the iterations that the program reported, and how many more passes of the loop came after.
    """

    def __init__(
        self,
        site: Site,
        name: str,
        command: Callable[[str, int, Sequence[str]], Sequence[str]],
        last_run: Callable[[], tuple[int, int]],
    ) -> None:
        if "/manual_time" in name:
            raise DriverError("it reports a time of its own, so its loop cannot be told from its set-up")
        self._simulator, self._command, self._last_run = Simulator(site), command, last_run
        self._threads = int(found[1]) if (found := re.search(r"/threads:(\d+)$", name)) else 1
        self._has_own_length = bool(re.search("/(iterations|min_time):", name))
        self._symbols: set[Symbol] = set()
        # The shortest run has an iteration for each thread, or a whole batch with `KeepRunningBatch`.
        self._fewest = self._threads
        if not self._has_own_length:
            with suppress(DriverError):  # the count itself says why
                site.run(command(_SHORTEST, 1, ()))
                self._fewest = max(last_run()[0], self._threads)

    def counts(self, seconds: float) -> Iterator[Count]:
        is_long = self._has_own_length or seconds > _TOO_LONG_FOR_TEN
        if not is_long:
            if tally := self._growing(seconds, ENOUGH_EFFORT):
                yield self._count(tally)
            # A first iteration may be long only because it fills a cache.
            elif is_long := (run := self._repeated()).effort >= ENOUGH_EFFORT:
                yield self._count(long_enough([run], seconds))
        while True:
            yield self._count(long_enough([self._repeated()], seconds) if is_long else self._growing(seconds))

    def _count(self, tally: Tally | None) -> Count:
        return Count.of(tally or Tally(), self._symbols)

    def _growing(self, seconds: float, most_effort: float = float("inf")) -> Tally | None:
        """Returns one iteration, or None if the very first takes too much for ten to follow."""
        with closing(self._simulator.laps(partial(self._command, _ENDLESS, 1), *CLOCK)) as laps:
            runs = (Run(self._fewest * 10**power, *each) for power, each in enumerate(self._loops(laps)))
            first = list(islice(runs, 1))
            return (
                None if first and first[0].effort >= most_effort else long_enough(chain(first, runs), seconds)
            )

    def _repeated(self) -> Run:
        """Returns the second of two runs, which are the shortest unless the benchmark sets its own length."""
        loops = list(self._loops(self._simulator.laps(partial(self._command, _SHORTEST, 2), *CLOCK)))
        if not loops:
            raise DriverError(NO_LOOP)
        iterations, later = self._last_run() if self._has_own_length else (self._fewest, 0)
        return Run(iterations, *loops[-1 - later])

    def _loops(self, laps: Iterable[Lap]) -> Iterator[tuple[list[Lap], list[Lap]]]:
        """Yields the timed laps and all laps of each pass of the loop. A lap ends where the clock is read."""
        timed: list[Lap] = []
        whole: list[Lap] = []
        looping, is_timing = 0, False
        for lap in islice(laps, 1, None):  # the first is the program's start, up to its report's date
            self._symbols |= lap.symbols
            called = lap.called
            if looping:
                whole.append(lap)
                timed += [lap] * is_timing
                looping -= called[_FINISH]
                if not looping:
                    yield timed, whole
                    timed, whole = [], []
            looping += called[_START]
            # One thread's pause says nothing of the others.
            is_paused = bool(called[_PAUSE]) and self._threads == 1
            is_timing = bool(called[_START] or called[_RESUME]) or (is_timing and not is_paused)
