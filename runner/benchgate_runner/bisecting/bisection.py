"""Runs a bisection: probes the commits that the statistical search asks for."""

import logging
import math
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchgate.client.git import Git
from benchgate.client.sources import Sources
from benchgate.client.upload import host_machine
from benchgate.errors import InvalidInput
from benchgate.model.identity import hash64
from benchgate.model.units import is_timed
from benchgate.report.words import amount, count_of, short_commit
from benchgate.stats.bisection import Outcome, Search
from benchgate.stats.causes import worse_by
from benchgate.stats.defaults import COUNTED_FLOOR, RESIDENT_FLOOR, TIMING_FLOOR
from benchgate.stats.sequential import BUILD_NOISE
from benchgate.v1.records_pb2 import Cause, Commit
from benchgate.v1.verdict_pb2 import Row
from benchgate_runner.bisecting.counted import ByCount
from benchgate_runner.bisecting.probes import (
    MOST_SERIES,
    Builds,
    Probe,
    ProbeLog,
    Prober,
    Reading,
    SeriesKey,
    Wanted,
    WholeRuns,
)
from benchgate_runner.bisecting.reference import InTurns, iteration_seconds
from benchgate_runner.counts import MOST_COUNTING_SECONDS
from benchgate_runner.drivers.callgrind import has_callgrind
from benchgate_runner.drivers.driver import DriverError
from benchgate_runner.explaining import Explainer, Subject
from benchgate_runner.harness import Harness
from benchgate_runner.turns.layout import LARGEST_MOVE

logger = logging.getLogger(__name__)

_FAILURES_TO_SKIP = 2  # in a row; one may be a fluke


def _prober(builds: Builds, wanted: Wanted, good: str, bad: str, may_pair: bool) -> Prober:
    """Returns turns with the good commit if both ends can take them. Whole runs say best why an end fails."""
    if may_pair and builds.tree(bad).has_driver():
        try:
            return InTurns(builds, wanted, good, bad)
        except DriverError as error:
            logger.info(f"Going on with whole runs: {error}.")
    return WholeRuns(builds, wanted)


def _probe_log(data: Path, ends: Sequence[str], harness: Harness, wanted: Wanted, prober: Prober) -> ProbeLog:
    """Returns the log of this search on this machine, from which it resumes. Turns and whole runs do not mix."""
    if not data.exists():
        data.mkdir(parents=True, exist_ok=True)
        (data / ".gitignore").write_text("*\n")
    how = (replace(harness, watchdog=None), wanted, type(prober).__name__)
    where = (os.uname().nodename, host_machine(), Path.cwd())
    return ProbeLog(data / "bisections" / f"{hash64(*ends, repr((how, where))):016x}.jsonl")


