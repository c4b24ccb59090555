"""`go test -bench`. Each package's test program is built once, and a turn runs one benchmark in it."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from benchgate.errors import InvalidInput
from benchgate.formats.model import Output
from benchgate.formats.profiles.callgrind import Function
from benchgate.model.profiles import Cost, Profile
from benchgate_runner.drivers.compiled.binary import Binary
from benchgate_runner.drivers.compiled.counting import Count, SamplingDriver
from benchgate_runner.drivers.compiled.go_heap import overlay_for
from benchgate_runner.drivers.compiled.go_profiles import go_profile
from benchgate_runner.drivers.compiled.go_runs import go_counts
from benchgate_runner.drivers.compiled.reach import change_of
from benchgate_runner.drivers.compiled.tally import Place
from benchgate_runner.drivers.driver import (
    Driver,
    DriverError,
    Invocation,
    NoSuchBenchmark,
    ProcessDriver,
    Site,
    Turn,
    results_named,
)
from benchgate_runner.drivers.go_flags import BUILD, TEST, GoFlags
from benchgate_runner.drivers.launchers import find_program
from benchgate_runner.processes import Finished
from benchgate_runner.results import names_in, results_in

_TOOLCHAIN = ("GOVERSION", "GOEXPERIMENT", "GOAMD64", "GOARM64", "CGO_ENABLED")
_NO_SAMPLING = f"-test.memprofilerate={2**31 - 1}"  # of allocations, which is random; 0 means the default
_FUNCTION = re.compile(r"^ *([0-9a-f]+) [Tt] (?!runtime\.e?text$|\$)(.+)", re.MULTILINE)  # of `go tool nm`
_FULL_NAME = re.compile(r"(?:(.*?)\.)?(Benchmark.*)")
_CONFIGURATION = re.compile(r"\[[^\[\]=]+=.*\]$")
_PROCESSORS = re.compile(r"-(\d+)$")


class GoDriver(SamplingDriver, ProcessDriver):
    builds_itself = True
    is_compiled, shares_packages = True, False
    profilers = (Cost.WORK, Cost.TIME, Cost.ALLOCATED_BYTES, Cost.ALLOCATIONS)

    def __init__(self, command: Sequence[str], start: int, site: Site) -> None:
        super().__init__(command, start, site)
        self._flags = GoFlags(self.arguments[1:])
        self._programs: dict[str, Path] = {}
        self._for_counting = cache(self._build_for_counting)

    @classmethod
    def recognise(cls, command: Sequence[str], site: Site) -> Self | None:
        start = find_program(command, "go")
        if start is None or list(command[start + 1 : start + 2]) != ["test"]:
            return None
        driver = cls(command, start, site)
        return driver if driver._flags.values.get("bench") and "exec" not in driver._flags.values else None

    def prepare(self) -> None:
        for package in self._packages:
            program = self.site.scratch / f"{len(self._programs)}.test"
            self.site.run([*self._go("test"), "-c", "-vet=off", "-o", str(program), package])
            self._programs[package] = program

    def part_of_suite(self, names: Sequence[str]) -> list[Invocation]:
        patterns = defaultdict(list)
        for name in names:
            package, case = self._locate(name)
            patterns[package].append(_with_namesakes(case))
        kept = self._flags.given(f"{BUILD}|{TEST}|benchtime|count")
        start = [*self.program, "test", *kept, "-run=^$"]
        return [
            Invocation([*start, f"-bench={'|'.join(own)}", package, *self._flags.custom])
            for package, own in patterns.items()
        ]

    def names(self) -> list[str]:
        return list(dict.fromkeys(name for package in self._packages for name in self._names_in(package)))

    def defines(self, file: Path, name: str) -> bool:
        package = self._packages.get(self._locate(name)[0])
        return file.name.endswith("_test.go") and package == file.parent

    def turn(self, name: str, iterations: int, repeats: int) -> Turn:
        package, pattern, flags = self._selection(name)
        outputs, process = self._run(package, pattern, iterations, repeats, *flags)
        # The reader takes a lone name's last number for that of the processors.
        results = results_named(name, outputs, _PROCESSORS.sub("", name))
        return Turn.of_process([replace(each, name=name) for each in results], process)

    def toolchain(self) -> dict[str, str]:
        settings = json.loads(self.site.run([*self.program, "env", "-json", *_TOOLCHAIN]).stdout)
        return {name.lower(): value for name, value in settings.items() if value}

    def unaffected(self, changed: Collection[Path], base: Callable[[], Driver]) -> list[str]:
        built, names = cache(base), []

        def builds(package: str) -> tuple[Binary, Binary] | None:
            if not (isinstance(other := built(), GoDriver) and package in other._programs):
                return None
            return self._without_paths(package), other._without_paths(package)

        with change_of(changed, self.site, self.suite().command) as change:
            for package, program in self._programs.items():
                run = cache(partial(self._names_in, package))
                if not change.can_reach(Binary(program, self.site), run, partial(builds, package)):
                    names += run()
        return names

    def prepare_to_count(self, names: Collection[str]) -> None:
        for name in names:
            with suppress(DriverError):  # the count itself says why
                self._for_counting(self._selection(name)[0])

    def _counts(self, name: str, seconds: float) -> Iterator[Count]:
        package, pattern, flags = self._selection(name)
        table = self._for_counting(package)
        program = table[0][0].program

        def command(iterations: int, before: Sequence[str]) -> list[str]:
            return self._command([*before, program], pattern, iterations, 2, *flags, _NO_SAMPLING)

        namesakes = self._namesakes(name)
        place = namesakes.index(name), len(namesakes)
        return go_counts(self.site, self._packages[package], command, table, seconds, place)

    def _profile(self, name: str, seconds: float, cost: Cost) -> Profile:
        if len(self._namesakes(name)) > 1:
            raise DriverError("pprof cannot tell it from its namesakes")
        package, pattern, flags = self._selection(name)

        def run(iterations: int, *added: str) -> None:
            if not self._run(package, pattern, iterations, 1, *flags, *added)[0]:
                raise NoSuchBenchmark

        return go_profile(run, seconds, cost, self.site.scratch)

    def _names_in(self, package: str) -> list[str]:
        # `-list` does not know sub-benchmarks, which exist only once their parent runs.
        return names_in(self._run(package, self._flags.values["bench"], 1, 1)[0])

    def _build_for_counting(self, package: str) -> list[Place]:
        """Builds the program that is counted, and returns the start of each function in it."""
        stem = self._program(package)
        name = self.site.run([*self._go("list"), "-f", "{{.Name}}", package]).stdout.decode().strip()
        users = self.site.folder / given if (given := self._flags.values.get("overlay")) else None
        overlay = overlay_for(name, self._packages[package], users, stem)
        # On Arm, Valgrind does not give a static Go program the stack that it starts with.
        flags = "-buildmode=pie", f"-overlay={overlay}", self._linking("-s=false -w=false")
        program = str(self._variant(package, ".counted", *flags).resolve())
        listed = self.site.run([*self.program, "tool", "nm", program]).stdout.decode(errors="replace")
        return [(Function(program, own), int(address, 16)) for address, own in _FUNCTION.findall(listed)]

    def _without_paths(self, package: str) -> Binary:
        return Binary(self._variant(package, ".trimmed", "-trimpath", self._linking("-buildid=")), self.site)

    def _linking(self, added: str) -> str:
        return f"-ldflags={self._flags.values.get('ldflags', '')} {added}"

    def _variant(self, package: str, suffix: str, *flags: str) -> Path:
        """Returns the package's test program as it is built with further flags."""
        if not (program := self._program(package).with_suffix(suffix)).exists():
            self.site.run([*self._go("test"), "-c", "-vet=off", *flags, "-o", str(program), package])
        return program

    def _namesakes(self, name: str) -> list[str]:
        """Returns the cases that run whenever this one does, itself included, in their order."""
        if not _CONFIGURATION.search(name):
            return [name]
        package, pattern, flags = self._selection(name)
        outputs, _ = self._run(package, pattern, 1, 1, *flags)
        if name not in (names := names_in(outputs)):
            raise NoSuchBenchmark
        if any(len(each.samples) > 1 for each in results_in(outputs)):
            raise DriverError("its TestMain repeats it, so it cannot be told from its namesakes")
        return names

    def _selection(self, name: str) -> tuple[str, str, list[str]]:
        """Returns the package, pattern and flags that run this benchmark, with only its namesakes."""
        package, case = self._locate(name)
        # With several values of -cpu, a name ends in its own, or in nothing for 1.
        if "," not in self._flags.values.get("cpu", ""):
            return package, _with_namesakes(case), []
        given = _PROCESSORS.search(case)
        count = given[1] if given and given[1] in self._flags.values["cpu"].split(",") else "1"
        case = case.removesuffix(f"-{count}") if count != "1" else case
        return package, _with_namesakes(case), [f"-test.cpu={count}"]

    def _program(self, package: str) -> Path:
        if package not in self._programs:
            raise DriverError(f"it has no benchmarks in {package}")
        return self._programs[package]

    def _command(
        self, program: Sequence[str], pattern: str, iterations: int, repeats: int, *flags: str
    ) -> list[str]:
        given = [f"-test.{each[1:]}" for each in self._flags.given(TEST)]
        chosen = [f"-test.bench={pattern}", f"-test.benchtime={iterations}x", f"-test.count={repeats}"]
        return [*self.program[:-1], *program, "-test.run=^$", *given, *chosen, *flags, *self._flags.custom]

    def _run(
        self, package: str, pattern: str, iterations: int, repeats: int, *flags: str
    ) -> tuple[list[Output], Finished]:
        command = self._command([str(self._program(package))], pattern, iterations, repeats, *flags)
        folder = self._packages[package]
        process = self.site.run(command, folder, PWD=str(folder))
        if b"goos: " not in process.stdout:  # which Go prints before its first result
            return [], process
        try:
            return self.site.turn_reading("go").parse(process.stdout, package), process
        except InvalidInput as error:
            raise DriverError(str(error)) from error

    @cached_property
    def _packages(self) -> dict[str, Path]:
        """The folder of each selected package that has benchmarks, by import path."""
        form = "{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}\t{{.Dir}}{{end}}"
        listed = self.site.run([*self._go("list"), "-f", form, *self._flags.patterns]).stdout.decode()
        folders = {
            path: Path(folder) for path, _, folder in (line.partition("\t") for line in listed.splitlines())
        }
        return {
            path: folder
            for path, folder in folders.items()
            if any(b"func Benchmark" in file.read_bytes() for file in folder.glob("*_test.go"))
        }

    def _go(self, verb: str) -> list[str]:
        return [*self.program, verb, *self._flags.given(BUILD)]

    def _locate(self, name: str) -> tuple[str, str]:
        """Returns a full name's package, and its name there."""
        if not (parts := _FULL_NAME.fullmatch(name)):
            raise DriverError(f"{name} is not the name of a Go benchmark")
        return parts[1] or next(iter(self._packages), ""), parts[2]


def _with_namesakes(case: str) -> str:
    """Returns a pattern that also fits a case that is named after a configuration line, and runs all of that name."""
    return "|".join(map(_pattern, dict.fromkeys([case, _CONFIGURATION.sub("", case)])))


def _pattern(case: str) -> str:
    """Returns the `-bench` pattern for one case. Go matches each part between slashes by itself."""
    return "/".join("^" + re.sub(r"[^\w\x80-\U0010ffff]", r"\\\g<0>", part) + "$" for part in case.split("/"))
