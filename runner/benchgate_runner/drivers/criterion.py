"""`cargo bench` with Criterion. Each program is built once, and a turn runs one benchmark in it."""

import json
import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Self

from benchgate.model.profiles import Cost, Profile
from benchgate_runner.drivers import cargo
from benchgate_runner.drivers.compiled import perf
from benchgate_runner.drivers.compiled.binary import Binary
from benchgate_runner.drivers.compiled.counting import Count, SamplingDriver
from benchgate_runner.drivers.compiled.criterion_runs import criterion_counts
from benchgate_runner.drivers.compiled.reach import change_of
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
from benchgate_runner.drivers.launchers import find_program
from benchgate_runner.drivers.patterns import exactly
from benchgate_runner.processes import Finished

_BEFORE_BENCH = re.compile(r"(?:(?:\+\S+|--(?:config|color) \S+|-Z \S+|-\S+) )*")
_MANIFESTS = ("Cargo.toml", "Cargo.lock", "*/Cargo.toml", "*/*/Cargo.toml")
_MARK = b"when running with cargo-criterion"  # in each version that reads CRITERION_HOME
_LISTED = re.compile(r"^(.+): bench(?:mark)?$", re.MULTILINE)
_SHORTENED = re.compile(r"(.{25,100})\.\.\.(?: #\d+)?")  # a title keeps 100 bytes of a name
# A part of the suite keeps these, and goes without the filter and the flags about baselines and plots.
_KEPT = (
    "--sample-size",
    "--warm-up-time",
    "--measurement-time",
    "--nresamples",
    "--output-format",
    "--confidence-level",
    "--significance-level",
)
_FEWEST_SAMPLES = "--sample-size=10"
_WHOLE_SECONDS = (_FEWEST_SAMPLES, "--warm-up-time=1", "--measurement-time=1")  # the least that 0.3 takes
_WARM_UP_SHARE, _PROBE_SECONDS = 0.1, 0.001


@dataclass(frozen=True, slots=True)
class _Case:
    program: cargo.Program
    full_name: str  # which the filter matches
    minor: int  # of Criterion's version: 3, 4, or 5 for any later one


