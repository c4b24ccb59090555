"""Applies the numbered SQL files in migrations/ that the ledger does not list yet."""

import re
from collections.abc import Iterable
from importlib.resources import files
from string import Template

from benchgate.errors import InvalidInput
from benchgate.store.database import Database

LEDGER = "migrations"
# This table exists from before a restore writes its first row until it has written its last.
UNFINISHED_RESTORE = "unfinished_restore"

# What has been acknowledged survives a power cut, also after its part is merged.
_DURABLE = "fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1"
# Merged parts go at once. Otherwise a command exits first, and leaves them behind for good.
_TIDY_EMBEDDED = (
    "old_parts_lifetime = 0, merge_tree_clear_old_parts_interval_seconds = 0, "
    "cleanup_delay_period = 0, cleanup_delay_period_random_add = 0, max_cleanup_delay_period = 1, "
    # With this heuristic, a table of a few megabytes is written anew after each insert.
    "merge_selector_enable_heuristic_to_remove_small_parts_at_right = 0"
)
# A server has the time to keep to ClickHouse's default, and replicas would ask Keeper without pause.
_TIDY_SERVER = "old_parts_lifetime = 480"

_CREATE_LEDGER = f"""
CREATE TABLE IF NOT EXISTS {LEDGER} (
    version UInt32, name String, applied_at DateTime('UTC') DEFAULT now()
) ENGINE = ReplacingMergeTree ORDER BY version SETTINGS $durable, $tidy;
"""
_FILES = {int(file.name[:4]): file for file in (files(__package__) / "migrations").iterdir()}


def migrate(database: Database) -> list[str]:
    """Brings the tables up to date, and returns the files that it applied.

    Each statement must be safe to repeat: a kill or a second service can run a file twice. A new column needs a
    default that is right for old rows, because older backups are loaded into the newest tables.
    """
    engines = table_engines(database)
    refuse_unfinished_restore(engines)
    _check_replication(database, engines.get(LEDGER))
    if LEDGER not in engines:
        _execute(database, _CREATE_LEDGER)
    missing = sorted(_FILES.keys() - applied_versions(database))
    for version in missing:
        _execute(database, _FILES[version].read_text())
        database.insert_rows(LEDGER, [{"version": version, "name": _FILES[version].name}])
    return [_FILES[version].name for version in missing]


def table_engines(database: Database) -> dict[str, str]:
    """Returns the engine of each table that holds rows, so of no view."""
    rows = database.rows(
        "SELECT name, engine FROM system.tables WHERE database = currentDatabase() AND engine LIKE '%MergeTree'"
    )
    return {name.decode(): engine.decode() for name, engine in rows}


def applied_versions(database: Database) -> set[int]:
    versions = {version for (version,) in database.rows(f"SELECT version FROM {LEDGER}")}
    refuse_newer("the store", versions)
    return versions


def refuse_newer(what: str, versions: Iterable[int]) -> None:
    if unknown := set(versions) - _FILES.keys():
        raise InvalidInput(
            f"{what} was written by a newer release: it has migration {max(unknown)}, "
            "which this one does not know; upgrade benchgate"
        )


def refuse_unfinished_restore(tables: Iterable[str]) -> None:
    if UNFINISHED_RESTORE in tables:
        raise InvalidInput(
            "a restore into this store has not finished; wait for it, or run `benchgate backup restore` again"
        )


def statements(database: Database, script: str) -> list[str]:
    """Returns a script's statements, fitted to an embedded store, a server or replicas."""
    script = Template(script).substitute(
        durable=_DURABLE, tidy=_TIDY_EMBEDDED if database.is_embedded else _TIDY_SERVER
    )
    if database.is_replicated:
        # A Replicated database chooses each table's path in Keeper, and takes the statement to every replica.
        script = re.sub(r"\b(ENGINE\s*=\s*)(\w*MergeTree)\b", r"\1Replicated\2", script)
    return re.split(r";\s*$", script, flags=re.MULTILINE)[:-1]


def _execute(database: Database, script: str) -> None:
    for statement in statements(database, script):
        database.command(statement)


def _check_replication(database: Database, ledger_engine: str | None) -> None:
    if ledger_engine and ledger_engine.startswith("Replicated") != database.is_replicated:
        raise InvalidInput(
            "BENCHGATE_CLICKHOUSE_REPLICATED is set, but the tables are not replicated; unset it, "
            "or move to a new database with `benchgate backup`"
            if database.is_replicated
            else "the tables are replicated; set BENCHGATE_CLICKHOUSE_REPLICATED=true, or reads may be stale"
        )
    if database.is_replicated and not ledger_engine:
        ((engine,),) = database.rows("SELECT engine FROM system.databases WHERE name = currentDatabase()")
        if engine != b"Replicated":
            raise InvalidInput(
                f"BENCHGATE_CLICKHOUSE_REPLICATED is set, but the database's engine is {engine.decode()}; "
                "create it on every replica with ENGINE = Replicated"
            )
