"""Reads CSV, and the numbers in it, as programs and spreadsheets save them."""

import csv
import io
import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice, repeat
from typing import Any

import msgspec

from benchgate.errors import InvalidInput

COMMIT_COLUMNS = ("commit", "commit_hash", "commit_sha", "commit_id", "git_commit", "sha", "revision", "hash")
_DELIMITERS = ",;\t|"
_MOST_TITLE_LINES = 20
_FORMULA_STARTS = ("=", "+", "-", "@", "'")
_CELLS_PER_BLOCK = 1 << 16
_FEWEST_ROWS_PER_BLOCK = 32
_CHARACTERS_PER_PIECE = 1 << 20

_NOT_MEASURED = {"", "-", "–", "—", "n/a", "na", "#n/a", "null", "none"}  # noqa: RUF001
_GROUPING = re.compile(r"(?<=\d)[ '’\u00a0\u202f\u2009](?=\d{3}(?!\d))")  # noqa: RUF001
_WITH_POINT = re.compile(r"[-+]?(?:[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}|\d*)(?:\.\d*)?(?:[eE][-+]?\d+)?")
_WITH_COMMA = re.compile(r"[-+]?(?:[1-9]\d{0,2}(?:\.\d{3})+|\d*)(?:,\d*)?(?:[eE][-+]?\d+)?")


@dataclass(frozen=True, slots=True)
class Column:
    """A column's cells, packed in blocks: as objects, each would take 60 bytes more than its text."""

    blocks: list[bytes] = field(default_factory=list)

    def __iter__(self) -> Iterator[str]:
        return _unpacked(self.blocks)


def _unpacked(blocks: list[bytes]) -> Iterator[Any]:
    return chain.from_iterable(map(msgspec.msgpack.decode, blocks))


def _plain_numbers(column: Column, blank: str) -> list[bytes]:
    """Returns the column's blocks with numbers for cells. Raises ValueError if one is not as programs write it."""
    return [
        msgspec.msgpack.encode([float(cell) if cell and cell != blank else None for cell in cells])
        for cells in map(msgspec.msgpack.decode, column.blocks)
    ]


@dataclass(frozen=True, slots=True)
class Table:
    header: list[str]
    columns: list[Column]
    lines: "array[int]"  # where each row is in the file
    delimiter: str

    def find(self, *names: str) -> int | None:
        """Returns the index of the column with the first of these names that the table has, in any case."""
        keys = [column_key(title) for title in self.header]
        return next((keys.index(name) for name in names if name in keys), None)

    def texts(self, *names: str) -> Iterator[str]:
        """Yields a column's text, or empty text for each row if there is no such column."""
        index = self.find(*names)
        if index is None:
            return repeat("", len(self.lines))
        column = self.columns[index]
        return map(_unguarded if any(b"'" in block for block in column.blocks) else str.strip, column)

    def numbers(self, indexes: Sequence[int], blank: str = "") -> list[Iterator[float | None]]:
        """Returns these columns' numbers, with None where nothing was measured or the cell is `blank`."""
        columns = [self.columns[index] for index in indexes]
        if self.delimiter != ";":
            with suppress(ValueError):  # one cell can change how all read
                return [_unpacked(_plain_numbers(column, blank)) for column in columns]
        # One unmistakable cell shows which sign the whole file has for decimals.
        signs = (_decimal_sign(cell) for column in columns for cell in column if "," in cell or "." in cell)
        sign = next(filter(None, signs), "")
        return [self._formatted_numbers(index, sign, blank) for index in indexes]

    def _formatted_numbers(self, index: int, sign: str, blank: str) -> Iterator[float | None]:
        usual_sign = "," if self.delimiter == ";" else "."
        for line, cell in zip(self.lines, self.columns[index], strict=True):
            try:
                yield None if cell == blank else _cell_number(cell, sign, usual_sign)
            except ValueError as error:
                raise InvalidInput(f"line {line}, column {self.header[index]!r}: {cell!r} {error}") from error


def read_table(text: str, is_header: Callable[[set[str]], bool]) -> Table | None:
    """Returns the table under the first line whose column keys satisfy `is_header`."""
    start = 0
    for skipped_lines, line in enumerate(re.finditer(r"([^\r\n]*)(?:\r\n?|\n|\Z)", text)):
        if skipped_lines > _MOST_TITLE_LINES:
            break
        for delimiter in sorted(_DELIMITERS, key=line[1].count, reverse=True):
            if is_header({column_key(title) for title in line[1].split(delimiter)}):
                return _table(_lines(text, start), delimiter, skipped_lines)
        start = line.end()
    return None


