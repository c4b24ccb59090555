"""CSV with a row for each result: name, value, and perhaps unit, metric, direction and error."""

import math
from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct

from benchgate.errors import InvalidInput
from benchgate.formats.document import Document
from benchgate.formats.model import Output, Result
from benchgate.formats.results import directed, failed, measured, skipped, undirected_unit
from benchgate.formats.tables import COMMIT_COLUMNS, Table, is_number, read_table
from benchgate.model.units import CANONICAL_UNITS, Unit, parse_unit

_NAME_COLUMNS = ("name", "benchmark", "benchmark_name", "test", "test_name")
SKIPPED = "skipped"  # in place of the value


class Case(Struct, frozen=True, gc=False):
    """All that a row says of a result but its value, which a history's runs can therefore share."""

    name: str
    metric: str
    unit: Unit
    error: str = ""
    is_skipped: bool = False

    def result(self, value: float) -> Result:
        if self.is_skipped:
            return skipped(self.name, self.error, self.metric, self.unit)
        if self.error:
            return failed(self.name, self.error, self.metric, self.unit)
        return measured(self.name, self.metric, self.unit, value)


def read(document: Document) -> Iterator[Output]:
    if not document.log:
        return
    text = document.text
    table = read_table(text, has_result_columns) or read_table(_with_header(text), has_result_columns)
    if table is None:
        return
    if len(set(table.texts(*COMMIT_COLUMNS))) > 1:
        raise InvalidInput("it holds several commits, so it is a history; load it with `benchgate import`")
    points = filter(None, row_points(table, document.higher_is_better))
    yield Output("", [case.result(value) for case, value in points])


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


def row_points(table: Table, higher_is_better: bool) -> Iterator[tuple[Case, float] | None]:
    """Yields each row's case and value, or None where it has neither a value nor an error."""
    index = table.find("value")
    assert index is not None
    rows = zip(
        table.lines,
        table.texts(*_NAME_COLUMNS),
        table.texts("metric"),
        table.columns[index],
        table.numbers([index], blank=SKIPPED)[0],
        table.texts("unit", "units"),
        table.texts("better"),
        table.texts("error"),
        strict=True,
    )
    for line, name, metric, cell, value, printed_unit, better, error in rows:
        unit = _unit(printed_unit, better, higher_is_better)
        if unit is None:
            raise InvalidInput(f"line {line}: `better` is {better!r}; write lower or higher")
        if not name:
            raise InvalidInput(f"line {line} has no name; fill it in, or remove the row")
        case = Case(name, metric or unit.metric, unit, error, cell == SKIPPED)
        if value is not None:
            yield case, value
        else:
            yield (case, math.nan) if error or case.is_skipped else None


@lru_cache(maxsize=1024)
def _unit(printed_unit: str, better: str, higher_is_better: bool) -> Unit | None:
    unit = undirected_unit(printed_unit, higher_is_better)
    if better.lower() in ("lower", "higher"):
        return directed(unit, lower_is_better=better.lower() == "lower")
    return None if better else unit
