"""Counts a compiled benchmark at a search's commits, since no layout moves its instructions."""

from collections.abc import Collection
from contextlib import suppress
from functools import cache
from statistics import median

from benchgate.formats.results import COUNT, measured
from benchgate.model.units import INSTRUCTIONS
from benchgate_runner.bisecting.probes import Builds, Probe, Reading, SeriesKey
from benchgate_runner.counts import MOST_COUNTING_SECONDS, Counts, take_counts
from benchgate_runner.drivers.driver import DriverError, Work
from benchgate_runner.turns.layout import is_layout


class ByCount:
    def __init__(self, builds: Builds, name: str, seconds: float) -> None:
        self._builds, self._name, self._seconds = builds, name, seconds
        self._count = cache(self._counted)

    def is_layout(self, good: str, bad: str, move: float) -> bool:
        with suppress(DriverError):
            driver = self._builds.driver(bad)
            if driver.is_compiled and (before := self._count(good)) and (after := self._count(bad)):
                return is_layout(driver, before, after, self._seconds, move)
        return False

    def instructions(self, commit: str) -> float:
        """Returns 0 if the commit has no count."""
        return median(work.instructions) if (work := self._count(commit)) else 0

    def probe(self, commit: str, series: Collection[SeriesKey]) -> Probe:
        if not (count := self.instructions(commit)):
            return Probe(commit, [], "it cannot be counted", is_final=True)
        return Probe(commit, [Reading.of(measured(self._name, INSTRUCTIONS, COUNT, samples=[count]), count)])

    def _counted(self, commit: str) -> Work | None:
        counts = Counts({self._name: self._seconds})
        with suppress(DriverError):
            take_counts(self._builds.clock, MOST_COUNTING_SECONDS, (self._builds.driver(commit), counts))
        return counts.work.get(self._name)
