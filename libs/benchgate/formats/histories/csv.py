"""Histories as CSV, long or wide."""

import csv
import io
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import compress
from typing import TextIO, overload
from urllib.parse import unquote

from msgspec.structs import replace

from benchgate.errors import InvalidInput
from benchgate.formats.harnesses.csv import SKIPPED, SUMMARY_ROWS, Case, other_columns, row_points
from benchgate.formats.merging import merge_repeats
from benchgate.formats.model import Origin, Output, Result, Source
from benchgate.formats.namesakes import has_repeats, tell_apart
from benchgate.formats.open_units import open_unit
from benchgate.formats.provenance import platform_context, unix_time
from benchgate.formats.tables import COMMIT_COLUMNS, Table, column_key, guarded, is_number
from benchgate.model.units import CANONICAL_UNITS, parse_unit

_RESULT_COLUMNS = ("commit", "name", "metric", "value", "unit", "better")
_PLACE_COLUMNS = ("harness", "os", "arch", "context", "testbed", "machine")
_CONTEXT_ESCAPES = str.maketrans({"%": "%25", ";": "%3B", "=": "%3D"})

_BRACKETED_UNIT = re.compile(r"(.*?)\s*\[([^\[\]]*)\]", re.DOTALL)
_PARENTHESISED_UNIT = re.compile(r"(.*?)\s*\(([^()]+)\)", re.DOTALL)
_DAY_NUMBER = re.compile(r"4\d{4}(?:[.,]\d+)?")  # how a spreadsheet holds a date from 2009 to 2036
# Columns that describe the run, though they can hold numbers.
_ATTRIBUTES = {*COMMIT_COLUMNS, "", "#", "id", "index", "branch", "version", "tag", "pr", "pull_request"}
_ATTRIBUTES |= {"run", "run_id", "build", "build_id", "build_number", "job", "job_id"}

_OF_A_RUN = ("branch", "run_id", "author", "message", "subject")
_TIME_COLUMNS = ("timestamp", "datetime", "date", "time")
_ROUNDED_HASH = re.compile(r"\d[.,]\d+E\+?\d+", re.IGNORECASE)
_HASH = re.compile(r"[0-9A-Fa-f]{7,64}")


@dataclass(frozen=True, slots=True)
class _Points(Sequence[Result]):
    """A run's results as bare numbers, since a history can have millions. Each is built when it is read."""

    cases: list[Case] = field(default_factory=list)
    values: "array[float]" = field(default_factory=lambda: array("d"))

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Iterator[Result]:
        return map(Case.result, self.cases, self.values)

    @overload
    def __getitem__(self, index: int) -> Result: ...
    @overload
    def __getitem__(self, index: slice) -> list[Result]: ...
    def __getitem__(self, index: int | slice) -> Result | list[Result]:
        if isinstance(index, slice):
            return list(_Points(self.cases[index], self.values[index]))
        return self.cases[index].result(self.values[index])


def read_long(table: Table, higher_is_better: bool) -> list[list[Output]]:
    """Reads a table with a row for each result, as `benchgate export` writes it."""
    places = zip(*map(table.texts, _PLACE_COLUMNS), strict=True)
    runs: dict[tuple[str, str], dict[tuple[str, ...], tuple[Origin, _Points]]] = {}
    cases: dict[Case, Case] = {}
    others, _ = other_columns(table, {*_PLACE_COLUMNS, *_TIME_COLUMNS, *COMMIT_COLUMNS, *_OF_A_RUN})
    for origin, place, (case, value) in zip(
        _origins(table), places, row_points(table, higher_is_better, others), strict=True
    ):
        if value is not None:
            key = origin.commit, origin.run_id  # not by time, which can be each result's own
            run = runs.get(key) or runs.setdefault(key, {})
            _, points = run.get(place) or run.setdefault(place, (origin, _Points()))
            points.cases.append(cases.setdefault(case, case))
            points.values.append(value)
    if others:
        _keep_apart([points for run in runs.values() for _, points in run.values()])
    return [[_output(*measured, place) for place, measured in run.items()] for run in runs.values()]


def _keep_apart(runs: list[_Points]) -> None:
    """Gives a case that any run tells from a namesake that name in every run, also where it stands alone."""
    names: dict[tuple[str, Source], str] = {}
    for cases in dict.fromkeys(tuple(points.cases) for points in runs if has_repeats(points.cases)):
        tell_apart(results := [case.result(0.0) for case in cases])
        names |= {
            (case.name, case.source): each.name
            for case, each in zip(cases, results, strict=True)
            if each.name != case.name
        }
    renamed = cache(lambda case: replace(case, name=names.get((case.name, case.source), case.name)))
    for points in runs if names else ():
        points.cases[:] = map(renamed, points.cases)


