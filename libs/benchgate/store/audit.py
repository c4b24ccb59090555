"""Looks for damage through SQL, so in any kind of store."""

from benchgate.errors import Unavailable
from benchgate.store.database import Database
from benchgate.store.faults import damaged
from benchgate.store.migrate import LEDGER, UNFINISHED_RESTORE, applied_versions, table_engines
from benchgate.store.results import require_no_results
from benchgate.store.tokens import TokenTable

_TOKENS_MIGRATION = 4


def check_on_opening(database: Database) -> None:
    """Raises `Damaged` for what a quick look finds. An embedded store without an inventory is read through, once."""
    check_detached(database)
    if database.inventory and database.inventory.is_unlisted:
        audit(database)
        database.inventory.is_unlisted = False


def audit(database: Database) -> None:
    """Reads the whole store, and raises `Damaged` unless it is whole."""
    check_detached(database)
    tables = table_engines(database)
    for table in tables:
        for part, is_whole, _ in database.rows(
            f"CHECK TABLE `{table}` SETTINGS check_query_single_value_result = 0"
        ):
            if not is_whole:
                what = f"the part {part.decode()} of the table {table} cannot be read"
                raise damaged(what, is_embedded=database.is_embedded)
    if (
        UNFINISHED_RESTORE in tables
        or LEDGER not in tables
        or _TOKENS_MIGRATION not in applied_versions(database)
    ):
        return  # its tables are not all there yet
    TokenTable(database).by_hash()
    # Whatever a row relies on was written before it, and so is read after it.
    judged = _ids(database, "submission FROM outcomes")
    marked = _ids(database, "id FROM journal WHERE kind IN ('submission', 'import')")
    if judged - marked:
        raise damaged("some uploads are gone from its journal", is_embedded=database.is_embedded)
    for table in ("results", "points"):
        require_no_results(database, marked - _ids(database, f"submission FROM {table}"))
    if _ids(database, "series FROM points") - _ids(database, "id FROM series"):
        raise damaged("the names of some benchmarks are gone", is_embedded=database.is_embedded)


def check_detached(database: Database) -> None:
    """Raises `Damaged` if a lone server has set a part aside as broken. A replica would fetch it again."""
    if database.is_embedded or database.is_replicated:
        return
    try:
        rows = database.rows(
            """SELECT table, name FROM system.detached_parts
            WHERE database = currentDatabase() AND startsWith(name, 'broken') LIMIT 1"""
        )
    except Unavailable as error:
        if getattr(error.__cause__, "name", None) == "ACCESS_DENIED":
            return  # rights on the database alone do not include this
        raise
    for table, name in rows:
        raise damaged(
            f"ClickHouse has detached {name.decode()} from the table {table.decode()}", is_embedded=False
        )


def _ids(database: Database, query: str) -> set[int]:
    return {key for (key,) in database.rows(f"SELECT DISTINCT {query}")}
