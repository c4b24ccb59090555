"""Builds commits and runs the harness at them, and keeps each probe so that an interrupted search resumes."""

import math
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import msgspec

from benchgate.client.git import Git
from benchgate.errors import InvalidInput
from benchgate.formats.model import Result
from benchgate.model.patterns import select
from benchgate_runner.clock import Clock
from benchgate_runner.drivers.driver import Driver, DriverError
from benchgate_runner.harness import Harness, Measurement
from benchgate_runner.results import names_in, results_in
from benchgate_runner.trees.tree import Tree, commit_tree

_NAMES_SHOWN = 10
MOST_SERIES = 200  # each costs a few milliseconds a run until one is chosen

SeriesKey = tuple[str, str]  # a name and a metric


class Reading(msgspec.Struct, frozen=True):
    name: str
    metric: str
    unit: str
    lower_is_better: bool
    value: float
    reference: float = 0.0  # the good commit's level, where the value is a ratio to that commit times this

    @classmethod
    def of(cls, result: Result, value: float, reference: float = 0.0) -> "Reading":
        return cls(result.name, result.metric, result.unit, result.lower_is_better, value, reference)

    def value_on_scale_of(self, first: "Reading") -> float:
        """Returns the value, at the first reading's level: a resumed search finds the machine at another."""
        return (
            self.value * first.reference / self.reference
            if first.reference and self.reference
            else self.value
        )


class Probe(msgspec.Struct, frozen=True):
    """One measurement of a commit, which users know as a run."""

    commit: str
    readings: list[Reading]  # of the benchmarks that were asked for
    failure: str = ""  # why there are none
    is_final: bool = False  # another run would fail too


@dataclass(frozen=True, slots=True)
class Wanted:
    pattern: str
    metric: str = ""  # empty for all

    def readings(self, measurement: Measurement) -> list[Reading]:
        results = results_in(measurement.outputs)
        names = select(self.pattern, (each.name for each in results))
        if not names:
            known = ", ".join(names_in(measurement.outputs)[:_NAMES_SHOWN])
            raise InvalidInput(f"no benchmark matches {self.pattern!r}; there are {known}")
        named = [each for each in results if each.name in names]
        readings = [
            Reading.of(each, each.value)
            for each in named
            if each.value is not None and self.metric in ("", each.metric)
        ]
        if readings:
            return readings
        if failed := next((each for each in named if each.error is not None), None):
            raise InvalidInput(f"{failed.name} gave no value: {failed.error}")
        known = ", ".join(dict.fromkeys(each.metric for each in named))
        raise InvalidInput(f"{self.pattern} has no metric {self.metric!r}; it has {known}")


class Prober(Protocol):
    def probe(self, commit: str, series: Collection[SeriesKey]) -> Probe:
        """Measures a commit. `series` are those that the search still follows, or none before its first reading."""


class Builds(ExitStack):
    """The commits of a search. Each is built once, and its worktree stays until this is closed."""

    def __init__(self, git: Git, harness: Harness) -> None:
        super().__init__()
        self._git, self.harness = git, harness
        self._trees: dict[str, Tree] = {}
        self._drivers: dict[str, Driver] = {}
        self._seconds: dict[str, float] = {}  # that each tree took
        self.quickest_build = math.inf  # in seconds, of a tree with its driver
        self.clock = Clock()  # which the drivers watch
        self.last_measurements: dict[str, Measurement] = {}

    def tree(self, commit: str) -> Tree:
        if commit not in self._trees:
            start = time.monotonic()
            self._trees[commit] = self.enter_context(commit_tree(self._git, commit, self.harness))
            self._seconds[commit] = time.monotonic() - start
        return self._trees[commit]

    def driver(self, commit: str) -> Driver:
        """Raises `DriverError` if the commit does not build. A worktree that cannot be set up is another error."""
        if commit not in self._drivers:
            tree, start = self.tree(commit), time.monotonic()
            try:
                self._drivers[commit] = tree.driver(self.clock.watch)
            except InvalidInput as error:
                raise DriverError(str(error)) from error
            self.quickest_build = min(self.quickest_build, self._seconds[commit] + time.monotonic() - start)
        return self._drivers[commit]

    def measure(self, commit: str) -> Measurement:
        """Runs the whole suite."""
        self.last_measurements[commit] = self.tree(commit).measure()
        return self.last_measurements[commit]


@dataclass(frozen=True, slots=True)
class WholeRuns:
    """Probes a commit by running the user's command."""

    builds: Builds
    wanted: Wanted

    def probe(self, commit: str, series: Collection[SeriesKey]) -> Probe:
        measurement = self.builds.measure(commit)
        if not measurement.outputs:
            return Probe(
                commit, [], measurement.failure, is_final=bool(self.builds.tree(commit).build_failure)
            )
        try:
            return Probe(commit, self.wanted.readings(measurement))
        except InvalidInput as error:
            return Probe(commit, [], str(error))


@dataclass(frozen=True, slots=True)
class ProbeLog:
    """A file of one search's probes. They are of one machine on one day, so they stay out of the history."""

    path: Path

    def read(self) -> Iterator[Probe]:
        for line in self.path.read_bytes().splitlines() if self.path.exists() else ():
            with suppress(msgspec.DecodeError):  # cut short by a kill
                yield msgspec.json.decode(line, type=Probe)

    def append(self, probe: Probe) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            file.write(b"\n" + msgspec.json.encode(probe))

    def forget(self) -> None:
        self.path.unlink(missing_ok=True)
