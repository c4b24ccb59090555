"""Connections to ClickHouse."""

import signal
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from queue import Empty, LifoQueue
from threading import BoundedSemaphore
from typing import Any

import clickhouse_connect
import pyarrow as pa
from clickhouse_connect.driver.client import Client
from clickhouse_connect.driver.exceptions import DatabaseError, OperationalError

from benchgate.errors import Unavailable

# A client serialises its calls, so each running query needs its own.
_MAX_CONNECTIONS = 8

SESSION_SETTINGS = {
    "output_format_arrow_string_as_string": 0,  # protobuf is not UTF-8
    "output_format_arrow_compression_method": "none",
    "async_insert": 0,  # an upload is answered only when it is on disk
}


class Database:
    def __init__(self, connect: Callable[[], Client]) -> None:
        self._connect = connect
        self._idle: LifoQueue[Client] = LifoQueue()
        self._slots = BoundedSemaphore(_MAX_CONNECTIONS)

    @classmethod
    def embedded(cls, folder: Path) -> "Database":
        """ClickHouse inside this process. A process can have only one folder open at a time."""
        # Loading chdb blocks SIGPIPE, which a harness would inherit, and its handlers take over Ctrl-Z.
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [])
        import chdb

        chdb._chdb.set_signal_handlers_enabled(False)
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
        return cls(
            lambda: clickhouse_connect.get_client(
                interface="chdb", path=str(folder), settings=SESSION_SETTINGS
            )
        )

    @classmethod
    def server(cls, url: str) -> "Database":
        return cls(
            lambda: clickhouse_connect.get_client(
                dsn=url, settings=SESSION_SETTINGS, autogenerate_session_id=False
            )
        )

    def select(self, sql: str, **parameters: Any) -> pa.Table:
        # Not `query_arrow`: embedded, it spends three more queries on setting and restoring an option.
        with self._client() as client:
            return pa.ipc.open_stream(client.raw_query(sql, parameters, fmt="ArrowStream")).read_all()

    def rows(self, sql: str, **parameters: Any) -> list[tuple[Any, ...]]:
        """A small result as Python values. Text comes as bytes."""
        return list(
            zip(*(column.to_pylist() for column in self.select(sql, **parameters).columns), strict=True)
        )

    def insert(self, table: str, columns: Mapping[str, pa.Array]) -> None:
        batch = pa.RecordBatch.from_arrays(list(columns.values()), list(columns))
        if not batch.num_rows:
            return
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema) as writer:
            writer.write_batch(batch)
        with self._client() as client:
            client.raw_insert(table, list(columns), sink.getvalue().to_pybytes(), fmt="ArrowStream")

    def command(self, sql: str) -> None:
        with self._client() as client:
            client.command(sql)

    def answers(self) -> bool:
        try:
            return bool(self.rows("SELECT 1"))
        except (Unavailable, DatabaseError):
            return False

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()

    @contextmanager
    def _client(self) -> Iterator[Client]:
        with self._slots:
            try:
                client = self._idle_client() or self._connect()
                try:
                    yield client
                finally:
                    self._idle.put(client)
            except OperationalError as error:
                raise Unavailable("ClickHouse cannot be reached; check BENCHGATE_CLICKHOUSE_URL") from error

    def _idle_client(self) -> Client | None:
        try:
            return self._idle.get_nowait()
        except Empty:
            return None
