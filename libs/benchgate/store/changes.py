"""Regressions found on history branches."""

from benchgate.store import columns
from benchgate.store.database import Database
from benchgate.v1.events_pb2 import Change


class ChangeTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, change: Change) -> None:
        self._database.insert(
            "changes",
            {
                "repository": columns.texts([change.revision.repository]),
                "id": columns.texts([change.id]),
                "change": columns.blobs([change.SerializeToString()]),
            },
        )

    def since(self, repository: str, unix_microseconds: int) -> list[Change]:
        """Oldest first. A change that was stored twice comes twice, with the same id."""
        rows = self._database.rows(
            """SELECT change FROM changes
            WHERE repository = {repository:String} AND recorded_at >= fromUnixTimestamp64Micro({since:Int64})
            ORDER BY recorded_at""",
            repository=repository,
            since=unix_microseconds,
        )
        return [Change.FromString(change) for (change,) in rows]
