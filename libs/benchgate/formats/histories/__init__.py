"""Reads the histories that other tools keep."""

from pathlib import Path

from benchgate.errors import InvalidInput
from benchgate.formats.document import naming
from benchgate.formats.files import decode, read_bytes
from benchgate.formats.histories.csv_runs import COMMIT_COLUMNS
from benchgate.formats.histories.wide_csv import read_wide
from benchgate.formats.model import Output
from benchgate.formats.tables import read_table


def read_history(path: str, *, higher_is_better: bool = False) -> list[list[Output]]:
    """The recorded runs, oldest first. Every output has `origin.commit`; runs may share a commit."""
    with naming(path):
        table = read_table(
            decode(read_bytes(Path(path))), lambda keys: len(keys) > 1 and not keys.isdisjoint(COMMIT_COLUMNS)
        )
        if table is None:
            raise InvalidInput("is not a known history; a CSV file needs a header with a `commit` column")
        runs = read_wide(table, higher_is_better)
        if not runs:
            raise InvalidInput("holds no results")
        return runs
