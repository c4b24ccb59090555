"""A history with a row for each result, which is also what `benchgate export` writes."""

import csv
import io
from collections.abc import Iterable
from functools import lru_cache
from typing import TextIO
from urllib.parse import unquote

from benchgate.errors import InvalidInput
from benchgate.formats.csv_results import SKIPPED, row_points
from benchgate.formats.histories.csv_runs import origins
from benchgate.formats.merging import has_repeats, merge_repeats
from benchgate.formats.model import Origin, Output
from benchgate.formats.platforms import platform_context
from benchgate.formats.points import Case, Points
from benchgate.formats.tables import Table, guarded

_RESULT_COLUMNS = ("commit", "name", "metric", "value", "unit", "better")
_PLACE_COLUMNS = ("harness", "os", "arch", "context", "testbed", "machine")
_CONTEXT_ESCAPES = str.maketrans({"%": "%25", ";": "%3B", "=": "%3D"})


def read_long(table: Table, higher_is_better: bool) -> list[list[Output]]:
    places = zip(*map(table.texts, _PLACE_COLUMNS), strict=True)
    runs: dict[tuple[str, str], dict[tuple[str, ...], tuple[Origin, Points]]] = {}
    cases: dict[Case, Case] = {}
    for origin, place, point in zip(origins(table), places, row_points(table, higher_is_better), strict=True):
        if point:
            case, value = point
            key = origin.commit, origin.run_id  # not by time, which can be each result's own
            run = runs.get(key) or runs.setdefault(key, {})
            _, points = run.get(place) or run.setdefault(place, (origin, Points()))
            points.cases.append(cases.setdefault(case, case))
            points.values.append(value)
    return [[_output(*measured, *place) for place, measured in run.items()] for run in runs.values()]


def write_long_csv(outputs: Iterable[Output], file: TextIO) -> None:
    """Writes each result's value, without its samples. Open the file with `newline=""`."""
    file.write(",".join((*_RESULT_COLUMNS, *_PLACE_COLUMNS, "run_id", "error")) + "\r\n")
    # Nearly all of a row is the same as in other rows, so it is quoted once and not by a csv.writer for each.
    for output in outputs:
        origin = output.origin or Origin()
        commit, shared = _cells(origin.commit), _cells(*_place(output), origin.run_id)
        for result in output.results:
            before, after = _around_value(result.name, result.metric, result.unit, result.lower_is_better)
            value = SKIPPED if result.skipped else "" if result.value is None else result.value
            error = _cells(result.error) if result.error else ""
            file.write(f"{commit},{before},{value},{after},{shared},{error}\r\n")


@lru_cache(maxsize=1 << 17)
def _around_value(name: str, metric: str, unit: str, lower_is_better: bool) -> tuple[str, str]:
    return _cells(name, metric), _cells(unit, "lower" if lower_is_better else "higher")


def _cells(*texts: str) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(guarded, texts))
    return line.getvalue().removesuffix("\r\n")


def _place(output: Output) -> tuple[str, ...]:
    others = dict(output.context)
    system, architecture = others.pop("os", ""), others.pop("arch", "")
    context = ";".join(
        f"{key.translate(_CONTEXT_ESCAPES)}={value.translate(_CONTEXT_ESCAPES)}"
        for key, value in sorted(others.items())
    )
    return (output.harness, system, architecture, context, output.testbed, output.machine_key)


def _output(
    origin: Origin,
    points: Points,
    harness: str,
    system: str,
    architecture: str,
    context: str,
    testbed: str,
    machine: str,
) -> Output:
    pairs = [pair.partition("=") for pair in context.split(";") if pair]
    if not all(equals for _, equals, _ in pairs):
        raise InvalidInput(
            f"the context {context!r} is not KEY=VALUE;KEY=VALUE; correct it, or rename that column"
        )
    facts = {unquote(key): unquote(value) for key, _, value in pairs} | platform_context(system, architecture)
    results = merge_repeats(list(points)) if has_repeats(points.cases) else points
    return Output(harness, results, facts, origin=origin, testbed=testbed, machine_key=machine)
