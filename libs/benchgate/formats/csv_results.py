"""CSV with a row for each result: name, value, and perhaps unit, metric, direction and error."""

import math
from collections.abc import Iterator
from functools import lru_cache

from benchgate.errors import InvalidInput
from benchgate.formats.points import Case
from benchgate.formats.results import directed, undirected_unit
from benchgate.formats.tables import Table
from benchgate.model.units import Unit

NAME_COLUMNS = ("name", "benchmark", "benchmark_name", "test", "test_name")
SKIPPED = "skipped"  # in place of the value


def has_result_columns(keys: set[str]) -> bool:
    return "value" in keys and not keys.isdisjoint(NAME_COLUMNS)


def row_points(table: Table, higher_is_better: bool) -> Iterator[tuple[Case, float] | None]:
    """Each row's case and value, or None where it has neither a value nor an error."""
    index = table.find("value")
    assert index is not None
    rows = zip(
        table.lines,
        table.texts(*NAME_COLUMNS),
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
