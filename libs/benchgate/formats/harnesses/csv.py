"""CSV with a row for each result: name, value, and perhaps unit, metric, direction and error."""

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice, repeat

from msgspec import Struct
from msgspec.structs import replace

from benchgate.errors import InvalidInput
from benchgate.formats.advice import about_table
from benchgate.formats.document import Document
from benchgate.formats.facts import describes_a_case
from benchgate.formats.model import Output, Result, Source
from benchgate.formats.open_units import direction_in, is_direction_key, open_unit
from benchgate.formats.results import failed, listed, measured, skipped
from benchgate.formats.tables import COMMIT_COLUMNS, Table, column_key, is_number, read_table
from benchgate.model.units import CANONICAL_UNITS, Unit, parse_unit

_NAME_COLUMNS = ("name", "benchmark", "benchmark_name", "test", "test_name")
_METRIC_COLUMNS = ("metric", "metric_name", "measure")
_UNIT_COLUMNS = ("unit", "units")
_NO_VALUE = "its row has no value"
_CELLS_LOOKED_AT = 200
SUMMARY_ROWS = {"total", "grand total", "sum", "average", "mean", "median"}
SKIPPED = "skipped"  # in place of the value


class Case(Struct, frozen=True, gc=False):
    """All that a row says of a result but its value, which a history's runs can therefore share."""

    name: str
    metric: str
    unit: Unit
    error: str = ""
    is_skipped: bool = False
    source: Source = ()

    def result(self, value: float) -> Result:
        if self.is_skipped:
            result = skipped(self.name, self.error, self.metric, self.unit)
        elif self.error:
            result = failed(self.name, self.error, self.metric, self.unit)
        else:
            result = measured(self.name, self.metric, self.unit, value)
        result.source = self.source
        return result


def read(document: Document) -> Iterator[Output]:
    text = document.text
    table = read_table(text, has_result_columns) or read_table(_with_header(text), has_result_columns)
    if table is None or about_table(document):
        return
    if len(set(table.texts(*COMMIT_COLUMNS))) > 1:
        raise InvalidInput("it holds several commits, so it is a history; load it with `benchgate import`")
    telling, ignored = other_columns(table)
    results = [
        replace(case, error=_NO_VALUE, is_skipped=True).result(math.nan)
        if value is None
        else case.result(value)
        for case, value in row_points(table, document.higher_is_better, telling)
    ]
    if results and all(each.error == _NO_VALUE for each in results):
        raise InvalidInput("no row has a value; check what wrote the file")
    left_out = listed("columns", filter(None, (table.header[index] for index in ignored)))
    left_out += listed(
        "columns, unless they tell rows of one name apart", (table.header[at] for at in telling)
    )
    if _ends_in_a_summary(results):
        left_out.append(f"the last row, {results.pop().name}, which sums up the others")
    yield Output("", results, left_out=left_out)


def _ends_in_a_summary(results: list[Result]) -> bool:
    """Whether a spreadsheet added a total. A benchmark may be called so too, but it has a unit as the others do."""
    if len(results) < 3 or results[-1].name.lower() not in SUMMARY_ROWS:
        return False
    return [each for each in results if each.unit == parse_unit("").name] == results[-1:]


def _with_header(text: str) -> str:
    """Returns the text under a header if its first row is plainly a name, a number and a unit, else nothing."""
    first_row = text[:1000].partition("\n")[0]
    for delimiter in ",;\t":
        cells = first_row.rsplit(delimiter, 2)
        printed_unit = cells[-1].strip('"\r ')
        is_known = " " not in printed_unit and parse_unit(printed_unit).name in CANONICAL_UNITS
        if len(cells) == 3 and is_number(cells[1]) and is_known:
            return delimiter.join(("name", "value", "unit\n")) + text
    return ""


def has_result_columns(keys: set[str]) -> bool:
    return "value" in keys and not keys.isdisjoint(_NAME_COLUMNS)


def other_columns(table: Table, known: Collection[str] = ()) -> tuple[list[int], list[int]]:
    """Returns the columns that are no part of a result, nor `known`: those that may tell cases apart, and the rest."""
    used = {
        table.find(*names) for names in (_NAME_COLUMNS, _METRIC_COLUMNS, _UNIT_COLUMNS, ["value"], ["error"])
    }
    used.add(_direction_column(table))
    others = [
        at for at, title in enumerate(table.header) if at not in used and column_key(title) not in known
    ]
    telling = [
        at
        for at in others
        if table.header[at]
        and describes_a_case(table.header[at], list(islice(_facts(table, at), _CELLS_LOOKED_AT)))
    ]
    return telling, [at for at in others if at not in telling]


def _facts(table: Table, index: int) -> Iterator[str]:
    """Yields a column's text, with whole numbers in one spelling however a spreadsheet has formatted them."""
    cells = table.columns[index]
    if any(is_number(cell) and not cell.isdigit() for cell in islice(cells, _CELLS_LOOKED_AT)):
        with suppress(InvalidInput):
            numbers = list(table.numbers([index, table.find("value") or 0], blank=SKIPPED)[0])
            if all(each is None or each.is_integer() for each in numbers):
                return ("" if each is None else f"{each:.0f}" for each in numbers)
    return map(str.strip, cells)


def row_points(
    table: Table, higher_is_better: bool, others: Sequence[int]
) -> Iterator[tuple[Case, float | None]]:
    """Yields each row's case, and its value or None if it has neither that nor an error."""
    index, direction_index = table.find("value"), _direction_column(table)
    assert index is not None
    direction_title = "" if direction_index is None else table.header[direction_index]
    facts = [zip(repeat(column_key(table.header[each])), _facts(table, each)) for each in others]
    rows = zip(
        table.lines,
        table.texts(*_NAME_COLUMNS),
        table.texts(*_METRIC_COLUMNS),
        table.columns[index],
        table.numbers([index], blank=SKIPPED)[0],
        table.texts(*_UNIT_COLUMNS),
        table.texts(column_key(direction_title)) if direction_title else repeat("", len(table.lines)),
        table.texts("error"),
        zip(*facts, strict=True) if facts else repeat((), len(table.lines)),
        strict=True,
    )
    for line, name, metric, cell, value, printed_unit, better, error, source in rows:
        if not name:
            raise InvalidInput(f"line {line} has no name; fill it in, or remove the row")
        try:
            unit = _unit(printed_unit, metric, direction_title, better, higher_is_better)
        except InvalidInput as fault:
            raise InvalidInput(f"line {line}: {fault}") from fault
        if unit.is_guess:
            unit = open_unit(printed_unit, higher_is_better, metric, name)
        case = Case(name, metric or unit.metric, unit, error, cell == SKIPPED, source)
        yield case, math.nan if value is None and (error or case.is_skipped) else value


def _direction_column(table: Table) -> int | None:
    for index, title in enumerate(table.header):
        if is_direction_key(title) and (
            column_key(title) != "direction"
            or all(direction_in({title: cell}) for cell in set(table.columns[index]) if cell.strip())
        ):
            return index
    return None


@lru_cache(maxsize=1024)
def _unit(printed_unit: str, metric: str, direction_title: str, better: str, higher_is_better: bool) -> Unit:
    unit = open_unit(printed_unit, higher_is_better, metric)
    stated = direction_in({direction_title: better})
    return unit.directed(stated) if stated else unit
