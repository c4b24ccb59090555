"""Runs the harness at a commit, and keeps each run so that an interrupted search resumes."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from benchgate.client.git import Git
from benchgate.errors import InvalidInput
from benchgate.model.patterns import select
from benchgate_runner.harness import Harness, Measurement
from benchgate_runner.trees.tree import Tree, commit_tree

_NAMES_SHOWN = 10


class Reading(msgspec.Struct, frozen=True):
    name: str
    metric: str
    unit: str
    lower_is_better: bool
    value: float


class Probe(msgspec.Struct, frozen=True):
    """One run of the harness."""

    commit: str
    readings: list[Reading]  # of the benchmarks that were asked for
    failure: str = ""  # why there are none
    is_final: bool = False  # another run would fail too


@dataclass(frozen=True, slots=True)
class Wanted:
    pattern: str
    metric: str = ""  # empty for all

    def readings(self, measurement: Measurement) -> list[Reading]:
        results = [each for output in measurement.outputs for each in output.results]
        names = select(self.pattern, (each.name for each in results))
        if not names:
            known = ", ".join(list(dict.fromkeys(each.name for each in results))[:_NAMES_SHOWN])
            raise InvalidInput(f"no benchmark matches {self.pattern!r}; there are {known}")
        named = [each for each in results if each.name in names]
        readings = [
            Reading(each.name, each.metric, each.unit, each.lower_is_better, each.value)
            for each in named
            if each.value is not None and self.metric in ("", each.metric)
        ]
        if readings:
            return readings
        if failed := next((each for each in named if each.error is not None), None):
            raise InvalidInput(f"{failed.name} gave no value: {failed.error}")
        known = ", ".join(dict.fromkeys(each.metric for each in named))
        raise InvalidInput(f"{self.pattern} has no metric {self.metric!r}; it has {known}")


class Prober(ExitStack):
    """Measures commits. Each is built once, and its worktree stays until this is closed."""

    def __init__(self, git: Git, harness: Harness, wanted: Wanted) -> None:
        super().__init__()
        self._git, self._harness, self._wanted = git, harness, wanted
        self._trees: dict[str, Tree] = {}
        self.last_measurements: dict[str, Measurement] = {}

    def probe(self, commit: str) -> Probe:
        if commit not in self._trees:
            self._trees[commit] = self.enter_context(commit_tree(self._git, commit, self._harness))
        tree = self._trees[commit]
        measurement = self.last_measurements[commit] = tree.measure()
        if not measurement.outputs:
            return Probe(commit, [], measurement.failure, is_final=bool(tree.build_failure))
        try:
            return Probe(commit, self._wanted.readings(measurement))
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
