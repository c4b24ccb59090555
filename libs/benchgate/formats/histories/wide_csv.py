"""A history with a row for each run and a column for each series."""

import re
from array import array
from collections.abc import Iterable
from itertools import compress

from benchgate.errors import InvalidInput
from benchgate.formats.cell_numbers import is_number
from benchgate.formats.histories.csv_runs import TIME_COLUMNS, origins
from benchgate.formats.merging import has_repeats, merge_repeats
from benchgate.formats.model import Output
from benchgate.formats.points import Case, Points
from benchgate.formats.results import undirected_unit
from benchgate.formats.tables import COMMIT_COLUMNS, Table, column_key
from benchgate.formats.timestamps import unix_time
from benchgate.model.units import CANONICAL_UNITS, parse_unit

_BRACKETED_UNIT = re.compile(r"(.*?)\s*\[([^\[\]]*)\]", re.DOTALL)
_PARENTHESISED_UNIT = re.compile(r"(.*?)\s*\(([^()]+)\)", re.DOTALL)
_DAY_NUMBER = re.compile(r"4\d{4}(?:[.,]\d+)?")  # how a spreadsheet holds a date from 2009 to 2036
# Columns that describe the run, though they can hold numbers.
_ATTRIBUTES = {*COMMIT_COLUMNS, "", "#", "id", "index", "branch", "version", "tag", "pr", "pull_request"}
_ATTRIBUTES |= {"run", "run_id", "build", "build_id", "build_number", "job", "job_id"}


def read_wide(table: Table, higher_is_better: bool) -> list[list[Output]]:
    indexes = [index for index, title in enumerate(table.header) if _is_series(title, table.columns[index])]
    if not indexes:
        raise InvalidInput("no column holds measurements; head each series' column as `name [unit]`")
    if table.find("value") is not None and table.find("unit") is not None:
        raise InvalidInput("it has `value` and `unit` columns but no `name` column; add one")
    cases = []
    for index in indexes:
        name, printed_unit = _name_and_unit(table.header[index])
        unit = undirected_unit(printed_unit, higher_is_better)
        cases.append(Case(name, unit.metric, unit))
    repeats = has_repeats(cases)
    runs = []
    for origin, values in zip(origins(table), zip(*table.numbers(indexes), strict=True), strict=True):
        if None in values:
            filled = [value is not None for value in values]
            points = Points(list(compress(cases, filled)), array("d", compress(values, filled)))
        else:
            points = Points(cases, array("d", values))
        if points:
            runs.append([Output("", merge_repeats(list(points)) if repeats else points, origin=origin)])
    return runs


def _is_series(title: str, cells: Iterable[str]) -> bool:
    if _BRACKETED_UNIT.fullmatch(title):
        return True
    key = column_key(title)
    filled = [cell for cell in cells if cell.strip()]
    if key in _ATTRIBUTES or (key in TIME_COLUMNS and (key != "time" or all(map(_is_date, filled)))):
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
