"""Copies every table to a backup and back, whichever tables the migrations have made.

A backup is a zip file with a manifest, and each table in ClickHouse's Native format under Zstandard.
"""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO
from zipfile import BadZipFile, ZipFile

import msgspec
import pyarrow as pa

from benchgate import __version__
from benchgate.errors import InvalidInput
from benchgate.store.audit import audit, check_on_opening
from benchgate.store.database import Database
from benchgate.store.migrate import (
    LEDGER,
    UNFINISHED_RESTORE,
    applied_versions,
    migrate,
    refuse_newer,
    refuse_unfinished_restore,
    statements,
    table_engines,
)
from benchgate.store.sessions import SESSIONS
from benchgate.store.tokens import TokenTable, latest_states

# There is no snapshot across tables, so they are read against the order in which services write them: whatever
# a row relies on is read after that row. First come the records that work is done, then all other tables, which
# are worked out from the journal. Work that a backup only half saw is done again by the sweeps.
_READ_FIRST = ("deliveries", "ended_jobs", "outcomes", "scans")
_READ_LAST = ("journal", "points", "profiles", "results", "series")
# A new cluster has its admin's token before it has any data. A restore adds to the tokens, by way of
# a table that it drops again.
_TOKENS, _STAGED_TOKENS = "tokens", "restored_tokens"

_CREATE_MARK = (
    f"CREATE TABLE IF NOT EXISTS {UNFINISHED_RESTORE} (unused UInt8) ENGINE = MergeTree ORDER BY ();"
)
_CREATE_STAGE = f"""CREATE TABLE IF NOT EXISTS {_STAGED_TOKENS} (secret_sha256 String, token String)
ENGINE = MergeTree ORDER BY ();"""

_MANIFEST = "benchgate.json"
_CHUNK_BYTES = 1 << 20


class Manifest(msgspec.Struct):
    release: str
    migrations: list[int]
    columns: dict[str, list[str]]  # by table, in the order in which the tables were read


@dataclass(frozen=True, slots=True)
class TableChunks:
    """A table's bytes, from the start each time that it is iterated."""

    path: Path
    table: str

    def __iter__(self) -> Iterator[bytes]:
        with (
            ZipFile(self.path) as archive,
            archive.open(_member(self.table)) as member,
            pa.CompressedInputStream(member, "zstd") as source,
        ):
            while chunk := source.read(_CHUNK_BYTES):
                yield chunk


def create_backup(database: Database, sink: BinaryIO) -> None:
    """Writes a backup of the store. An older store is backed up as it is, without migrating it."""
    tables = table_engines(database)
    if LEDGER not in tables:
        raise InvalidInput("there is no store to back up here; check --data or BENCHGATE_CLICKHOUSE_URL")
    refuse_unfinished_restore(tables)
    audit(database)
    manifest = Manifest(__version__, sorted(applied_versions(database)), _columns(database))
    with ZipFile(sink, "w") as archive:
        for table, columns in manifest.columns.items():
            with (
                archive.open(_member(table), "w", force_zip64=True) as compressed,
                pa.CompressedOutputStream(compressed, "zstd") as member,
            ):
                # Without `final`, a replaced row could come after its replacement, and win when it is loaded.
                names = ", ".join(f"`{column}`" for column in columns)
                database.export(f"SELECT {names} FROM `{table}` SETTINGS final = 1, max_threads = 1", member)
        archive.writestr(_MANIFEST, msgspec.json.encode(manifest))  # last, so a backup that has it is whole


def restore_backup(database: Database, path: Path) -> None:
    """Loads a backup into an empty store. Until the last table is loaded, services refuse to start on it."""
    manifest = read_manifest(path)
    refuse_newer(f"{path} (benchgate {manifest.release})", manifest.migrations)
    check_on_opening(database)
    was_interrupted = UNFINISHED_RESTORE in table_engines(database)
    if not was_interrupted:
        migrate(database)
    present = _columns(database)
    _require_places(path, manifest, present)
    replaced = [table for table in present if table != _TOKENS]
    if was_interrupted:
        for table in replaced:
            database.discard(table, f"TRUNCATE TABLE `{table}`")
    else:
        _require_empty(database, replaced)
        database.command(*statements(database, _CREATE_MARK))
    for table, columns in reversed(manifest.columns.items()):
        if table == _TOKENS:
            _restore_tokens(database, columns, TableChunks(path, table))
        else:
            database.load(table, columns, TableChunks(path, table))
    database.discard(UNFINISHED_RESTORE, f"DROP TABLE {UNFINISHED_RESTORE} SYNC")


def _restore_tokens(database: Database, columns: list[str], chunks: TableChunks) -> None:
    database.command(*statements(database, _CREATE_STAGE))
    database.load(_STAGED_TOKENS, columns, chunks)
    rows = database.rows(f"SELECT secret_sha256, token FROM {_STAGED_TOKENS}")
    TokenTable(database).add_restored(latest_states(rows))
    database.discard(_STAGED_TOKENS, f"DROP TABLE {_STAGED_TOKENS} SYNC")


def _columns(database: Database) -> dict[str, list[str]]:
    """Returns each table's writable columns, with the tables in the order in which to read them."""
    # A restored store makes a key of its own, which signs everybody out.
    tables = table_engines(database).keys() - {LEDGER, UNFINISHED_RESTORE, SESSIONS}
    order = [*_READ_FIRST, *sorted(tables - {*_READ_FIRST, *_READ_LAST}), *_READ_LAST]
    rows = database.rows(
        """SELECT table, name FROM system.columns
        WHERE database = currentDatabase() AND default_kind IN ('', 'DEFAULT') ORDER BY position"""
    )
    return {
        table: [name.decode() for owner, name in rows if owner.decode() == table]
        for table in order
        if table in tables
    }


def _require_places(path: Path, manifest: Manifest, present: dict[str, list[str]]) -> None:
    for table, columns in manifest.columns.items():
        if table not in present or not set(columns) <= set(present[table]):
            raise InvalidInput(
                f"{path} has a table {table!r} that does not fit this store; "
                "create it with the same columns, and restore again"
            )


def _require_empty(database: Database, tables: Iterable[str]) -> None:
    for table in tables:
        if database.rows(f"SELECT 1 FROM `{table}` LIMIT 1"):
            raise InvalidInput(
                f"the store is not empty ({table} has rows); restore into a new data folder or database"
            )


def _member(table: str) -> str:
    return f"{table}.native.zst"


def read_manifest(path: Path) -> Manifest:
    """Returns a backup's manifest, after comparing every table with its checksum."""
    try:
        with ZipFile(path) as archive:
            manifest = msgspec.json.decode(archive.read(_MANIFEST), type=Manifest)
            for table in manifest.columns:
                with archive.open(_member(table)) as member:
                    while member.read(_CHUNK_BYTES):
                        pass
    except (BadZipFile, EOFError, KeyError, zlib.error, msgspec.DecodeError) as error:
        raise InvalidInput(f"{path} is not a whole benchgate backup ({error}); use another copy") from error
    return manifest
