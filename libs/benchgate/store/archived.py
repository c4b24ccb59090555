"""The archive files that a store has loaded or made, and the journal entries that each holds."""

from collections.abc import Collection, Mapping

from benchgate.store.columns import Ids
from benchgate.store.database import Database

WITHHELD = ""  # stands for the name of a file, for the entries that must stay out of the archive


class ArchivedTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, repository: str, files: Mapping[str, Collection[int]]) -> None:
        rows = [{"repository": repository, "name": name, "entries": Ids(ids)} for name, ids in files.items()]
        self._database.insert_rows("archive_files", [each for each in rows if each["entries"]])

    def files(self, repository: str) -> dict[str, set[int]]:
        rows = self._database.rows(
            "SELECT name, entries FROM archive_files WHERE repository = {repository:String}",
            repository=repository,
        )
        files: dict[str, set[int]] = {}
        for name, ids in rows:
            files.setdefault(name.decode(), set()).update(ids)
        return files
