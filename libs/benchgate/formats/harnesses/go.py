"""`go test -bench`, with or without `-v` and `-json`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from msgspec.structs import replace

from benchgate.formats.document import Document
from benchgate.formats.logs import refuse_cut
from benchgate.formats.model import Output, Result, Source
from benchgate.formats.open_units import open_unit
from benchgate.formats.provenance import platform_context, stated, stated_machine
from benchgate.formats.results import (
    Bounds,
    around,
    around_events,
    failed,
    measured,
    median,
    optional,
    skipped,
    unfinished,
)
from benchgate.model.directions import Direction
from benchgate.model.units import Unit, counts_collections, metric_name, parse_unit

_NAME = r"Benchmark(?![a-z]|DotNet)\S*+"
_VALUE = r"[-+]?+(?:\d++\.?+\d*+(?:[eE][-+]?\d++)?+|NaN|Inf)"
_PAIRS = rf"(?:[ \t]++{_VALUE}[ \t]++(?![\d.]+(?!\S))\S++)++[ \t]*$"  # "12.5 ns/op  3 B/op"
_TELLTALE = re.compile(rf"\n(?:{_NAME}(?:[ \t]+\d| *\t)|goos: |FAIL\t| *--- (?:FAIL|SKIP): Benchmark)")
# The result lines of one benchmark that follow each other, or any other line.
_LINES = re.compile(
    rf"(?=\n(?P<name>{_NAME}))(?:\n(?P=name)[ \t]++(?P<iterations>[1-9]\d*+){_PAIRS}){{1,1000}}|\n.*",
    re.MULTILINE,
)
# Go prints a name, runs the benchmark and then prints the numbers, so its prints can surround the name.
_STARTED = re.compile(rf"({_NAME}) *\t")
_LATE_NUMBERS = re.compile(rf"(?<![\d.])(\d++)(?=\t)({_PAIRS})")
_OUTCOME = re.compile(rf"--- (FAIL|SKIP): ({_NAME}).*((?:\n[ \t]+(?!---)\S.*)*)")
_PANIC = re.compile(r"(?:^|\t)((?:panic|fatal error): .*)")
_SETTING = re.compile(r"(goos|goarch|pkg|cpu):(.*)")
_CONFIGURATION = re.compile(r"([a-z][^\sA-Z:]*):(?:[ \t]+(.*))?")  # as benchstat reads it
_DIRECTION = re.compile(r"Unit (\S+) .*?better=(higher|lower)")
_VERDICT = re.compile(r"(ok|FAIL) *\t(\S+)")
_PART_OF_RESULT = re.compile(rf"{_NAME}(?: *$|[ \t]+\d)|(?:.*?Benchmark.*|.*  )\b\d++\t|\d+\t")
_WHOLE_UNITS = ("/op", "/s", "/sec")

HARNESS = "go"
_PROCESSORS = re.compile(r"-\d+$")
_BUILT_IN_UNITS = ("ns/op", "sec/op", "MB/s", "B/op", "allocs/op")
_MOST_FACTS = 50
_MEGABYTES_STEP = 0.01  # Go prints MB/s with two decimals
_ITERATIONS_VARY = 2  # the factor between the iterations that two runs fit in the same time


def read(document: Document) -> Iterator[Output]:
    log = _Log(document.log + _json_events_as_log(document))
    printed: defaultdict[str, set[str]] = defaultdict(set)
    announced: set[str] = set()
    for package in log.packages:
        printed[package.settings.get("pkg", "")].update(each.name for each in package.rows)
        announced |= package.announced
    suffixes = {path: _shared_suffix(names, announced) for path, names in printed.items()}
    for package in log.packages:
        settings = package.settings
        suffix = suffixes[settings.get("pkg", "")]
        if package.rows or package.problems or package.failure:
            results = _measured(package, suffix, log.lower_is_better, document.higher_is_better)
            yield Output(
                HARNESS,
                [*results, *(_unmeasured(package, suffix) if package.problems else ())],
                platform_context(settings.get("goos"), settings.get("goarch")),
                stated_machine(settings.get("cpu")),
                stated(gomaxprocs=suffix[1:]),
                failure=package.failure,
            )


@dataclass(slots=True)
class _Rows:
    """The lines of one benchmark that follow each other, as with `-count`."""

    name: str
    configuration: Source
    by_unit: defaultdict[str, list[float]]  # the values, by their printed unit
    iterations: float = 0.0  # of the last line


@dataclass
class _Package:
    """What one package's test binary printed."""

    settings: dict[str, str]
    rows: list[_Rows] = field(default_factory=list)
    announced: set[str] = field(default_factory=set)  # with -v, names as they are without the -N suffix
    problems: dict[str, Result] = field(default_factory=dict)
    failure: str | None = None


