"""ClickHouse, embedded or a server. All SQL lives in this package."""

from benchgate.store.audit import audit, check_on_opening
from benchgate.store.database import Database
from benchgate.store.journals import JournalTable
from benchgate.store.migrate import migrate
from benchgate.store.profiles import ProfileTable
from benchgate.store.results import ResultTables
from benchgate.store.series import SeriesTable
from benchgate.store.verdicts import VerdictTables

__all__ = ["Database", "Store"]


class Store:
    """A database that has been checked and migrated, with the tables that most services use."""

    def __init__(self, database: Database, *, is_audited: bool = False) -> None:
        try:
            check_on_opening(database)
            if is_audited:
                audit(database)
            migrate(database)
        except BaseException:
            database.close()  # nobody else has a store to close
            raise
        self.database = database
        self.journals = JournalTable(database)
        self.series = SeriesTable(database)
        self.results = ResultTables(database)
        self.profiles = ProfileTable(database)
        self.verdicts = VerdictTables(database)

    def close(self) -> None:
        self.database.close()
