"""`go test -bench`, with or without `-v` and `-json`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from benchgate.formats.document import Document
from benchgate.formats.logs import cut_short, unfinished_line
from benchgate.formats.model import Output, Result
from benchgate.formats.platforms import platform_context, stated_machine
from benchgate.formats.results import directed, failed, measured, skipped
from benchgate.units import metric_name, parse_unit

HARNESS = "go"
_NAME = r"Benchmark(?![a-z]|DotNet)\S*"
_VALUE = r"[-+]?(?:\d+(?:\.\d*)?(?:[eE][-+]?\d+)?|NaN|Inf)"
_NUMBERS = rf"\d+((?:[ \t]+{_VALUE}[ \t]+[^\s\d]\S*)++)[ \t]*$"
_LINE = re.compile(
    rf"""\n(?:(?P<result>(?P<name>{_NAME})[ \t]+{_NUMBERS})
    |(?P<started>(?P<running>{_NAME})[ ]*\t.*)
    |(?P<announced>{_NAME})$
    |(?P<late>(?=.*\t.*/(?:op|s)\b)(?:.*?[ ])??[ ]*(?<!\d)(?=\d+\t){_NUMBERS})
    |(?P<setting>(?:goos|goarch|pkg|cpu):[ ].*)
    |(?P<direction>Unit[ ](?P<unit>\S+)[ ].*?better=(?P<better>higher|lower))
    |(?P<end>(?P<verdict>ok|FAIL)[ ]*\t(?P<package>\S+)(?P<remark>.*))
    |(?P<panic>(?:panic|fatal[ ]error):[ ].*)
    |(?P<outcome>[ ]*---[ ](?:FAIL|SKIP):.*))""",
    re.MULTILINE | re.VERBOSE,
)
_OUTCOME = re.compile(rf"--- (FAIL|SKIP): ({_NAME}).*((?:\n[ \t]+(?!---)\S.*)*)")
_TRAILING_NUMBERS = re.compile(rf"(?<![\d.])(?=\d+\t){_NUMBERS}")
_PROCESSORS = re.compile(r"-(\d+)$")
_WHOLE_UNITS = ("/op", "/s", "/sec")


@dataclass
class _Package:
    """What one test binary printed."""

    settings: dict[str, str]
    rows: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    announced: set[str] = field(default_factory=set)  # with -v, names as they are without the -N suffix
    problems: dict[str, Result] = field(default_factory=dict)
    failure: str | None = None


def read(document: Document) -> Iterator[Output]:
    log = document.log + _json_events_as_log(document)
    if not re.search(rf"\n(?:{_NAME}[ \t]+\d|{_NAME} *\t|goos: |FAIL\t| *--- (?:FAIL|SKIP): Benchmark)", log):
        return
    _refuse_cut_line(unfinished_line(log))
    directions: dict[str, bool] = {}
    packages = list(_packages(log, directions))
    printed: defaultdict[str, set[str]] = defaultdict(set)
    for package in packages:
        printed[package.settings.get("pkg", "")].update(package.rows)
    for package in packages:
        settings = package.settings
        suffix = shared_suffix(printed[settings.get("pkg", "")], package.announced)
        yield Output(
            HARNESS,
            list(_results(package, suffix, directions, document.higher_is_better)),
            platform_context(settings.get("goos"), settings.get("goarch")),
            stated_machine(settings.get("cpu")),
            {"gomaxprocs": suffix[1:]} if suffix else {},
            failure=package.failure,
        )


def shared_suffix(names: set[str], announced: set[str]) -> str:
    """The "-8" that Go adds for GOMAXPROCS, which would rename every case on another machine.

    It is known to be Go's only if all names end in it. Otherwise `-cpu` gave several values, or GOMAXPROCS
    was 1 and the numbers are the author's, and either way they tell cases apart.
    """
    suffixes = {match[0] if (match := _PROCESSORS.search(name)) else "" for name in names}
    return suffixes.pop() if len(suffixes) == 1 and not names & announced else ""


def case_name(package: str, name: str) -> str:
    return f"{package}.{name}" if package else name


def metric_of(printed_unit: str) -> str:
    """Custom units are told apart from the built-in ones, so that "ops/s" can stand beside "MB/s"."""
    metric = parse_unit(printed_unit).metric
    built_in = {"time": ("ns/op", "sec/op"), "throughput": ("MB/s", "B/s"), "allocated_bytes": ("B/op",)}
    return metric if printed_unit in built_in.get(metric, (printed_unit,)) else metric_name(printed_unit)


def _json_events_as_log(document: Document) -> str:
    # Packages run side by side, and a line can come in several events.
    by_package: defaultdict[str, list[str]] = defaultdict(list)
    for event in document.objects_with("Action", "Output"):
        by_package[str(event.get("Package"))].append(str(event["Output"]))
    return "".join("\n" + "".join(pieces) for pieces in by_package.values())


def _refuse_cut_line(line: str) -> None:
    if re.match(rf"{_NAME}[ \t]+\d|[ ]*\d+\t", line) and not line.rstrip().endswith(_WHOLE_UNITS):
        raise cut_short(line)


def _packages(log: str, directions: dict[str, bool]) -> Iterator[_Package]:
    package = _Package({})
    running = ""  # Go prints a name, runs the benchmark, which may print too, and then prints the numbers
    for line in _LINE.finditer(log):
        kind = line.lastgroup
        if kind == "result":
            package.rows[line["name"]].append(line[3])
            if not running:
                continue
        text = line[0].strip()
        if running and kind in ("result", "started", "end"):
            package.problems.setdefault(running, failed(running, package.failure or "it gave no result"))
            running = ""
        if kind == "started":
            running = line["running"]
        if kind in ("started", "late") and running and (numbers := _TRAILING_NUMBERS.search(text)):
            package.rows[running].append(numbers[1])
            running = ""
        elif kind in ("started", "outcome") and (found := text.find("--- ")) >= 0:
            if outcome := _OUTCOME.match(log, log.index(text[found:], line.start())):
                build = failed if outcome[1] == "FAIL" else skipped
                package.problems[outcome[2]] = build(outcome[2], " ".join(outcome[3].split()))
                running = ""
        elif kind == "started" and "\tpanic: " in text:
            package.failure = package.failure or text[text.index("panic: ") :]
        elif kind == "announced":
            package.announced.add(text)
        elif kind == "direction":
            directions[line["unit"]] = line["better"] == "lower"
        elif kind == "panic":
            package.failure = package.failure or text
        elif kind == "setting":
            key, _, value = text.partition(":")
            if package.rows and package.settings.get(key) != value.strip():
                yield package
                package = _Package(dict(package.settings))
            package.settings[key] = value.strip()
        elif kind == "end":
            if not package.rows:  # Go prints the settings only when a benchmark has worked
                package.settings["pkg"] = line["package"]
            if line["verdict"] == "FAIL" and all(problem.skipped for problem in package.problems.values()):
                package.failure = package.failure or " ".join(text.split())
            yield package
            package = _Package({key: value for key, value in package.settings.items() if key != "pkg"})
    if running:
        package.problems.setdefault(running, failed(running, package.failure or "it gave no result"))
    yield package


def _results(
    package: _Package, suffix: str, directions: dict[str, bool], higher_is_better: bool
) -> Iterator[Result]:
    path = package.settings.get("pkg", "")
    for printed_name, rows in package.rows.items():
        name = printed_name.removesuffix(suffix)
        parameters = dict(part.split("=", 1) for part in name.split("/")[1:] if "=" in part[1:]) or None
        fields = " ".join(rows).split()
        by_unit: defaultdict[str, list[float]] = defaultdict(list)
        for value, printed_unit in zip(map(float, fields[::2]), fields[1::2], strict=True):
            by_unit[printed_unit].append(value)
        for printed_unit, samples in by_unit.items():
            unit = parse_unit(printed_unit)
            if printed_unit in directions:
                unit = directed(unit, lower_is_better=directions[printed_unit])
            elif higher_is_better and unit.name not in ("s", "B") and printed_unit != "allocs/op":
                unit = directed(unit, lower_is_better=False)
            yield measured(
                case_name(path, name), metric_of(printed_unit), unit, samples=samples, parameters=parameters
            )
    names = package.rows.keys() | package.problems.keys()
    parents = (
        {name[: slash.start()] for name in names for slash in re.finditer("/", name)}
        if package.problems
        else ()
    )
    for printed_name, problem in package.problems.items():
        # A failing sub-benchmark fails its parent too, which is no case of its own.
        if printed_name not in parents or not any(
            other.startswith(f"{printed_name}/") for other in package.problems
        ):
            problem.name = case_name(path, printed_name.removesuffix(suffix))
            yield problem