class CriterionDriver(SamplingDriver, ProcessDriver):
    builds_itself = True
    is_compiled, shares_packages = True, False
    profilers = (Cost.WORK, Cost.TIME)

    def __init__(self, command: Sequence[str], start: int, site: Site) -> None:
        super().__init__(command, start, site)
        verb = command.index("bench", start)
        end = [*command, "--"].index("--", verb)
        self._launchers, self._cargo = command[:start], command[start:verb]
        self._options, self._passed_on = command[verb + 1 : end], command[end + 1 :]
        self._home = site.scratch / "criterion"
        self._cases: defaultdict[str, list[_Case]] = defaultdict(list)
        self._seconds: dict[str, float] = {}  # of an iteration

    @classmethod
    def recognise(cls, command: Sequence[str], site: Site) -> Self | None:
        start = find_program(command, "cargo")
        if start is None or "bench" not in command[start:]:
            return None
        driver = cls(command, start, site)
        if not _BEFORE_BENCH.fullmatch("".join(f"{''.join(word.split())} " for word in driver._cargo[1:])):
            return None
        return driver if "--no-run" not in driver._options and driver._depends_on_criterion() else None

    def prepare(self) -> None:
        self._cases.clear()
        for program in cargo.build(self._launchers, self._cargo, self._options, self._passed_on, self.site):
            if _MARK in program.executable.read_bytes():
                self._add(program)
            elif program.is_bench or self._list(program, "--list"):
                raise DriverError(
                    f"{program.sources[0].name} is not for Criterion; choose targets with --bench, or give --one"
                )

    def part_of_suite(self, names: Sequence[str]) -> list[Invocation]:
        by_program = defaultdict(list)
        for case in map(self._case, names):
            by_program[case.program.executable].append(case)
        kept = [f"{flag}={value}" for flag in _KEPT for value in cargo.values_of(flag, self._passed_on)]
        kept += {"--quick"}.intersection(self._passed_on)
        return [
            Invocation(
                self._command(cases[0].program, exactly(*(each.full_name for each in cases)), *kept),
                [str(self._home)] if self.site.output_paths else [],
            )
            for cases in by_program.values()
        ]

    def names(self) -> list[str]:
        names = []
        for name, cases in self._cases.items():
            targets = dict.fromkeys(each.program.executable.name.rpartition("-")[0] for each in cases)
            # On the console, namesakes have their target before them. In the folder they overwrite each other.
            is_shared = len(targets) > 1 and not self.site.output_paths
            names += [f"{target}::{name}" for target in targets] if is_shared else [name]
        return names

    def defines(self, file: Path, name: str) -> bool:
        if len(cases := self._cases.get(name, [])) != 1 or not (cases[0].program.is_bench and file.is_file()):
            return False
        root, *others = cases[0].program.sources
        # A target can take in the code under test as a module.
        is_module = file.resolve() in others and root.parent in file.resolve().parents
        return file.resolve() == root or (is_module and b"criterion::" in file.read_bytes())

    def turn(self, name: str, iterations: int, repeats: int) -> Turn:
        case = self._case(name)
        if case.minor == 3:
            length: Sequence[str] = _WHOLE_SECONDS
        elif iterations * repeats == 1 and case.minor > 4:  # 0.4 would report a constant
            length = ["--quick", "--measurement-time=0.000001"]  # one iteration, and not ten samples
        else:
            if name not in self._seconds:
                self._seconds[name] = min(self._measure(case, _lasting(_PROBE_SECONDS), 1).results[0].samples)
            length = _lasting(iterations * repeats * self._seconds[name])
        turn = self._measure(case, length, repeats)
        for result in turn.results:
            result.name = name
        return turn

    def has_exact_turns(self, name: str) -> bool:
        return False

    def toolchain(self) -> dict[str, str]:
        first = next((cases[0].program for cases in self._cases.values()), None)
        return self._binary(first).toolchain() if first else {}

    def unaffected(self, changed: Collection[Path], base: Callable[[], Driver]) -> list[str]:
        built = cache(base)
        by_program: dict[Path, list[str]] = defaultdict(list)
        for name, (case, *namesakes) in self._cases.items():
            by_program[case.program.executable] += [] if namesakes else [name]

        def builds(binary: Binary, name: str) -> tuple[Binary, Binary] | None:
            if not (isinstance(other := built(), CriterionDriver) and name in other._cases):
                return None
            return binary, other._binary(other._cases[name][0].program)

        unaffected = []
        with change_of(changed, self.site, self.suite().command) as change:
            for names in filter(None, by_program.values()):
                cases = list(map(self._case, names))
                binary, pattern = self._binary(cases[0].program), exactly(*(each.full_name for each in cases))
                once = partial(self._run, cases[0].program, pattern, ["--test"])
                if not change.can_reach(binary, once, partial(builds, binary, names[0])):
                    unaffected += names
        return unaffected

    def _counts(self, name: str, seconds: float) -> Iterator[Count]:
        case = self._case(name)

        def command(before: Sequence[str]) -> list[str]:
            return self._command(case.program, exactly(case.full_name), "--profile-time=1", before=before)

        return criterion_counts(self.site, command, seconds)

    def _profile(self, name: str, seconds: float, cost: Cost) -> Profile:
        case = self._case(name)
        length = _WHOLE_SECONDS if case.minor == 3 else _lasting(2 * perf.BATCH_SECONDS)
        return perf.sampled(
            self.site, lambda before: self._measure(case, length, 1, before).results[0].samples[0]
        )

    def _binary(self, program: cargo.Program) -> Binary:
        return Binary(program.executable, self.site, program.launch)

    def _measure(self, case: _Case, length: Sequence[str], repeats: int, before: Sequence[str] = ()) -> Turn:
        process = self._run(case.program, exactly(case.full_name), length, before)
        if not (files := list(self._home.rglob("new/sample.json"))):
            raise NoSuchBenchmark
        for file in files:
            _merge_samples(file, repeats)
        outputs = self.site.turn_reading("criterion-folder").read(
            [str(file.with_name("estimates.json")) for file in files]
        )
        return Turn.of_process(results_named(case.full_name, outputs), process)

    def _run(
        self, program: cargo.Program, pattern: str, length: Sequence[str], before: Sequence[str] = ()
    ) -> Finished:
        shutil.rmtree(self._home, ignore_errors=True)  # or Criterion would compare this run with the last
        return self.site.run(self._command(program, pattern, "--nresamples=10", *length, before=before))

    def _command(
        self, program: cargo.Program, pattern: str, *flags: str, before: Sequence[str] = ()
    ) -> list[str]:
        return program.command(
            "--bench", "--noplot", *flags, pattern, before=before, CRITERION_HOME=str(self._home)
        )

    def _add(self, program: cargo.Program) -> None:
        minor = self._minor_version(program)
        for title in self._list(program, *program.arguments):
            name = full_name = title
            if (shortened := _SHORTENED.fullmatch(title)) and len(title.encode()) > 100:
                full_name = self._full_name(program, title, shortened[1], minor)
                name = full_name if self.site.output_paths else title  # the console has only titles
            self._cases[name].append(_Case(program, full_name, minor))

    def _minor_version(self, program: cargo.Program) -> int:
        for minor, new_flag in ((5, "--exact"), (4, "--quick")):
            with suppress(DriverError):
                self._list(program, "--bench", "--list", new_flag)
                return minor
        return 3

    def _full_name(self, program: cargo.Program, title: str, start: str, minor: int) -> str:
        """Returns the name that a title was cut from, which only a run's files have."""
        self._run(
            program,
            exactly(start).removesuffix("$"),
            _lasting(_PROBE_SECONDS) if minor > 3 else _WHOLE_SECONDS,
        )
        saved = [json.loads(file.read_bytes()) for file in self._home.rglob("new/benchmark.json")]
        return next((each["full_id"] for each in saved if each["title"] == title), title)

    def _list(self, program: cargo.Program, *arguments: str) -> list[str]:
        printed = self.site.run(program.command(*arguments, CRITERION_HOME=str(self._home))).stdout
        return _LISTED.findall(printed.decode(errors="replace"))

    def _case(self, name: str) -> _Case:
        if len(cases := self._cases.get(name, [])) != 1:
            is_shared = cases or len(self._cases.get(name.partition("::")[2], [])) > 1
            raise DriverError("several benchmarks have this name") if is_shared else NoSuchBenchmark
        return cases[0]

    def _depends_on_criterion(self) -> bool:
        folder = (
            self.site.folder / ["Cargo.toml", *cargo.values_of("--manifest-path", self._options)][-1]
        ).parent
        package = next((each for each in (folder, *folder.parents) if (each / "Cargo.toml").exists()), None)
        files = (file for pattern in _MANIFESTS for file in package.glob(pattern)) if package else ()
        return any(re.search(rb"\bcriterion\b(?!-)", file.read_bytes()) for file in files)


def _lasting(seconds: float) -> list[str]:
    seconds = max(seconds, _PROBE_SECONDS)
    return [
        _FEWEST_SAMPLES,
        f"--warm-up-time={seconds * _WARM_UP_SHARE:.6f}",
        f"--measurement-time={seconds:.6f}",
    ]


def _merge_samples(file: Path, count: int) -> None:
    """Joins neighbouring samples until there are `count`, so that each is a batch of the length asked for."""
    saved = json.loads(file.read_bytes())
    total = len(saved["iters"])
    bounds = sorted({total * place // count for place in range(count + 1)})
    for key in ("iters", "times"):
        saved[key] = [sum(saved[key][start:end]) for start, end in pairwise(bounds)]
    file.write_text(json.dumps(saved))
