"""Inserts rows of plain Python values, for tables that are written a few thousand rows at a time."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from benchgate.model.arrays import Repeats
from benchgate.store import columns
from benchgate.store.database import Database


class Ids(tuple[int, ...]):
    """An Array(UInt64). A list is an Array(String), and a NumPy array an Array(Float64)."""


def insert_rows(database: Database, table: str, rows: Sequence[Mapping[str, Any]]) -> None:
    """Whole numbers are never negative, and a time is its Unix seconds as a float."""
    if rows:
        database.insert(table, {name: _column([row[name] for row in rows]) for name in rows[0]})


def _column(values: list[Any]) -> pa.Array:
    match values[0]:
        case str():
            return columns.texts(values)
        case bytes():
            return columns.blobs(values)
        case int():
            return columns.numbers(values, np.uint64)
        case float():
            return columns.numbers(values, np.float64)
        case np.ndarray():
            return columns.lists(Repeats(np.concatenate(values), np.cumsum([0, *map(len, values)])))
    items = [item for value in values for item in value]
    return pa.LargeListArray.from_arrays(
        columns.numbers(np.cumsum([0, *map(len, values)]), np.int64),
        columns.numbers(items, np.uint64) if isinstance(values[0], Ids) else columns.texts(items),
    )
