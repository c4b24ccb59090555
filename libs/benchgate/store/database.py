"""Connections to ClickHouse."""

import shutil
import signal
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from queue import Empty, LifoQueue
from threading import BoundedSemaphore
from typing import Any, BinaryIO, TypeVar, cast

import clickhouse_connect
import pyarrow as pa
from clickhouse_connect.driver.client import Client
from clickhouse_connect.driver.exceptions import DatabaseError
from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_random_exponential
from urllib3.exceptions import HTTPError

from benchgate.errors import Damaged, InvalidInput, Unavailable
from benchgate.store.answers import Answers
from benchgate.store.columns import arrow_stream, from_values
from benchgate.store.faults import BRIEF_FAILURES, explain_fault
from benchgate.store.inventory import Inventory
from benchgate.store.server import QUORUM_SETTINGS, Server

Answer = TypeVar("Answer")

# A client serialises its calls, so each running query needs its own.
_MAX_CONNECTIONS = 8
# When a server hangs, callers that wait for a connection are sent away and do not pile up.
_QUEUE_SECONDS = 30.0
_BRIEF_FAILURE_SECONDS = 10.0
_INSERT_SETTINGS = {"storage_file_read_method": "pread"}  # or chDB maps the whole stream into memory
_LOAD_SETTINGS = {
    **_INSERT_SETTINGS,
    "min_insert_block_size_bytes": 32 << 20,  # the default is 256 MB, and several blocks are held at once
}
# Once a server has begun to answer, a failure could pass for the end of the data.
_WHOLE_ANSWER = {"wait_end_of_query": 1}

# For a small read by primary key, where planning a second filter would be a fifth of the time.
BY_KEY_ALONE = "SETTINGS optimize_move_to_prewhere = 0"

SESSION_SETTINGS = {
    "output_format_arrow_string_as_string": 0,  # protobuf is not UTF-8
    "output_format_arrow_compression_method": "none",
    "async_insert": 0,  # an upload is answered only when it is on disk
}


