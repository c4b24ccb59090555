"""`go test -bench`. Each package's test program is built once, and a turn runs one benchmark in it."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import Self

from msgspec.structs import replace

from benchgate.errors import InvalidInput
from benchgate.formats.model import Output
from benchgate_runner.drivers.callgrind import callgrind, read_dumps
from benchgate_runner.drivers.driver import (
    Counted,
    DriverError,
    Invocation,
    ProcessDriver,
    Site,
    Symbol,
    Turn,
    Work,
    results_named,
)
from benchgate_runner.drivers.launchers import find_program
from benchgate_runner.processes import Finished

# From `go help build`, `go help test` and `go help testflag`: the flags that take a value, and those that do not.
_BUILD_VALUES = (
    "C|p|(asm|gc|gccgo|ld)flags|buildmode|compiler|installsuffix|mod|modfile|overlay|pgo|pkgdir|tags|toolexec"
)
_BUILD_SWITCHES = "a|race|msan|asan|buildvcs|linkshared|modcacherw|trimpath"
_TEST_VALUES = "cpu|parallel|skip|shuffle|timeout"
_TEST_SWITCHES = "benchmem|short|failfast|fullpath"
# Turns go without these, which choose what runs and for how long, or write files.
_OTHER_VALUES = (
    r"bench|benchtime|count|run|list|o|exec|vet|fuzz\w*|outputdir|trace|covermode|coverpkg"
    r"|(block|cover|cpu|mem|mutex)profile\w*"
)
_OTHER_SWITCHES = "json|v|n|x|work|c|cover"
_BUILD, _TEST = f"{_BUILD_VALUES}|{_BUILD_SWITCHES}", f"{_TEST_VALUES}|{_TEST_SWITCHES}"
_STEADY_RUNTIME = {"GODEBUG": "asyncpreemptoff=1", "GOMAXPROCS": "1"}
_FULL_NAME = re.compile(r"(?:(.*?)\.)?(Benchmark.*)")
_PROCESSORS = re.compile(r"-(\d+)$")


class GoDriver(ProcessDriver):
    is_compiled, shares_packages = True, False

    def __init__(self, command: Sequence[str], start: int, site: Site) -> None:
        super().__init__(command, start, site)
        self._flags: dict[str, str] = {}  # Go's own, as they were last given
        self._patterns: list[str] = []
        self._custom: list[str] = []  # the suite's own flags
        self._programs: dict[str, Path] = {}
        words = iter(self.arguments[1:])
        for word in words:
            flag, equals, value = word.lstrip("-").removeprefix("test.").partition("=")
            if not word.startswith("-"):
                (self._custom or self._patterns).append(word)
            elif flag == "args":
                self._custom += words
            elif re.fullmatch(f"{_BUILD_VALUES}|{_TEST_VALUES}|{_OTHER_VALUES}", flag):
                self._flags[flag] = value if equals else next(words, "")
            elif re.fullmatch(f"{_BUILD_SWITCHES}|{_TEST_SWITCHES}|{_OTHER_SWITCHES}", flag):
                self._flags[flag] = value or "true"
            else:
                self._custom.append(word)

    @classmethod
    def recognise(cls, command: Sequence[str], site: Site) -> Self | None:
        start = find_program(command, "go")
        if start is None or list(command[start + 1 : start + 2]) != ["test"]:
            return None
        driver = cls(command, start, site)
        return driver if driver._flags.get("bench") and "exec" not in driver._flags else None

    def prepare(self) -> None:
        for package in self._packages:
            program = self.site.scratch / f"{len(self._programs)}.test"
            self.site.run([*self._go("test"), "-c", "-vet=off", "-o", str(program), package])
            self._programs[package] = program

    def part_of_suite(self, names: Sequence[str]) -> list[Invocation]:
        patterns = defaultdict(list)
        for name in names:
            package, case = self._locate(name)
            patterns[package].append(_pattern(case))
        kept = self._given(f"{_BUILD}|{_TEST}|benchtime|count")
        return [
            Invocation(
                [*self.program, "test", *kept, "-run=^$", f"-bench={'|'.join(own)}", package, *self._custom]
            )
            for package, own in patterns.items()
        ]

    def names(self) -> list[str]:
        # `-list` does not know sub-benchmarks, which exist only once their parent runs.
        runs = [self._run(package, self._flags["bench"], 1, 1)[0] for package in self._packages]
        return list(
            dict.fromkeys(each.name for outputs in runs for output in outputs for each in output.results)
        )

    def defines(self, file: Path, name: str) -> bool:
        package = self._packages.get(self._locate(name)[0])
        return file.name.endswith("_test.go") and package == file.parent

    def turn(self, name: str, iterations: int, repeats: int) -> Turn:
        package, pattern, flags = self._selection(name)
        outputs, process = self._run(package, pattern, iterations, repeats, *flags)
        # The reader takes a lone name's last number for that of the processors.
        results = results_named(name, outputs, _PROCESSORS.sub("", name))
        return Turn.of_process([replace(each, name=name) for each in results], process)

    def count(self, wanted: Mapping[str, float]) -> Iterator[Counted]:
        for name, seconds in wanted.items():
            try:
                yield name, self._work(name, math.ceil(0.01 / seconds))
            except DriverError as error:
                yield name, error

    def _work(self, name: str, iterations: int) -> Work:
        package, pattern, flags = self._selection(name)
        # On Arm, Valgrind does not give a static Go program the stack that it starts with.
        program = self._program(package).with_suffix(".pie")
        self.site.run([*self._go("test"), "-c", "-vet=off", "-buildmode=pie", "-o", str(program), package])

        def count(chosen: str, times: int) -> Counter[Symbol]:
            dumps, folder = Path(mkdtemp(dir=self.site.scratch)), self._packages[package]
            command = self._command([*callgrind(dumps), str(program)], chosen, times, 1, *flags)
            self.site.run(command, folder, PWD=str(folder), **_STEADY_RUNTIME)
            return read_dumps(dumps)[-1].counts

        start, few, many = count("^$", 1), count(pattern, 2), count(pattern, 2 + iterations)
        return Work([(many.total() - few.total()) / iterations], frozenset(many - start))

    def _selection(self, name: str) -> tuple[str, str, list[str]]:
        """Returns the package, pattern and flags that run this benchmark alone."""
        package, case = self._locate(name)
        # With several values of -cpu, a name ends in its own, or in nothing for 1.
        if "," not in self._flags.get("cpu", ""):
            return package, _pattern(case), []
        given = _PROCESSORS.search(case)
        count = given[1] if given and given[1] in self._flags["cpu"].split(",") else "1"
        case = case.removesuffix(f"-{count}") if count != "1" else case
        return package, _pattern(case), [f"-test.cpu={count}"]

    def _program(self, package: str) -> Path:
        if package not in self._programs:
            raise DriverError(f"it has no benchmarks in {package}")
        return self._programs[package]

    def _command(
        self, program: Sequence[str], pattern: str, iterations: int, repeats: int, *flags: str
    ) -> list[str]:
        given = [f"-test.{each[1:]}" for each in self._given(_TEST)]
        chosen = [f"-test.bench={pattern}", f"-test.benchtime={iterations}x", f"-test.count={repeats}"]
        return [*self.program[:-1], *program, "-test.run=^$", *given, *chosen, *flags, *self._custom]

    def _run(
        self, package: str, pattern: str, iterations: int, repeats: int, *flags: str
    ) -> tuple[list[Output], Finished]:
        command = self._command([str(self._program(package))], pattern, iterations, repeats, *flags)
        folder = self._packages[package]
        process = self.site.run(command, folder, PWD=str(folder))
        try:
            return self.site.reading.parse(process.stdout, package), process
        except InvalidInput:
            return [], process  # nothing matched

    @cached_property
    def _packages(self) -> dict[str, Path]:
        """The folder of each selected package that has benchmarks, by import path."""
        form = "{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}\t{{.Dir}}{{end}}"
        listed = self.site.run([*self._go("list"), "-f", form, *self._patterns]).stdout.decode()
        folders = {
            path: Path(folder) for path, _, folder in (line.partition("\t") for line in listed.splitlines())
        }
        return {
            path: folder
            for path, folder in folders.items()
            if any(b"func Benchmark" in file.read_bytes() for file in folder.glob("*_test.go"))
        }

    def _go(self, verb: str) -> list[str]:
        return [*self.program, verb, *self._given(_BUILD)]

    def _given(self, kinds: str) -> list[str]:
        return [f"-{flag}={value}" for flag, value in self._flags.items() if re.fullmatch(kinds, flag)]

    def _locate(self, name: str) -> tuple[str, str]:
        """Returns a full name's package, and its name there."""
        if not (parts := _FULL_NAME.fullmatch(name)):
            raise DriverError(f"{name} is not the name of a Go benchmark")
        return parts[1] or next(iter(self._packages), ""), parts[2]


def _pattern(case: str) -> str:
    """Returns the `-bench` pattern for one case. Go matches each part between slashes by itself."""
    return "/".join("^" + re.sub(r"[^\w\x80-\U0010ffff]", r"\\\g<0>", part) + "$" for part in case.split("/"))
