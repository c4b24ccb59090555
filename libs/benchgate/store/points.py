"""Reads values by series, where `results` reads them by upload."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from benchgate.model.arrays import Floats
from benchgate.store import columns
from benchgate.store.database import BY_KEY_ALONE, Database


@dataclass(frozen=True, slots=True)
class StoredPoints:
    """Of any branch, marked or not, in no order and perhaps doubled. A failed result is NaN."""

    series: NDArray[np.uint64]
    submissions: NDArray[np.uint64]
    values: Floats


def read_points(database: Database, repository: str, series: Sequence[int]) -> StoredPoints:
    table = database.select(
        """SELECT series, submission, value FROM points
        WHERE repository = {repository:String} AND series IN {series:Array(UInt64)} """
        + BY_KEY_ALONE,
        repository=repository,
        series=list(series),
    )
    return StoredPoints(
        columns.read_numbers(table["series"], np.uint64),
        columns.read_numbers(table["submission"], np.uint64),
        columns.read_numbers(table["value"], np.float64),
    )
