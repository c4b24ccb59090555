"""A built Google Benchmark program. A turn runs it with more flags, which override the user's earlier ones."""

import json
import mmap
import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from benchgate.formats.model import Result
from benchgate.formats.namesakes import numbered_names
from benchgate.model.profiles import Cost, Profile
from benchgate_runner.drivers.compiled import perf
from benchgate_runner.drivers.compiled.binary import Binary, find_executable
from benchgate_runner.drivers.compiled.counting import Count, SamplingDriver
from benchgate_runner.drivers.compiled.google_benchmark_runs import LoopCounter
from benchgate_runner.drivers.compiled.reach import change_of
from benchgate_runner.drivers.driver import (
    Driver,
    DriverError,
    Invocation,
    ProcessDriver,
    Site,
    Turn,
    results_named,
)
from benchgate_runner.drivers.launchers import program_places
from benchgate_runner.drivers.patterns import exactly, is_benchmarks_own
from benchgate_runner.processes import Finished

_FLAG = re.compile(r"--benchmark_(filter|min_time|repetitions|format|out|out_format|\w+_aggregates_only)\b")
_LIBRARY = (b"libbenchmark", b"--benchmark_list_tests")  # of the shared library, and of the static one
_SOURCES = (".cc", ".cpp", ".cxx", ".c++", ".cu", ".mm")
_CONSOLE_METRICS = ("time", "cpu_time")
_PROBE_SECONDS = 0.001
_OVERSHOOT = 1.4  # the library aims this far beyond min_time
# By version
_BY_CODSPEED = (b"Instance15RunInstrumented", b"Instance13RunSimulation", b"Instance11RunAnalysis")
_RUN_OTHER_CODE = {"system", "popen", "fork", "vfork", "posix_spawn", "posix_spawnp", "dlopen", "connect"}