class _Log:
    """A log, split into its packages."""

    def __init__(self, log: str) -> None:
        self.packages = [_Package({})]
        self.lower_is_better: dict[str, bool] = {}  # by unit, where the log says
        self._log = log
        self._running = ""
        self._configuration: Source = ()
        if not _TELLTALE.search(log):
            return
        refuse_cut(log, lambda line: _PART_OF_RESULT.match(line) and not line.rstrip().endswith(_WHOLE_UNITS))
        for lines in _LINES.finditer(log):
            if name := lines["name"]:
                self._abandon_running()
                self._add_rows(name, lines["iterations"], lines[0])
            elif text := lines[0][1:]:
                self._read_package_line(text)
                self._read_benchmark_line(text, lines.start() + 1)
        self._abandon_running()

    def _add_rows(self, name: str, iterations: str, pairs: str) -> None:
        rows = self.packages[-1].rows
        if not (rows and rows[-1].name == name and rows[-1].configuration == self._configuration):
            rows.append(_Rows(name, self._configuration, defaultdict(list)))
        rows[-1].iterations = float(iterations)
        by_unit, fields = rows[-1].by_unit, iter(pairs.split())
        for value, unit in zip(fields, fields, strict=True):
            if value != name:  # a line's first pair is its name and its iterations
                by_unit[unit].append(float(value))

    def _read_package_line(self, text: str) -> None:
        package = self.packages[-1]
        if setting := _SETTING.match(text):
            key, value = setting[1], setting[2].strip()
            if package.rows and package.settings.get(key, "") != value:
                self.packages.append(_Package(dict(package.settings)))
            self.packages[-1].settings[key] = value
        elif direction := _DIRECTION.match(text):
            self.lower_is_better[direction[1]] = direction[2] == "lower"
        elif verdict := _VERDICT.match(text):
            self._abandon_running()
            if not package.rows:  # Go prints the settings only once a benchmark has worked
                package.settings["pkg"] = verdict[2]
            if verdict[1] == "FAIL" and all(problem.skipped for problem in package.problems.values()):
                package.failure = package.failure or " ".join(text.split())
            self.packages.append(_Package(package.settings | {"pkg": ""}))
        elif ("panic: " in text or "fatal error: " in text) and (panic := _PANIC.search(text)):
            package.failure = package.failure or panic[1]
        # What a running benchmark prints only looks like configuration.
        elif not (self._running or package.announced) and (fact := _CONFIGURATION.fullmatch(text)):
            facts = dict(self._configuration) | {fact[1]: (fact[2] or "").strip()}
            self._configuration = tuple(facts.items())[-_MOST_FACTS:]

    def _read_benchmark_line(self, text: str, offset: int) -> None:
        package = self.packages[-1]
        if "Benchmark" in text and text[0].strip():
            if started := _STARTED.search(text):
                self._abandon_running()
                self._running = started[1]
            elif " " not in text:
                package.announced.add(text)
        if "--- " in text and (outcome := _OUTCOME.match(self._log, offset + text.index("--- "))):
            report = failed if outcome[1] == "FAIL" else skipped
            package.problems[outcome[2]] = report(outcome[2], " ".join(outcome[3].split()))
            self._running = ""
        elif self._running and (numbers := _LATE_NUMBERS.search(text)):
            if numbers[1] == "0":  # it stopped after its trial iteration, and the numbers are NaN
                package.problems[self._running] = skipped(self._running, "it ran no iterations")
            else:
                self._add_rows(self._running, numbers[1], numbers[2])
            self._running = ""

    def _abandon_running(self) -> None:
        if self._running:
            package = self.packages[-1]
            package.problems.setdefault(self._running, unfinished(self._running, package.failure))
            self._running = ""


