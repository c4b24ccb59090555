"""`asv run` in an existing environment. In any other, asv builds commits by itself and ignores the tree."""

import argparse
import json
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any, Self

import msgspec
from msgspec.structs import replace

from benchgate.formats.model import Result
from benchgate.formats.results import median
from benchgate.model.profiles import Cost
from benchgate_runner.drivers.driver import Driver, DriverError, Invocation, Site
from benchgate_runner.drivers.launchers import find_program, program_places
from benchgate_runner.drivers.python import AGENT, PythonDriver, passes_variables
from benchgate_runner.drivers.resident import ResidentSession, resident_session

_OPTIONS = argparse.ArgumentParser(add_help=False, exit_on_error=False)
_OPTIONS.add_argument("--config", default="")
_OPTIONS.add_argument("-E", "--environment", action="append", default=[])
_OPTIONS.add_argument("--python", action="append", dest="environment", type=lambda python: f":{python}")
_EXISTING = re.compile(r"existing(:.+)?|:same")


class _Listing(msgspec.Struct):
    """The part of what `python_agent/asv_plugin.py` finds that is needed here."""

    python: str
    variables: dict[str, str]
    folder: str  # of the benchmarks
    cases: dict[str, str]  # asv's `function` or `function-index`, by name
    definitions: dict[str, Any]  # as in benchmarks.json


class AsvDriver(PythonDriver):
    profilers = (*PythonDriver.profilers, Cost.ALLOCATED_BYTES)

    def __init__(self, command: Sequence[str], start: int, site: Site) -> None:
        super().__init__(command, start, site)
        self._options, self._other_arguments = _OPTIONS.parse_known_args(self.arguments)
        self._listing_file = site.scratch / "listing.json"

    @classmethod
    def recognise(cls, command: Sequence[str], site: Site) -> Self | None:
        start = find_program(command, "asv")
        if start is None or not passes_variables(command[:start]):
            return None
        try:
            driver = cls(command, start, site)
        except argparse.ArgumentError:
            return None
        verb = next((each for each in driver._other_arguments if not each.startswith("-")), "")
        chosen = driver._options.environment
        return driver if verb == "run" and len(chosen) == 1 and _EXISTING.fullmatch(chosen[0]) else None

    def suite(self) -> Invocation:
        return self._with_results()

    def part_of_suite(self, names: Sequence[str]) -> list[Invocation]:
        return [self._with_results(BENCHGATE_NAMES=self._written(names))]

    def prepare(self) -> None:
        (self.site.scratch / "benchmarks.json").write_text(json.dumps(self._listing.definitions))

    def names(self) -> list[str]:
        return list(self._listing.cases)

    def defines(self, file: Path, name: str) -> bool:
        parts = name.partition("(")[0].split(".")
        if file.suffix == ".py" and file.stem in parts[-3:-1]:
            with suppress(DriverError):
                # A name ends in a function, or in a class and its method.
                modules = [Path(self._listing.folder, *parts[:-count]).with_suffix(".py") for count in (1, 2)]
                return file.resolve() in [each.resolve() for each in modules[: len(parts) - 1]]
        return False

    def unaffected(self, changed: Collection[Path], base: Callable[[], Driver]) -> list[str]:
        # asv reads its settings before any process that is watched.
        settings = {"asv.conf.json", "asv.conf.jsonc", Path(self._options.config).name}
        return [] if any(file.name in settings for file in changed) else super().unaffected(changed, base)

    def _file_of(self, name: str) -> str:
        """Returns the benchmark's module, or its class."""
        return name.partition("(")[0].rpartition(".")[0]

    def _start(
        self, names: Sequence[str], seed: int, **variables: str
    ) -> AbstractContextManager[ResidentSession]:
        python = [self._listing.python, "-m", f"{AGENT}.asv_turns", str(self._listing_file)]
        variables = self._variables(seed, **self._listing.variables, **variables)
        command = [*self._with_agent(self._launchers), *python]
        return resident_session(self.site, command, names, seed, self._as_results, **variables)

    @property
    def _launchers(self) -> Sequence[str]:
        """The words before `asv` or `python -m asv`."""
        if self.program[-2:-1] != ["-m"]:
            return self.program[:-1]
        places = program_places(self.program)
        start = max(
            each for each in places if PurePath(self.program[each]).name.startswith(("python", "pypy"))
        )
        return self.program[:start]

    @cached_property
    def _listing(self) -> _Listing:
        self.site.run(self._command(), None, **self._settings(BENCHGATE_LISTING=str(self._listing_file)))
        return msgspec.json.decode(self._listing_file.read_bytes(), type=_Listing)

    def _command(self) -> list[str]:
        """Returns the user's command with a configuration that only loads the plugin, which loads the user's."""
        config = self.site.scratch / "asv.conf.json"
        # Without the dot, asv looks only among its own plugins.
        config.write_text(json.dumps({"version": 1, "repo": ".", "plugins": [f".{AGENT}.asv_plugin"]}))
        return [*self._with_agent(self.program), *self.arguments, "--config", str(config)]

    def _settings(self, **variables: str) -> dict[str, str]:
        return self._variables(BENCHGATE_CONFIG=str(self.site.folder / self._options.config), **variables)

    def _with_results(self, **variables: str) -> Invocation:
        file = str(self.site.scratch / "results/machine/results.json")
        return Invocation(self._command(), [file], self._settings(BENCHGATE_RESULTS=file, **variables))

    def _as_results(self, name: str, values: list[float]) -> list[Result]:
        """Reads a turn as a file of asv's, so that its metric and unit are those of the suite."""
        row = {name.partition("(")[0]: [[median(values)], [values]]}
        file = self.site.scratch / "turn.json"
        file.write_text(
            json.dumps({"commit_hash": "", "result_columns": ["result", "samples"], "results": row})
        )
        return [
            replace(each, name=name) for each in self.site.turn_reading("asv").read([str(file)])[0].results
        ]