class GoogleBenchmarkDriver(SamplingDriver, ProcessDriver):
    is_compiled, shares_packages = True, False
    profilers = (Cost.WORK, Cost.TIME)

    def __init__(self, command: Sequence[str], start: int, site: Site) -> None:
        super().__init__(command, start, site)
        self._file = site.scratch / "results"
        self._takes_iterations = False
        self._seconds: dict[str, float] = {}  # of an iteration, by the clock that min_time is compared with

    @classmethod
    def recognise(cls, command: Sequence[str], site: Site) -> Self | None:
        places = program_places(command)
        start = next((place for place in places if _holds(command[place], _LIBRARY, site)), None)
        if start is None:
            return cls(command, 0, site) if any(map(_FLAG.match, command)) else None
        # CodSpeed's copy of the library times nothing. It marks each benchmark, and is counted as a plain command.
        return None if _holds(command[start], _BY_CODSPEED, site) else cls(command, start, site)

    def prepare(self) -> None:
        # `--benchmark_min_time=5x` came with 1.8. A bare number of seconds works in every version.
        with suppress(DriverError):
            self._takes_iterations = b"<integer>x" in self.site.run([*self._command(), "--help"]).stdout

    def part_of_suite(self, names: Sequence[str]) -> list[Invocation]:
        paths = [str(self._file)] if self.site.output_paths else []
        return [Invocation(self._command(filter=exactly(*names)), paths)]

    def names(self) -> list[str]:
        listed, own_lines = (
            self.site.run(self._command(list_tests="true", format="console", **flags)).stdout.splitlines()
            for flags in ({}, {"filter": "^$"})  # what `main` prints itself comes with no benchmark too
        )
        return numbered_names(line.decode(errors="replace") for line in listed if line not in own_lines)

    def defines(self, file: Path, name: str) -> bool:
        is_apart = is_benchmarks_own(os.path.relpath(file, self.site.folder))
        if not (is_apart and file.suffix in _SOURCES and file.is_file()):
            return False
        first, second, *_ = (re.escape(part.partition("<")[0]) for part in f"{name}/".split("/"))
        registrations = (
            rf"\bBENCHMARK(?!\w*_F\b)\w*\s*\(\s*{first}\s*[,)<]",
            rf"\bBENCHMARK\w*_F\s*\(\s*{first}\s*,\s*{second}\s*[,)]",
            rf'\b(?:RegisterBenchmark|Name)\s*\(\s*"{first}[/<"]',
        )
        return bool(re.search("|".join(registrations), file.read_text(errors="replace")))

    def turn(self, name: str, iterations: int, repeats: int) -> Turn:
        results, process = self._run(name, self._min_time(name, iterations), repeats)
        if re.search(r"/manual_time\b|/threads:(?!1$)", name):
            return Turn(results)  # its time is not what has passed during one iteration
        if "/process_time" in name:  # otherwise `cpu_time` leaves out the threads that the benchmark starts
            return Turn(results, _samples(results, "cpu_time"))
        return Turn.of_process(results, process)

    def has_exact_turns(self, name: str) -> bool:
        return self._takes_iterations and not re.search("/(threads|iterations|min_time):", name)

    def toolchain(self) -> dict[str, str]:
        return binary.toolchain() if (binary := self._binary()) else {}

    def unaffected(self, changed: Collection[Path], base: Callable[[], Driver]) -> list[str]:
        if not (binary := self._binary()):
            return []

        def builds() -> tuple[Binary, Binary] | None:
            other = driver._binary() if isinstance(driver := base(), GoogleBenchmarkDriver) else None
            return (binary, other) if other else None

        once = self._command(min_time=f"1e-9{self._suffix}", repetitions="1")
        with change_of(changed, self.site, self.suite().command) as change:
            run = partial(self.site.run, once)
            # Of a static program it is unknown.
            runs_other_code = not binary.libraries or bool(binary.imports() & _RUN_OTHER_CODE)
            return [] if change.can_reach(binary, run, builds, runs_other_code) else self.names()

    def _counts(self, name: str, seconds: float) -> Iterator[Count]:
        if not self._binary():
            raise DriverError("the command is not the built program itself")
        counter = LoopCounter(self.site, name, partial(self._counted_command, name), self._last_run)
        return counter.counts(seconds)

    def _counted_command(self, name: str, seconds: str, repeats: int, before: Sequence[str]) -> list[str]:
        command, start = self._one(name, seconds + self._suffix, repeats), len(self.program) - 1
        # A warm-up has as many iterations as time allows. Only versions that have one know the flag.
        has_warm_up = "min_warmup_time" in " ".join([*self.suite().command, *self.site.environment]).lower()
        return [*command[:start], *before, *command[start:], *["--benchmark_min_warmup_time=0"] * has_warm_up]

    def _last_run(self) -> tuple[int, int]:
        listed = json.loads(self._file.read_bytes() or "{}").get("benchmarks", [])  # empty if nothing matched
        rows = [each for each in listed if "aggregate_name" not in each]
        if not rows:
            raise DriverError(
                "it sets its own length and reports only aggregates, so its iterations are unknown"
            )
        # A memory manager has a pass of its own.
        return rows[-1].get("iterations", 0), "allocs_per_iter" in rows[-1]

    def _profile(self, name: str, seconds: float, cost: Cost) -> Profile:
        def run(before: Sequence[str]) -> float:
            return _samples(self._run(name, f"{perf.BATCH_SECONDS}{self._suffix}", 1, before)[0], "time")[0]

        return perf.sampled(self.site, run)

    def _binary(self) -> Binary | None:
        """Returns the program, unless the command is a script that starts it."""
        *launch, word = self.program
        path = find_executable(word, self.site)
        return Binary(path, self.site, launch) if path and _holds(word, _LIBRARY, self.site) else None

    @property
    def _suffix(self) -> str:
        return "s" if self._takes_iterations else ""

    def _min_time(self, name: str, iterations: int) -> str:
        """Returns the value of `--benchmark_min_time` that gives about this many iterations."""
        # Versions differ in whether a time is that of one thread's iteration, so threads are given seconds.
        if self._takes_iterations and "/threads:" not in name:
            return f"{iterations}x"
        suffix = self._suffix
        if iterations == 1 or re.search("/(iterations|min_time):", name):  # these override the flag
            return f"1e-9{suffix}"
        if name not in self._seconds:
            clock = "time" if re.search(r"/(real|manual)_time\b", name) else "cpu_time"
            self._seconds[name] = min(_samples(self._run(name, f"{_PROBE_SECONDS}{suffix}", 1)[0], clock))
        return f"{iterations * self._seconds[name] / _OVERSHOOT:.3g}{suffix}"

    def _run(
        self, name: str, min_time: str, repeats: int, before: Sequence[str] = ()
    ) -> tuple[list[Result], Finished]:
        self._file.unlink(missing_ok=True)
        process = self.site.run([*before, *self._one(name, min_time, repeats)])
        if not self._file.exists():
            raise DriverError("the command does not pass Google Benchmark's flags on; give --one")
        printed = self._file.read_bytes()  # empty if nothing matched
        results = results_named(
            name, self.site.turn_reading("google-benchmark").parse(printed, name) if printed else []
        )
        return [
            replace(each, samples=each.samples or [each.value])  # `ReportAggregatesOnly()` leaves no samples
            for each in results
            if each.metric in _CONSOLE_METRICS or self._suite_is_json
        ], process

    def _one(self, name: str, min_time: str, repeats: int) -> list[str]:
        return self._command(
            filter=exactly(name),
            min_time=min_time,
            repetitions=str(repeats),
            report_aggregates_only="false",
            out_format="json",
        )

    def _command(self, **flags: str) -> list[str]:
        # Even a listing empties the file that `--benchmark_out` names, so that is never the user's.
        added = [f"--benchmark_{flag}={value}" for flag, value in {**flags, "out": self._file}.items()]
        return [*self.program, *self.arguments, *added]

    @property
    def _suite_is_json(self) -> bool:
        flag, default = ("out_format", "json") if self.site.output_paths else ("format", "console")
        variable = f"BENCHMARK_{flag.upper()}"
        value = self.site.environment.get(variable, default)
        for word in (*self.program, *self.arguments):
            key, _, given = word.partition("=")
            value = given if key in (variable, f"--benchmark_{flag}") else value
        return value == "json"


def _samples(results: Sequence[Result], metric: str) -> Sequence[float]:
    return next((each.samples for each in results if each.metric == metric), results[0].samples)


def _holds(word: str, marks: Sequence[bytes], site: Site) -> bool:
    """Returns whether the word names a built program that has one of these marks."""
    if not (path := find_executable(word, site)):
        return False
    with (
        suppress(OSError, ValueError),  # unreadable, or empty
        path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as program,
    ):
        return program[:2] != b"#!" and any(program.find(mark) >= 0 for mark in marks)
    return False
