"""`vitest bench`. The files in `vitest_plugin/` run inside Vitest, list its benchmarks, and serve turns."""

import shutil
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from itertools import groupby, pairwise
from pathlib import Path, PurePath
from typing import Self

import msgspec

from benchgate.formats.harnesses.vitest import of_file
from benchgate.formats.merging import merge_repeats
from benchgate.formats.results import skipped
from benchgate.model.profiles import Cost, Profile
from benchgate_runner.drivers.driver import Counted, Driver, DriverError, Invocation, Session, Site
from benchgate_runner.drivers.launchers import find_program
from benchgate_runner.drivers.resident import ResidentSession, only_time, resident_session
from benchgate_runner.drivers.vitest_profiles import read_batch

_PLUGIN = Path(__file__).with_name("vitest_plugin")
_MAJORS = ("2", "3", "4")  # in 5, a benchmark is a call inside a test
_PROFILED_SECONDS = 0.02  # of a batch, so that many escape other processes


class _Place(msgspec.Struct):
    name: str
    file: str
    project: str


class _Package(msgspec.Struct):
    version: str = ""


class VitestDriver(Driver):
    is_resident = True
    profilers = (Cost.TIME,)

    @classmethod
    def recognise(cls, command: Sequence[str], site: Site) -> Self | None:
        start = find_program(command, "vitest")
        if start is None or list(command[start + 1 : start + 2]) != ["bench"] or "--" in command[start:]:
            return None
        launchers = [PurePath(word).name for word in command[:start]]
        # `npm exec` keeps for itself the options that follow no `--`.
        return None if "npm" in launchers and "--" not in launchers else cls(command, start, site)

    def suite(self) -> Invocation:
        if self._version.partition(".")[0] not in _MAJORS:
            return super().suite()
        # Only Vitest's own reporters write JSON, and the option would override a path in the config.
        if not set(self._values("--reporter")) <= {"default", "verbose"}:
            return Invocation(self._command())
        if own := self._values("--outputJson", "--output-json"):
            return Invocation(self._command(), [str(self._root / own[-1])])
        if any(b"outputJson" in file.read_bytes() for file in self._configs):
            return Invocation(self._command())
        results = str(self.site.scratch / "results.json")
        return Invocation(self._command(f"--outputJson={results}"), [results])

    def prepare(self) -> None:
        self.names()

    def names(self) -> list[str]:
        files = groupby(self._listed, lambda each: (each.file, each.project))
        results = [
            result
            for (file, _), own in files
            for result in of_file(file, (skipped(each.name, "") for each in own))
        ]
        return [each.name for each in merge_repeats(results)]

    def part_of_suite(self, names: Sequence[str]) -> list[Invocation]:
        results = str(self.site.scratch / f"{uuid.uuid4().hex}.json")
        variables = self._plan(names=names, places=self._places, results=results)
        return [Invocation([*self._with_plugin(), "--reporter=default"], [results], variables)]

    def defines(self, file: Path, name: str) -> bool:
        place = self._places.get(name)
        if not place or Path(place.file).resolve() != file.resolve():
            return False
        return b"import.meta.vitest" not in file.read_bytes()  # such a file holds the code under test too

    def session(self, names: Sequence[str], seed: int) -> AbstractContextManager[Session]:
        return self._start(names, seed)

    def count(self, wanted: Mapping[str, float]) -> Iterator[Counted]:
        raise DriverError(
            "counts of JavaScript do not repeat within 1%, since V8 compiles and collects as it runs"
        )

    @contextmanager
    def profiler(self, name: str, seconds: float, cost: Cost) -> Iterator[Callable[[], Profile]]:
        # The harness reads its clock around each call, which takes longer than the quickest calls do.
        iterations = max(1, round(_PROFILED_SECONDS / (seconds + 1e-7)))
        with self._start([name], 0, profiles=True) as session:
            session.enter(name)

            def batch() -> Profile:
                reply = session.ask(name, iterations, 1)
                return read_batch(reply.profile).divided_by(reply.calls)

            yield batch

    def _start(
        self, names: Sequence[str], seed: int, **plan: object
    ) -> AbstractContextManager[ResidentSession]:
        shared = dict.fromkeys(set(self.names()) - set(self._places), "several benchmarks have this name")
        variables = self._plan(names=names, places=self._places, refusals=shared, **plan)
        return resident_session(self.site, self._with_plugin(), names, seed, only_time, **variables)

    @cached_property
    def _listed(self) -> list[_Place]:
        if self._version.partition(".")[0] not in _MAJORS:
            found = f"version {self._version}" if self._version else "none in node_modules"
            raise DriverError(f"turns need Vitest {_MAJORS[0]} to {_MAJORS[-1]}, and it has {found}")
        listing = self.site.scratch / "listing.jsonl"
        self.site.run(self._with_plugin(), None, **self._plan(listing=str(listing)))
        return msgspec.json.Decoder(_Place).decode_lines(listing.read_bytes())

    @cached_property
    def _places(self) -> dict[str, _Place]:
        """Where each benchmark is that has its name to itself."""
        counts = Counter(each.name for each in self._listed)
        return {each.name: each for each in self._listed if counts[each.name] == 1}

    @cached_property
    def _version(self) -> str:
        """The version that Node finds from the command's folder, or nothing."""
        for folder in (self.site.folder, *self.site.folder.parents):
            if (file := folder / "node_modules/vitest/package.json").is_file():
                return msgspec.json.decode(file.read_bytes(), type=_Package).version
        return ""

    @property
    def _root(self) -> Path:
        return self.site.folder.joinpath(*self._values("--root", "-r")[-1:])

    @property
    def _configs(self) -> list[Path]:
        named = [self._root / each for each in self._values("--config", "-c")]
        usual = [
            file for folder in (self._root, *self._root.parents) for file in folder.glob("vite*.config.*")
        ]
        return [file for file in named or usual if file.is_file()]

    def _values(self, *options: str) -> list[str]:
        words = [
            part for word in self.arguments for part in (word.split("=", 1) if word[:1] == "-" else [word])
        ]
        return [value for option, value in pairwise(words) if option in options]

    def _command(self, *options: str) -> list[str]:
        """Returns the user's command with these options, and kept out of watch mode."""
        added = [each for each in ("--run", *options) if each not in self.arguments]
        return [*self.program, *self.arguments, *added]

    def _with_plugin(self) -> list[str]:
        # Vite serves no file from outside the project, but leaves those in any node_modules to Node.
        if not (copy := self.site.scratch / "node_modules/benchgate").exists():
            shutil.copytree(_PLUGIN, copy)
        return self._command("--no-cache", f"--reporter={copy / 'reporter.mjs'}")

    def _plan(self, **fields: object) -> dict[str, str]:
        """Writes what the plugin is to do, and returns the variables that lead it there."""
        file = self.site.scratch / f"{uuid.uuid4().hex}.plan.json"
        file.write_bytes(msgspec.json.encode(fields))
        return {"BENCHGATE_VITEST_PLAN": str(file)}
