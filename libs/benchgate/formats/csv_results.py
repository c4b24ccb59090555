"""CSV with a row for each result: name, value, and perhaps unit, metric, direction and error."""

from functools import lru_cache

from benchgate.errors import InvalidInput
from benchgate.formats.model import Result
from benchgate.formats.results import directed, failed, measured, skipped, undirected_unit
from benchgate.formats.tables import Table
from benchgate.units import Unit

NAME_COLUMNS = ("name", "benchmark", "benchmark_name", "test", "test_name")
SKIPPED = "skipped"  # in place of the value


def has_result_columns(keys: set[str]) -> bool:
    return "value" in keys and not keys.isdisjoint(NAME_COLUMNS)


def row_results(table: Table, higher_is_better: bool) -> list[Result | None]:
    """Each row's result, or None where it has neither a value nor an error."""
    index = table.find("value")
    assert index is not None
    cells = table.columns[index]
    if SKIPPED in cells:
        table.columns[index] = ["" if cell == SKIPPED else cell for cell in cells]
    rows = zip(
        table.lines,
        table.texts(*NAME_COLUMNS),
        table.texts("metric"),
        cells,
        table.numbers([index])[0],
        table.texts("unit", "units"),
        table.texts("better"),
        table.texts("error"),
        strict=True,
    )
    results: list[Result | None] = []
    for line, name, metric, cell, value, printed_unit, better, error in rows:
        unit = _unit(printed_unit, better, higher_is_better)
        if unit is None:
            raise InvalidInput(f"line {line}: `better` is {better!r}; write lower or higher")
        if not name:
            raise InvalidInput(f"line {line} has no name; fill it in, or remove the row")
        if cell == SKIPPED:
            results.append(skipped(name, error, metric or unit.metric, unit))
        elif error:
            results.append(failed(name, error, metric or unit.metric, unit))
        else:
            results.append(None if value is None else measured(name, metric or unit.metric, unit, value))
    return results


@lru_cache(maxsize=1024)
def _unit(printed_unit: str, better: str, higher_is_better: bool) -> Unit | None:
    unit = undirected_unit(printed_unit, higher_is_better)
    if better.lower() in ("lower", "higher"):
        return directed(unit, lower_is_better=better.lower() == "lower")
    return None if better else unit
