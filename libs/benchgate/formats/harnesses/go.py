"""`go test -bench`, with or without `-v` and `-json`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from msgspec.structs import replace

from benchgate.formats.document import Document
from benchgate.formats.go_log import GoLog, Package
from benchgate.formats.model import Output, Result
from benchgate.formats.platforms import platform_context, stated, stated_machine
from benchgate.formats.results import Bounds, around, around_events, directed, measured, median, optional
from benchgate.model.units import Unit, counts_collections, metric_name, parse_unit

HARNESS = "go"
_PROCESSORS = re.compile(r"-\d+$")
_BUILT_IN_UNITS = ("ns/op", "sec/op", "MB/s", "B/op", "allocs/op")
_MEGABYTES_STEP = 0.01  # Go prints MB/s with two decimals
_ITERATIONS_VARY = 2  # the factor between the iterations that two runs fit in the same time


def read(document: Document) -> Iterator[Output]:
    log = GoLog(document.log + _json_events_as_log(document))
    printed: defaultdict[str, set[str]] = defaultdict(set)
    announced: set[str] = set()
    for package in log.packages:
        printed[package.settings.get("pkg", "")].update(package.rows)
        announced |= package.announced
    suffixes = {path: _shared_suffix(names, announced) for path, names in printed.items()}
    for package in log.packages:
        settings = package.settings
        suffix = suffixes[settings.get("pkg", "")]
        if package.rows or package.problems or package.failure:
            yield Output(
                HARNESS,
                [
                    *_measured(package, suffix, log.lower_is_better, document.higher_is_better),
                    *_unmeasured(package, suffix),
                ],
                platform_context(settings.get("goos"), settings.get("goarch")),
                stated_machine(settings.get("cpu")),
                stated(gomaxprocs=suffix[1:]),
                failure=package.failure,
            )


def _json_events_as_log(document: Document) -> str:
    # Packages run side by side, and a line can come in several events.
    by_package: defaultdict[str, list[str]] = defaultdict(list)
    for event in document.objects_with("Action", "Output"):
        by_package[str(event.get("Package"))].append(str(event["Output"]))
    return "".join("\n" + "".join(pieces) for pieces in by_package.values())


def _shared_suffix(names: set[str], announced: set[str]) -> str:
    """The "-8" that Go adds for GOMAXPROCS, which would rename every case on another machine.

    It is known to be Go's only if all names end in it. Otherwise `-cpu` gave several values, or GOMAXPROCS
    was 1 and the numbers are the author's, and either way they tell cases apart.
    """
    suffixes = {match[0] if (match := _PROCESSORS.search(name)) else "" for name in names}
    return suffixes.pop() if len(suffixes) == 1 and not names & announced else ""


def _case_name(package: Package, printed_name: str, suffix: str) -> str:
    path, name = package.settings.get("pkg"), printed_name.removesuffix(suffix)
    return f"{path}.{name}" if path else name


def _measured(
    package: Package, suffix: str, directions: dict[str, bool], higher_is_better: bool
) -> Iterator[Result]:
    for printed_name, rows in package.rows.items():
        name = _case_name(package, printed_name, suffix)
        parts = printed_name.removesuffix(suffix).split("/")[1:]
        parameters = dict(part.split("=", 1) for part in parts if "=" in part[1:]) or None
        fields = " ".join(rows).split()
        by_unit: defaultdict[str, list[float]] = defaultdict(list)
        for value, printed_unit in zip(map(float, fields[::2]), fields[1::2], strict=True):
            by_unit[printed_unit].append(value)
        for printed_unit, samples in by_unit.items():
            unit = _unit(printed_unit, directions.get(printed_unit), higher_is_better)
            interval = _rounding(printed_unit, unit, by_unit, package.iterations[printed_name])
            result = measured(
                name, unit.metric, unit, samples=samples, interval=interval, parameters=parameters
            )
            yield result if unit.metric == "time" else optional(result)


def _rounding(printed: str, unit: Unit, by_unit: dict[str, list[float]], iterations: float) -> Bounds | None:
    """The range that a number stands for, where Go's way of printing it hides a wide one."""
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
    unit = parse_unit(printed)
    if printed not in _BUILT_IN_UNITS:
        if unit.metric in {parse_unit(built_in).metric for built_in in _BUILT_IN_UNITS}:
            unit = Unit(
                unit.name, unit.scale, unit.lower_is_better, metric_name(printed)
            )  # ops/s beside MB/s
        if higher_is_better and unit.name != "s":
            unit = directed(unit, lower_is_better=False)
    return unit if lower_is_better is None else directed(unit, lower_is_better=lower_is_better)


def _unmeasured(package: Package, suffix: str) -> Iterator[Result]:
    # A failing sub-benchmark fails its parents too, which are no cases of their own.
    parents = {name[: slash.start()] for name in package.problems for slash in re.finditer("/", name)}
    for printed_name, problem in package.problems.items():
        if printed_name not in parents:
            yield replace(problem, name=_case_name(package, printed_name, suffix))
