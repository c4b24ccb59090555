"""Probes a commit in short turns with the good commit, which is the reference.

A probe's value is its ratio to the reference, times the reference's level, so a slow spell of the machine cancels.
The reference is probed against itself too, which shows the search the noise.
"""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from statistics import median

from benchgate.errors import BenchgateError, InvalidInput
from benchgate.model.patterns import matches_any, select
from benchgate.model.units import is_timed
from benchgate.report.words import count_of, short_commit
from benchgate.stats.defaults import TIMING_FLOOR
from benchgate_runner.bisecting.probes import MOST_SERIES, Builds, Probe, Reading, SeriesKey, Wanted
from benchgate_runner.drivers.driver import Driver, DriverError
from benchgate_runner.turns.rounds import BASE, HEAD, Rounds, SideFailed, time_iteration
from benchgate_runner.turns.schedule import Case, fresh_sessions, take_rounds

logger = logging.getLogger(__name__)

# A probe takes more rounds while they cost less than this share of a build, which a wrong turn would waste.
_SHARE_OF_A_BUILD, _MOST_ROUNDS = 0.25, 9
_ROUNDS_IF_ODD = 3  # their median leaves out one that a burst struck
_TRIES = 2  # one failure of the reference may be a fluke


class InTurns:
    """Probes commits against the reference. Making one raises `DriverError` if the ends cannot take turns."""

    def __init__(self, builds: Builds, wanted: Wanted, good: str, bad: str) -> None:
        self._builds, self._good = builds, good
        self._round_seconds = math.inf  # the least seen
        self._rounds: dict[tuple[str, str], Rounds] = {}  # by commit and name
        self._counted: dict[str, list[list[Reading]]] = defaultdict(list)  # each probe's counts, by commit
        names = _matching(head := builds.driver(bad), wanted)
        self._reference = reference = builds.driver(good)
        logger.info(f"Measuring {count_of(len(names), 'benchmark')} in turns with {short_commit(good)}.")
        before, after = iteration_seconds(reference, names), iteration_seconds(head, names)
        self._seconds = {name: max(before[name], after[name]) for name in before if name in after}
        # The ends have the whole change, so they show which length of batch sees it.
        cases = [Case(self._new_rounds(name), {}, is_urgent=True) for name in self._seconds]
        take_rounds(reference, head, cases, len(cases), builds.clock)
        self._at_ends = {each.rounds.names[HEAD]: each.rounds for each in cases if not each.failure}
        self._levels = {
            (name, each.metric): each
            for name, rounds in self._at_ends.items()
            for each in rounds.results(BASE)
            if wanted.metric in ("", each.metric)
        }
        if not self._levels:
            raise DriverError(f"turns of the two ends give no {wanted.metric or 'value'}")

    def probe(self, commit: str, series: Collection[SeriesKey]) -> Probe:
        try:
            driver = self._builds.driver(commit)
        except DriverError as error:
            return Probe(commit, [], str(error), is_final=True)
        keys = [key for key in self._levels if key in series] or list(self._levels)
        for _ in range(_TRIES):
            try:
                readings = self._timings(commit, driver, keys) + self._counts(commit, driver, keys)
                break
            except SideFailed as error:
                if error.side == HEAD:
                    return Probe(commit, [], str(error))
                failure = error
        else:
            raise BenchgateError(f"the good commit, {short_commit(self._good)}, now fails: {failure}")
        for each in (self._good, commit):
            self._builds.tree(each).hook.require_no_strays()
        return Probe(commit, readings)

    def _timings(self, commit: str, driver: Driver, keys: Sequence[SeriesKey]) -> list[Reading]:
        timed = [key for key in keys if is_timed(self._levels[key].unit)]
        rounds = {
            name: self._rounds.setdefault((commit, name), self._at_ends[name].afresh(name))
            for name, _ in timed
        }
        taken, fewest = 0, 1
        while rounds and (taken < fewest or taken < self._rounds_of_a_probe()):
            start = time.monotonic()
            self._take_round(driver, list(rounds.values()))
            self._round_seconds, taken = min(self._round_seconds, time.monotonic() - start), taken + 1
            if any(self._is_odd(key, rounds[key[0]]) for key in timed):
                fewest = _ROUNDS_IF_ODD
        return [each for key in timed for each in self._ratio(key, rounds[key[0]], taken)]

    def _is_odd(self, key: SeriesKey, rounds: Rounds) -> bool:
        """Whether the last round lies well outside what the two ends span."""
        at_ends = self._at_ends[key[0]]
        ends = [
            end for each in self._ratio(key, at_ends, at_ends.count) for end in (each.reference, each.value)
        ]
        low, high = min(ends, default=0) / (1 + TIMING_FLOOR), max(ends, default=0) * (1 + TIMING_FLOOR)
        return any(not low <= each.value <= high for each in self._ratio(key, rounds, 1))

    def _counts(self, commit: str, driver: Driver, keys: Sequence[SeriesKey]) -> list[Reading]:
        """Counts come from a long batch, which the first of any new rounds has. Those that repeat exactly are kept."""
        counted = [key for key in keys if not is_timed(self._levels[key].unit)]
        earlier = self._counted[commit]
        if len(earlier) > 1 and earlier[-1] == earlier[-2]:
            return [each for each in earlier[-1] if (each.name, each.metric) in counted]
        if rounds := {name: self._new_rounds(name) for name, _ in counted}:
            self._take_round(driver, list(rounds.values()))
        earlier.append([each for key in counted for each in self._ratio(key, rounds[key[0]], 1)])
        return earlier[-1]

    def _ratio(self, key: SeriesKey, rounds: Rounds, taken: int) -> list[Reading]:
        """Returns the median of the last rounds, or nothing if the commit lacks the metric."""
        usual = self._levels[key]
        sides = [
            each.samples[-taken:]
            for side in (BASE, HEAD)
            for each in rounds.results(side)
            if (each.metric, each.unit) == (usual.metric, usual.unit)
        ]
        if len(sides) < 2:
            return []
        if (level := median(usual.samples)) <= 0 or min(sides[BASE]) <= 0:
            return [Reading.of(usual, median(sides[HEAD]))]
        return [
            Reading.of(usual, median(level * own / base for base, own in zip(*sides, strict=True)), level)
        ]

    def _rounds_of_a_probe(self) -> int:
        return min(_MOST_ROUNDS, round(_SHARE_OF_A_BUILD * self._builds.quickest_build / self._round_seconds))

    def _take_round(self, driver: Driver, benchmarks: Sequence[Rounds]) -> None:
        with fresh_sessions(self._reference, driver, benchmarks) as sessions:
            for each in benchmarks:
                each.take(sessions)

    def _new_rounds(self, name: str) -> Rounds:
        return Rounds((name, name), self._seconds[name], TIMING_FLOOR, self._reference.is_resident)


def _matching(driver: Driver, wanted: Wanted) -> list[str]:
    """Returns the wanted benchmarks, in the suite's order."""
    listed = driver.names()
    if not (names := select(wanted.pattern, listed)):
        raise DriverError(f"the harness lists no benchmark that matches {wanted.pattern!r}")
    if len(names) > MOST_SERIES:
        raise InvalidInput(f"{len(names):,} benchmarks match; narrow --benchmark")
    if any(matches_any(driver.site.reading.distribution, name) for name in names):
        raise DriverError("a turn has too few samples for --distribution")
    return [name for name in listed if name in names]


def iteration_seconds(driver: Driver, names: Sequence[str]) -> dict[str, float]:
    """Returns how long an iteration takes, for the benchmarks that run. Raises `DriverError` if none does."""
    seconds, left = {}, list(names)
    while left:
        try:
            with driver.session(list(left), seed=1) as session:
                while left:
                    session.enter(left[0])
                    seconds[left[0]] = time_iteration(session, left[0]) or 1.0
                    left.pop(0)
        except DriverError as error:  # it may have left the session broken
            failed, *left = left
            if not (left or seconds):
                raise DriverError(f"{failed}: {error}") from error
    return seconds
