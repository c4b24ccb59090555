"""Runs a bisection: probes the commits that the statistical search asks for."""

import logging
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from benchgate.client.upload import host_machine
from benchgate.errors import InvalidInput
from benchgate.model.identity import hash64
from benchgate.report.words import amount, count_of, short_commit
from benchgate.stats.bisection import Outcome, Search
from benchgate.v1.records_pb2 import Commit
from benchgate_runner.bisecting.probes import Probe, ProbeLog, Prober, Reading, Wanted
from benchgate_runner.harness import Harness

logger = logging.getLogger(__name__)

_MOST_SERIES = 200  # each costs a few milliseconds a run until one is chosen
_FAILURES_TO_SKIP = 2  # in a row; one may be a fluke


def probe_log(data: Path, line: Sequence[Commit], harness: Harness, wanted: Wanted) -> ProbeLog:
    """Returns the log of this search on this machine, from which it resumes."""
    if not data.exists():
        data.mkdir(parents=True, exist_ok=True)
        (data / ".gitignore").write_text("*\n")
    how = (
        harness.command,
        harness.build_command,
        harness.output_paths,
        harness.carried_paths,
        harness.best_of,
    )
    where = (os.uname().nodename, host_machine(), Path.cwd())
    key = hash64(line[0].id, line[-1].id, repr((how, harness.reading, wanted, where)))
    return ProbeLog(data / "bisections" / f"{key:016x}.jsonl")


class Bisection:
    """A search for each series that matches, until one differs between the ends and is followed alone."""

    def __init__(self, line: Sequence[Commit], most_runs: int) -> None:
        if len(line) < 2:
            raise InvalidInput("--good and --bad are the same commit")
        self.line = line
        self.run_counts: dict[int, int] = defaultdict(int)
        self.failures: dict[int, list[str]] = defaultdict(list)  # since the position's last good run
        self._most_runs = most_runs
        self._positions = {commit.id: position for position, commit in enumerate(line)}
        self._searches: dict[tuple[str, str], tuple[Reading, Search]] = {}

    @property
    def series(self) -> Reading:
        return self._leader()[0]

    @property
    def search(self) -> Search:
        return self._leader()[1]

    def run(self, prober: Prober, log: ProbeLog) -> None:
        try:
            for probe in log.read():
                self._take(probe)
            if resumed := sum(self.run_counts.values()):
                logger.info(f"Resuming after {count_of(resumed, 'stored run')} (--restart forgets them).")
            while (position := self._next()) is not None:
                log.append(probe := prober.probe(self.line[position].id))
                self._take(probe)
                logger.info(self._progress(position))
        except _EndFails:
            log.forget()
            raise
        if self.search.conclusion().outcome == Outcome.NOT_REPRODUCED:
            log.forget()  # so that asking again, on a quieter machine, measures again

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
        if len(readings) > _MOST_SERIES and not self._searches:
            raise _EndFails(f"{len(readings):,} series match; narrow --benchmark, or give --metric")
        last = len(self.line) - 1
        self._searches = self._searches or {
            key: (reading, Search(last, len(readings), self._most_runs)) for key, reading in readings.items()
        }
        if not (present := readings.keys() & self._searches.keys()):
            self._fail(position, probe)
            return
        self.failures.pop(position, None)
        self._searches = {key: entry for key, entry in self._searches.items() if key in present}
        for key, (_, search) in self._searches.items():
            search.add(position, readings[key].value)
        if self.search.ends_differ:
            self._searches = {(self.series.name, self.series.metric): self._leader()}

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