class Database:
    """A pool of connections, which turns ClickHouse's failures into benchgate's errors."""

    def __init__(
        self, connect: Callable[[], Client], server: Server | None = None, inventory: Inventory | None = None
    ) -> None:
        self.inventory = inventory
        self.is_embedded = server is None
        self.is_replicated = bool(server and server.replicated)
        self._connect = connect
        self._idle: LifoQueue[Client] = LifoQueue()
        self._slots = BoundedSemaphore(_MAX_CONNECTIONS)
        self._answers = Answers()

    @classmethod
    def embedded(cls, folder: Path) -> "Database":
        """Opens ClickHouse inside this process. A process can have only one folder open at a time.

        Set no environment variable while other threads use it: a query reads the environment, which
        `setenv` may free under it.
        """
        if "?" in str(folder.resolve()):  # chdb would take the rest for options, and open another folder
            raise InvalidInput(
                f"the embedded store cannot live in {folder.resolve()}, because of the '?'; "
                "set BENCHGATE_DATA to another folder"
            )
        inventory = Inventory(folder.resolve())
        load_engine()
        database = cls(
            lambda: clickhouse_connect.get_client(
                interface="chdb", path=str(folder), settings=SESSION_SETTINGS
            ),
            inventory=inventory,
        )
        database._run(lambda _: None)  # the first connection loads the tables
        try:
            inventory.check_loaded()
        except Damaged:
            database.close()
            raise
        return database

    @classmethod
    def server(cls, server: Server) -> "Database":
        arguments = server.client_arguments()
        settings = SESSION_SETTINGS | (QUORUM_SETTINGS if server.replicated else {})
        return cls(
            lambda: clickhouse_connect.get_client(
                **arguments, settings=settings, autogenerate_session_id=False
            ),
            server,
        )

    def select(self, sql: str, **parameters: Any) -> pa.Table:
        # Not `query_arrow`: embedded, it spends three more queries on setting and restoring an option.
        data = self._run(lambda client: client.raw_query(sql, parameters, fmt="ArrowStream"))
        return pa.ipc.open_stream(data).read_all()

    def rows(self, sql: str, **parameters: Any) -> list[tuple[Any, ...]]:
        """Returns a small result as Python values. Text comes as bytes."""
        return _as_rows(self.select(sql, **parameters))

    def standing_rows(self, sql: str, **parameters: Any) -> list[tuple[Any, ...]]:
        """Returns `rows` of a small query that is often repeated, and depends on no view, mutation or clock."""
        sql += " SETTINGS max_threads = 1"  # starting more would double its cost
        if not self.is_embedded:
            return self.rows(sql, **parameters)
        return _as_rows(self._answers.get(sql, parameters, lambda: self.select(sql, **parameters)))

    def insert(self, table: str, columns: Mapping[str, pa.Array]) -> None:
        batch = pa.RecordBatch.from_arrays(list(columns.values()), list(columns))
        if batch.num_rows:
            self._insert(table, list(columns), arrow_stream(batch), "ArrowStream", _INSERT_SETTINGS)

    def insert_rows(self, table: str, rows: Sequence[Mapping[str, Any]]) -> None:
        """Inserts up to a few thousand rows of plain Python values. A time is its Unix seconds, as a float."""
        if rows:
            self.insert(table, {name: from_values([row[name] for row in rows]) for name in rows[0]})

    def export(self, sql: str, sink: BinaryIO) -> None:
        """Streams a result of any size, in ClickHouse's Native format."""

        def copy(client: Client) -> None:
            opened = client.raw_stream(sql, settings=_WHOLE_ANSWER, fmt="Native")
            with cast(BinaryIO, opened) as stream:
                shutil.copyfileobj(stream, sink)

        self._run(copy)

    def load(self, table: str, columns: Sequence[str], chunks: Iterable[bytes]) -> None:
        """Inserts what `export` wrote. A retry iterates `chunks` again, so it must not be an iterator."""
        self._insert(table, columns, chunks, "Native", _LOAD_SETTINGS)

    def command(self, sql: str) -> None:
        def run(client: Client) -> None:
            if self.inventory:
                self.inventory.require_room()
            client.command(sql, settings=_WHOLE_ANSWER)

        with self._answers.writing():
            self._run(run)

    def discard(self, table: str, sql: str) -> None:
        """Runs a statement that takes rows from the table, which would otherwise count as damage."""
        if self.inventory:
            self.inventory.forget(table)
        self.command(sql)

    def release_memory(self) -> None:
        """Has an embedded engine give the memory that it has freed back to the system."""
        if self.is_embedded:
            self._run(lambda client: client.command("SYSTEM JEMALLOC PURGE"))

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()
        if self.inventory:
            self.inventory.record()  # with the parts that merges have made

    def _insert(
        self, table: str, columns: Sequence[str], data: Any, data_format: str, settings: dict[str, Any]
    ) -> None:
        if self.is_replicated:
            # Replicas drop a block that equals a recent one, such as a rule that is set, deleted and set again.
            # With a token, they drop only the retries of this insert.
            settings = settings | {"insert_deduplication_token": uuid.uuid4().hex}
        with self._answers.writing(table):
            self._run(lambda client: client.raw_insert(f"`{table}`", columns, data, settings, data_format))
        if self.inventory:
            self.inventory.record(table)

    def _run(self, work: Callable[[Client], Answer]) -> Answer:
        retrying = Retrying(
            retry=retry_if_exception(lambda error: getattr(error, "name", None) in BRIEF_FAILURES),
            stop=stop_after_delay(_BRIEF_FAILURE_SECONDS),
            wait=wait_random_exponential(0.02, max=0.5),
            reraise=True,
        )
        try:
            return retrying(lambda: self._with_client(work))
        except HTTPError as error:  # the driver leaves a stream's failures to its reader
            raise Unavailable("the connection to ClickHouse broke; try again") from error
        except (DatabaseError, OSError) as error:
            if fault := explain_fault(error, is_embedded=self.is_embedded):
                raise fault from error
            raise

    def _with_client(self, work: Callable[[Client], Answer]) -> Answer:
        if not self._slots.acquire(timeout=None if self.is_embedded else _QUEUE_SECONDS):
            raise Unavailable("ClickHouse is too slow to answer; try again")
        try:
            try:
                client = self._idle.get_nowait()
            except Empty:
                client = self._connect()
            try:
                return work(client)
            finally:
                self._idle.put(client)
        finally:
            self._slots.release()


def load_engine() -> None:
    """Imports chDB, and undoes what that does to signals: a harness would inherit a blocked SIGPIPE."""
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [])
    import chdb
    import threadpoolctl  # noqa: F401  sets a variable on import, which would otherwise be at the first scan

    chdb._chdb.set_signal_handlers_enabled(False)  # they would take over Ctrl-Z
    signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


def _as_rows(table: pa.Table) -> list[tuple[Any, ...]]:
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))
