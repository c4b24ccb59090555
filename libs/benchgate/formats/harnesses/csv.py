"""Plain `name,value,unit` CSV."""

from collections.abc import Iterator

from benchgate.errors import InvalidInput
from benchgate.formats.cell_numbers import is_number
from benchgate.formats.csv_results import has_result_columns, row_points
from benchgate.formats.document import Document
from benchgate.formats.model import Output
from benchgate.formats.tables import COMMIT_COLUMNS, read_table
from benchgate.model.units import CANONICAL_UNITS, parse_unit


def read(document: Document) -> Iterator[Output]:
    if not document.log:
        return
    table = read_table(document.text, has_result_columns) or read_table(
        _with_header(document.text), has_result_columns
    )
    if table is None:
        return
    if len(set(table.texts(*COMMIT_COLUMNS))) > 1:
        raise InvalidInput("it holds several commits, so it is a history; load it with `benchgate import`")
    points = filter(None, row_points(table, document.higher_is_better))
    yield Output("", [case.result(value) for case, value in points])


def _with_header(text: str) -> str:
    """The header may be left out where the first row is plainly a name, a number and a known unit."""
    first_row = text[:1000].partition("\n")[0]
    for delimiter in ",;\t":
        cells = first_row.rsplit(delimiter, 2)
        printed_unit = cells[-1].strip('"\r ')
        is_known = " " not in printed_unit and parse_unit(printed_unit).name in CANONICAL_UNITS
        if len(cells) == 3 and is_number(cells[1]) and is_known:
            return delimiter.join(("name", "value", "unit\n")) + text
    return ""