def _json_events_as_log(document: Document) -> str:
    # Packages run side by side, and a line can come in several events.
    by_package: defaultdict[str, list[str]] = defaultdict(list)
    for event in document.objects_with("Action", "Output"):
        by_package[str(event.get("Package"))].append(str(event["Output"]))
    return "".join("\n" + "".join(pieces) for pieces in by_package.values())


def _shared_suffix(names: set[str], announced: set[str]) -> str:
    """Returns the "-8" that Go adds for GOMAXPROCS, which would rename every case on another machine.

    It is known to be Go's only if all names end in it. Otherwise `-cpu` gave several values, or GOMAXPROCS
    was 1 and the numbers are the author's, and either way they tell cases apart.
    """
    suffixes = {match[0] if (match := _PROCESSORS.search(name)) else "" for name in names}
    return suffixes.pop() if len(suffixes) == 1 and not names & announced else ""


def _case_name(package: _Package, printed_name: str, suffix: str) -> str:
    path, name = package.settings.get("pkg"), printed_name.removesuffix(suffix)
    return f"{path}.{name}" if path else name


def _measured(
    package: _Package, suffix: str, directions: dict[str, bool], higher_is_better: bool
) -> Iterator[Result]:
    for rows in package.rows:
        name = _case_name(package, rows.name, suffix)
        parameters = _parameters(rows.name.removesuffix(suffix)) if "=" in rows.name else None
        for printed_unit, samples in rows.by_unit.items():
            unit = _unit(printed_unit, directions.get(printed_unit), higher_is_better)
            is_time = unit.metric == "time"
            interval = None if is_time else _rounding(printed_unit, unit, rows.by_unit, rows.iterations)
            result = measured(name, unit.metric, unit, samples=samples, interval=interval)
            result.parameters, result.source = parameters, rows.configuration
            yield result if is_time else optional(result)


def _parameters(name: str) -> dict[str, str] | None:
    return dict(part.split("=", 1) for part in name.split("/")[1:] if "=" in part[1:]) or None


def _rounding(printed: str, unit: Unit, by_unit: dict[str, list[float]], iterations: float) -> Bounds | None:
    """Returns the range that a number stands for, where Go's way of printing it hides a wide one."""
    if printed == "B/op" and not any(by_unit.get("allocs/op", [1])) and (size := median(by_unit[printed])):
        # Without an allocation in each iteration, this is a total over however many the machine managed.
        return size / _ITERATIONS_VARY, size * _ITERATIONS_VARY
    if printed == "MB/s":
        return around(median(by_unit[printed]), None, step=_MEGABYTES_STEP)
    if unit.name == "count" and printed.endswith("/op") and counts_collections(unit.metric):
        return around_events(median(by_unit[printed]), 1 / iterations)
    return None


@lru_cache(maxsize=1024)
def _unit(printed: str, lower_is_better: bool | None, higher_is_better: bool) -> Unit:
    is_own = printed not in _BUILT_IN_UNITS
    unit = open_unit(printed, higher_is_better and is_own)
    if is_own and unit.metric in {parse_unit(built_in).metric for built_in in _BUILT_IN_UNITS}:
        # Such as ops/s beside MB/s, which are both throughputs.
        unit = replace(open_unit(printed, higher_is_better, printed), metric=metric_name(printed))
    return unit if lower_is_better is None else unit.directed(Direction(lower_is_better))


def _unmeasured(package: _Package, suffix: str) -> Iterator[Result]:
    # A failing sub-benchmark fails its parents too, which are no cases of their own.
    parents = {name[: slash.start()] for name in package.problems for slash in re.finditer("/", name)}
    for printed_name, problem in package.problems.items():
        if printed_name not in parents:
            yield replace(problem, name=_case_name(package, printed_name, suffix))
