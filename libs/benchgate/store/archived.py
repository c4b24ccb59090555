"""The archive files that a store has loaded or made, and the journal entries that each holds."""

from collections.abc import Collection, Container, Mapping

import numpy as np

from benchgate.history.columns import Keys
from benchgate.store import columns
from benchgate.store.columns import Ids
from benchgate.store.database import Database

WITHHELD = ""  # stands for the name of a file, for the entries that must stay out of the archive
_OF_REPOSITORY = "FROM archive_files WHERE repository = {repository:String}"


class ArchivedTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, repository: str, files: Mapping[str, Collection[int]]) -> None:
        rows = [{"repository": repository, "name": name, "entries": Ids(ids)} for name, ids in files.items()]
        self._database.insert_rows("archive_files", [each for each in rows if each["entries"]])

    def names(self, repository: str) -> set[str]:
        table = self._database.select(f"SELECT name {_OF_REPOSITORY}", repository=repository)
        return set(map(bytes.decode, table["name"].to_pylist()))

    def entries(self, repository: str, names: Container[str]) -> tuple[Keys, Keys]:
        """Returns the ids of the entries in these files, and of those that are withheld."""
        table = self._database.select(
            f"SELECT name, length(entries) AS count, entries {_OF_REPOSITORY}", repository=repository
        )
        stored = list(map(bytes.decode, table["name"].to_pylist()))
        counts = columns.read_numbers(table["count"], np.uint64).astype(np.int64)
        ids = np.concatenate(
            [np.empty(0, np.uint64), *(np.from_dlpack(e.values) for e in table["entries"].chunks)]
        )

        def of_files(wanted: Container[str]) -> Keys:
            return ids[np.fromiter(map(wanted.__contains__, stored), np.bool_).repeat(counts)]

        return of_files(names), of_files({WITHHELD})