class Bisection:
    """A search for each series that matches, until one differs between the ends and is followed alone."""

    def __init__(self, line: Sequence[Commit], most_runs: int) -> None:
        if len(line) < 2:
            raise InvalidInput("--good and --bad are the same commit")
        self.line = line
        self.run_counts: dict[int, int] = defaultdict(int)
        self.failures: dict[int, list[str]] = defaultdict(list)  # since the position's last good run
        self.causes: Sequence[Cause] | None = None  # at the culprit, if it was profiled
        self.layout_step = ""  # a commit at which the time grows only by the layout of the code
        self._most_runs = most_runs
        self._positions = {commit.id: position for position, commit in enumerate(line)}
        self._searches: dict[SeriesKey, tuple[Reading, Search]] = {}

    @property
    def series(self) -> Reading:
        return self._leader()[0]

    @property
    def search(self) -> Search:
        return self._leader()[1]

    def run(
        self, builds: Builds, wanted: Wanted, data: Path, *, may_pair: bool = True, restart: bool = False
    ) -> None:
        """Searches to the end. The probes are kept in the folder `data`."""
        ends = self.line[0].id, self.line[-1].id
        prober = _prober(builds, wanted, *ends, may_pair)
        log = _probe_log(data, ends, builds.harness, wanted, prober)
        if restart:
            log.forget()
        try:
            for probe in log.read():
                self._take(probe)
            if resumed := sum(self.run_counts.values()):
                logger.info(f"Resuming after {count_of(resumed, 'stored run')} (--restart forgets them).")
            while (position := self._next()) is not None:
                log.append(probe := prober.probe(self.line[position].id, self._searches.keys()))
                self._take(probe)
                logger.info(self._progress(position))
        except _EndFails:
            log.forget()
            raise
        if self.search.conclusion().outcome == Outcome.NOT_REPRODUCED and not self.search.is_out_of_runs:
            log.forget()  # so that asking again, on a quieter machine, measures again

    def past_layout(self, builds: Builds) -> "Bisection":
        """Returns a search by instructions if the step is only layout and more work explains the rest, or else this."""
        end, series, last = self.search.conclusion(), self.series, len(self.line) - 1
        if end.outcome != Outcome.FOUND or not (series.reference and series.unit == "s" and has_callgrind()):
            return self
        first, before, after, final = map(self.search.runs.level, (0, end.last_good, end.first_bad, last))
        counter, step = ByCount(builds, series.name, after), math.log(after / before)
        good, bad = self.line[end.last_good].id, self.line[end.first_bad].id
        if not (0 < step <= LARGEST_MOVE and counter.is_layout(good, bad, step)):
            return self
        self.layout_step = bad
        old, new = (counter.instructions(self.line[each].id) for each in (0, last))
        if math.log(final / first) - step < TIMING_FLOOR / 2 or not 0 < old * (1 + COUNTED_FLOOR) < new:
            return self
        logger.info(f"{short_commit(bad)} only moves the code, so the search goes on by instructions.")
        counted = Bisection(self.line, self._most_runs)
        counted.layout_step = bad
        while (position := counted._next()) is not None:
            counted._take(counter.probe(self.line[position].id, ()))
        return counted

    def explain(self, builds: Builds) -> None:
        """Profiles the culprit and the commit before it, if the benchmark is worse there and has a profiler."""
        end, series = self.search.conclusion(), self.series
        good, bad = self.line[end.last_good].id, self.line[end.first_bad].id
        before, after = (self.search.runs.level(each) for each in (end.last_good, end.first_bad))
        ratio = worse_by(Row(baseline=before, value=after, lower_is_better=series.lower_is_better))
        if (
            end.outcome != Outcome.FOUND
            or ratio <= 1
            or bad == self.layout_step
            or not builds.tree(bad).has_driver()
        ):
            return
        try:
            base, head = (
                Subject(builds.driver(each), series.name, Sources(Git(builds.tree(each).root), good))
                for each in (good, bad)
            )
            if not head.driver.profilers:
                return
            logger.info(f"Profiling {series.name} at {short_commit(bad)} and before it.")
            seconds = (
                after if series.unit == "s" else iteration_seconds(head.driver, [series.name])[series.name]
            )
            # No count is at hand, as it is after a run's turns, and a profile of work must first take one.
            explainer = Explainer(base, head, seconds, builds.clock, MOST_COUNTING_SECONDS)
            found = explainer.explain([(series.metric, series.unit, ratio)])
        except InvalidInput as error:
            logger.info(f"Going on without profiles: {error}.")
        else:
            self.causes = found[-1].causes if found else None

    def _leader(self) -> tuple[Reading, Search]:
        def promise(entry: tuple[Reading, Search]) -> tuple[bool, bool, bool, float]:
            series, search = entry
            is_open = search.next_probe() is not None
            return search.ends_differ, _got_worse(series, search), is_open, search.odds_of_step()

        return max(self._searches.values(), key=promise)

    def _next(self) -> int | None:
        # The bad end goes first: it is the one that surely has the benchmark.
        return self.search.next_probe() if self._searches else len(self.line) - 1

    def _take(self, probe: Probe) -> None:
        position = self._positions[probe.commit]
        self.run_counts[position] += 1
        readings = {(each.name, each.metric): each for each in probe.readings}
        if len(readings) > MOST_SERIES and not self._searches:
            raise _EndFails(f"{len(readings):,} series match; narrow --benchmark, or give --metric")
        self._searches = self._searches or {
            key: (reading, self._new_search(reading, len(readings))) for key, reading in readings.items()
        }
        if not (present := readings.keys() & self._searches.keys()):
            self._fail(position, probe)
            return
        self.failures.pop(position, None)
        self._searches = {key: entry for key, entry in self._searches.items() if key in present}
        for key, (first, search) in self._searches.items():
            search.add(position, readings[key].value_on_scale_of(first))
        worth_it = {key: entry for key, entry in self._searches.items() if not _is_a_few_pages(*entry)}
        self._searches = worth_it or self._searches
        if self.search.ends_differ:
            self._searches = {(self.series.name, self.series.metric): self._leader()}

    def _new_search(self, series: Reading, rivals: int) -> Search:
        # Turns are precise enough to tell two builds of the same code apart.
        build_noise = BUILD_NOISE if series.reference and is_timed(series.unit) else 0.0
        return Search(len(self.line) - 1, rivals, self._most_runs, build_noise)

    def _fail(self, position: int, probe: Probe) -> None:
        self.failures[position].append(failure := probe.failure or "it lacks the benchmark")
        if not probe.is_final and len(self.failures[position]) < _FAILURES_TO_SKIP:
            return
        if position in (0, len(self.line) - 1) and not (self._searches and self.search.ends_differ):
            end = "good" if position == 0 else "bad"
            raise _EndFails(f"cannot measure the {end} commit, {short_commit(probe.commit)}: {failure}")
        for _, search in self._searches.values():
            search.skipped.add(position)

    def _progress(self, position: int) -> str:
        start = f"Run {sum(self.run_counts.values())}: {short_commit(self.line[position].id)}"
        if self.failures.get(position):
            return f"{start} failed: {self.failures[position][-1]}"
        search = self.search
        value = amount(search.runs.values[position][-1], self.series.unit)
        if not search.ends_differ:
            return f"{start} {value}; comparing the ends"
        low, high = search.bracket()
        return f"{start} {value}, {search.side_of(position)}; {count_of(high - low, 'commit')} left"


class _EndFails(InvalidInput):
    """The good or the bad commit cannot be measured, so the search's runs are not worth keeping."""


def _got_worse(series: Reading, search: Search) -> bool:
    return search.ends_differ and (search.runs.difference(0, search.last) > 0) == series.lower_is_better


def _is_a_few_pages(series: Reading, search: Search) -> bool:
    """Whether it is memory that hardly moved. That repeats so well that it would be chosen before a slower time."""
    if series.metric != "peak_bytes" or not search.ends_differ:
        return False
    return abs(search.runs.level(search.last) - search.runs.level(0)) < RESIDENT_FLOOR