def read_wide(table: Table, higher_is_better: bool) -> list[list[Output]]:
    """Reads a table with a row for each run and a column for each series."""
    indexes = [index for index, title in enumerate(table.header) if _is_series(title, table.columns[index])]
    if not indexes:
        raise InvalidInput("no column holds measurements; head each series' column as `name [unit]`")
    if table.find("value") is not None and table.find("unit") is not None:
        raise InvalidInput("it has `value` and `unit` columns but no `name` column; add one")
    cases = []
    for index in indexes:
        name, printed_unit = _name_and_unit(table.header[index])
        unit = open_unit(printed_unit, higher_is_better, name=name)
        cases.append(Case(name, unit.metric, unit))
    repeats = has_repeats(cases)
    runs = []
    for origin, values in zip(_origins(table), zip(*table.numbers(indexes), strict=True), strict=True):
        if None in values:
            filled = [value is not None for value in values]
            points = _Points(list(compress(cases, filled)), array("d", compress(values, filled)))
        else:
            points = _Points(cases, array("d", values))
        if points:
            results = merge_repeats(list(points), is_history=True) if repeats else points
            runs.append([Output("", results, origin=origin)])
    return runs


def _output(origin: Origin, points: _Points, place: tuple[str, ...]) -> Output:
    harness, system, architecture, context, testbed, machine = place
    pairs = [pair.partition("=") for pair in context.split(";") if pair]
    if not all(equals for _, equals, _ in pairs):
        raise InvalidInput(
            f"the context {context!r} is not KEY=VALUE;KEY=VALUE; correct it, or rename that column"
        )
    facts = {unquote(key): unquote(value) for key, _, value in pairs} | platform_context(system, architecture)
    results = merge_repeats(list(points), is_history=True) if has_repeats(points.cases) else points
    return Output(harness, results, facts, origin=origin, testbed=testbed, machine_key=machine)


def _is_series(title: str, cells: Iterable[str]) -> bool:
    if _BRACKETED_UNIT.fullmatch(title):
        return True
    key = column_key(title)
    filled = [cell for cell in cells if cell.strip()]
    if key in _ATTRIBUTES or (key in _TIME_COLUMNS and (key != "time" or all(map(_is_date, filled)))):
        return False
    return sum(map(is_number, filled)) * 2 > len(filled)


def _is_date(cell: str) -> bool:
    return bool(unix_time(cell) or _DAY_NUMBER.fullmatch(cell.strip()))


def _name_and_unit(title: str) -> tuple[str, str]:
    if match := _BRACKETED_UNIT.fullmatch(title):
        return match[1] or title, match[2]
    # In "fib(20)" the parentheses belong to the name.
    match = _PARENTHESISED_UNIT.fullmatch(title)
    if match and match[1] and parse_unit(match[2]).name in (*CANONICAL_UNITS, "%"):
        return match[1], match[2]
    return title, ""


def _origins(table: Table) -> Iterator[Origin]:
    """Yields each row's origin. Rows of one run share the object."""
    keys = zip(
        table.texts(*COMMIT_COLUMNS),
        table.texts("branch"),
        table.texts("run_id"),
        table.texts(*_TIME_COLUMNS),
        strict=True,
    )
    known: dict[tuple[str, str, str, str], Origin] = {}
    return (
        known.get(key) or known.setdefault(key, _origin(*key, message, line))
        for key, message, line in zip(keys, table.texts("subject", "message"), table.lines, strict=True)
    )


def _origin(commit: str, branch: str, run_id: str, time: str, message: str, line: int) -> Origin:
    if not commit:
        raise InvalidInput(f"line {line} has no commit; fill it in, or remove the row")
    if commit.lower() in SUMMARY_ROWS:
        raise InvalidInput(f"line {line}: {commit!r} sums up other rows and is no commit; remove the row")
    if _ROUNDED_HASH.fullmatch(commit):
        raise InvalidInput(
            f"line {line}: a spreadsheet rounded the commit to {commit}; save that column as text"
        )
    commit = commit.lower() if _HASH.fullmatch(commit) else commit
    subject = message.partition("\n")[0].strip()
    return Origin(commit=commit, branch=branch, run_id=run_id, unix_time=unix_time(time), subject=subject)


def write_long_csv(outputs: Iterable[Output], file: TextIO) -> None:
    """Writes each result's value, without its samples. Open the file with `newline=""`."""
    file.write(",".join((*_RESULT_COLUMNS, *_PLACE_COLUMNS, "run_id", "error")) + "\r\n")
    # Nearly all of a row is the same as in other rows, so it is quoted once and not by a csv.writer for each.
    for output in outputs:
        origin = output.origin or Origin()
        commit, shared = _cells(origin.commit), _cells(*_place(output), origin.run_id)
        for result in output.results:
            before, after = _result_cells(result.name, result.metric, result.unit, result.lower_is_better)
            value = SKIPPED if result.skipped else "" if result.value is None else result.value
            error = _cells(result.error) if result.error else ""
            file.write(f"{commit},{before},{value},{after},{shared},{error}\r\n")


@lru_cache(maxsize=1 << 17)
def _result_cells(name: str, metric: str, unit: str, lower_is_better: bool) -> tuple[str, str]:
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