def column_key(title: str) -> str:
    return title.strip().strip("\"'").strip().lower().replace(" ", "_").replace("-", "_")


def guarded(text: str) -> str:
    """Escapes text so that a spreadsheet shows it and does not run it. `Table.texts` undoes that."""
    return f"'{text}" if _needs_guard(text) else text


def _needs_guard(text: str) -> bool:
    return text.startswith(_FORMULA_STARTS) or text != text.strip()


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _needs_guard(cell[1:]) else cell.strip()


def _lines(text: str, start: int) -> Iterator[str]:
    """Yields the lines from `start` on. It works in pieces, since StringIO takes four bytes a character."""
    while start < len(text):
        end = text.find("\n", start + _CHARACTERS_PER_PIECE) + 1 or len(text)
        yield from io.StringIO(text[start:end], newline="")
        start = end


def _table(text_lines: Iterator[str], delimiter: str, skipped_lines: int) -> Table:
    reader = csv.reader(text_lines, delimiter=delimiter, skipinitialspace=True)
    lines = array("I")

    def rows() -> Iterator[list[str]]:
        for row in reader:
            # Spreadsheets keep empty rows, and files that were joined repeat their header.
            if not row or (not row[0].strip() and not "".join(row).strip()) or row == titles:
                continue
            lines.append(reader.line_num + skipped_lines)
            yield row if len(row) == len(titles) else _fitted(row, titles, lines[-1])

    try:
        titles = next(reader)
        columns = [Column() for _ in titles]
        while block := list(islice(rows(), _CELLS_PER_BLOCK // len(titles) + _FEWEST_ROWS_PER_BLOCK)):
            for column, cells in zip(columns, zip(*block, strict=True), strict=True):
                column.blocks.append(msgspec.msgpack.encode(cells))
    except csv.Error as error:
        raise InvalidInput(f"line {reader.line_num + skipped_lines}: {error}; check its quotes") from error
    return Table([title.strip() for title in titles], columns, lines, delimiter)


def _fitted(row: list[str], titles: list[str], line: int) -> list[str]:
    """Returns the row at the header's length. Only empty cells, or those without a title, may differ."""
    if "".join(row[len(titles) :]).strip():
        cure = "quote names and numbers that hold the separator"
    elif "".join(titles[len(row) :]).strip():
        cure = "the file is truncated, or the row needs its empty cells"
    else:
        return (row + [""] * len(titles))[: len(titles)]
    raise InvalidInput(f"line {line} has {len(row)} cells but the header has {len(titles)}; {cure}")


def is_number(cell: str) -> bool:
    digits = _GROUPING.sub("", cell.strip())
    return any(map(str.isdigit, digits)) and bool(
        _WITH_POINT.fullmatch(digits) or _WITH_COMMA.fullmatch(digits)
    )


def _decimal_sign(cell: str) -> str:
    """Returns the sign that marks a cell's decimals, or nothing if the cell leaves any doubt."""
    digits = _GROUPING.sub("", cell.strip())
    point, comma = bool(_WITH_POINT.fullmatch(digits)), bool(_WITH_COMMA.fullmatch(digits))
    return "" if point == comma else "." if point else ","


def _cell_number(cell: str, sign: str, usual_sign: str) -> float | None:
    digits = _GROUPING.sub("", cell.strip()).replace("\u2212", "-")
    if digits.lower() in _NOT_MEASURED:
        return None
    other_sign = "," if (sign or usual_sign) == "." else "."
    if other_sign in digits and is_number(digits):
        if not sign:
            raise ValueError(
                f"is ambiguous: {other_sign!r} may mark thousands or decimals; write it as 1234.0 or 1.2340"
            )
        if not (_WITH_POINT if sign == "." else _WITH_COMMA).fullmatch(digits):
            raise ValueError(f"does not mark its decimals with {sign!r} as other cells do; use one sign")
        digits = digits.replace(other_sign, "")
    try:
        return float(digits.replace(",", "."))
    except ValueError:
        raise ValueError("is not a number; give a bare number, or leave the cell empty") from None
