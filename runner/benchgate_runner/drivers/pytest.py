"""pytest with pytest-benchmark or pytest-codspeed. The work is done by `python_agent/pytest_plugin.py`."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Self

from benchgate_runner.drivers.driver import DriverError, Invocation, Site
from benchgate_runner.drivers.installed import own_files
from benchgate_runner.drivers.launchers import find_program
from benchgate_runner.drivers.patterns import is_benchmarks_own
from benchgate_runner.drivers.python import AGENT, PythonDriver, passes_variables
from benchgate_runner.drivers.resident import ResidentSession, only_time, resident_session

_USES_FIXTURE = re.compile(rb"[(,]\s*(?:codspeed_)?benchmark\s*[,:)]|\bmark\.(?:codspeed_)?benchmark\b")
_SHOWS_PRINTS = re.compile(r"-[qvxl]*s[qvxls]*|--capture(=no|=tee-sys)?")
_MAY_TAKE_VALUE = re.compile(r"--[\w-]+|-[ckmnoprW]")
_PRINTS_JSON = re.compile(r"--benchmark-json[= ](-|/dev/stdout|/dev/fd/1|/proc/self/fd/1)( |$)")


class PytestDriver(PythonDriver):
    def __init__(self, command: Sequence[str], start: int, site: Site) -> None:
        super().__init__(command, start, site)
        self._files: dict[str, set[Path]] = {}  # by the path that starts a name
        self._root: Path | None = None  # at which those paths start, once a listing has shown it

    @classmethod
    def recognise(cls, command: Sequence[str], site: Site) -> Self | None:
        start = find_program(command, "pytest", "py.test", "pytest-3")
        if start is None or not passes_variables(command[:start]):
            return None
        driver = cls(command, start, site)
        return driver if driver._runs_benchmarks() else None

    def suite(self) -> Invocation:
        if _PRINTS_JSON.search(" ".join(self.arguments)):
            return super().suite()
        return self._with_results(self._command())

    def part_of_suite(self, names: Sequence[str]) -> list[Invocation]:
        return [self._with_results(self._private_command(), BENCHGATE_NAMES=self._written(names))]

    def names(self) -> list[str]:
        return list(self._everything)

    def defines(self, file: Path, name: str) -> bool:
        path = self._file_of(name)
        is_fixtures = file.name == "conftest.py"
        if not is_fixtures and not (file.as_posix().endswith(f"/{path}") and is_benchmarks_own(path)):
            return False
        own = self._files_of(name)
        if is_fixtures:
            return any(file.resolve().parent in each.parents for each in own)
        return file.resolve() in own

    def _files_of(self, name: str) -> set[Path]:
        """Returns the files with this benchmark's path. A listing takes a start of pytest, so one serves for most."""
        path = self._file_of(name)
        if self._root and (self._root / path).is_file():
            return {(self._root / path).resolve()}
        if path not in self._files:
            with suppress(DriverError):
                listed = set(self._listing(BENCHGATE_NAMES=self._written([name])).values())
                self._files[path] = {Path(each).resolve() for each in listed}
                if len(listed) == 1 and (file := listed.pop()).endswith(f"/{path}"):
                    self._root = Path(file.removesuffix(path))
        return self._files.get(path, set())

    def _start(
        self, names: Sequence[str], seed: int, **variables: str
    ) -> AbstractContextManager[ResidentSession]:
        variables = self._variables(seed, **variables)
        return resident_session(self.site, self._private_command(), names, seed, only_time, **variables)

    def _file_of(self, name: str) -> str:
        return name.partition("::")[0]

    def _runs_benchmarks(self) -> bool:
        """Returns whether the fixture is what measures. Other tests may print or write results of their own."""
        options = {each.partition("=")[0] for each in self.arguments}
        if options & {"--benchmark-skip", "--benchmark-disable"}:
            return bool(options & {"--benchmark-enable", "--benchmark-only", "--codspeed"})
        if any(each.startswith(("--benchmark-", "--codspeed")) for each in options):
            return True
        if any(map(_SHOWS_PRINTS.fullmatch, self.arguments)):
            return False
        words = [
            word for before, word in pairwise(["", *self.arguments]) if not _MAY_TAKE_VALUE.fullmatch(before)
        ]
        named = [self.site.folder / each.partition("::")[0] for each in words if each[:1] != "-"]
        places = [each for each in named if os.path.isdir(each) or each.suffix == ".py"]  # noqa: PTH112
        return any(
            _USES_FIXTURE.search(text) for each in places or [self.site.folder] for text in _sources(each)
        )

    def _command(self, *options: str) -> list[str]:
        end = self.arguments.index("--") if "--" in self.arguments else len(self.arguments)
        plugin = ["-p", f"{AGENT}.pytest_plugin"]
        return [
            *self._with_agent(self.program),
            *plugin,
            *self.arguments[:end],
            *options,
            *self.arguments[end:],
        ]

    def _private_command(self) -> list[str]:
        return self._command("-o", f"cache_dir={self.site.scratch / 'cache'}", "-o", "faulthandler_timeout=0")

    def _with_results(self, command: Sequence[str], **variables: str) -> Invocation:
        file = str(self.site.scratch / "pytest-results.json")
        return Invocation(command, [file], self._variables(BENCHGATE_RESULTS=file, **variables))

    @cached_property
    def _everything(self) -> dict[str, str]:
        return self._listing()

    def _listing(self, **variables: str) -> dict[str, str]:
        file = self.site.scratch / "listing.json"
        file.write_text("{}")
        self.site.run(
            self._private_command(), None, **self._variables(BENCHGATE_LISTING=str(file), **variables)
        )
        return dict(json.loads(file.read_text()))


def _sources(place: Path) -> Iterator[bytes]:
    """Yields the text of this Python file, or of the project's own in this folder."""
    for file in own_files(place, lambda folder: folder.startswith(".")):
        if file.suffix == ".py":
            with suppress(OSError):
                yield file.read_bytes()
