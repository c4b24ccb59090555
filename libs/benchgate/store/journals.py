"""The journal table, and each repository's journal kept up to date in memory."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Lock

import msgspec
import numpy as np
from cachetools import LRUCache

from benchgate.history.journal import Journal
from benchgate.history.summaries import Summary, summary_of
from benchgate.model.identity import entry_id
from benchgate.store import columns
from benchgate.store.database import BY_KEY_ALONE, Database
from benchgate.v1.records_pb2 import JournalEntry

_REPOSITORIES_IN_MEMORY = 256
# Rows can become visible a little out of order. One that is later still is caught by the count.
_OVERLAP_MICROSECONDS = 500_000
_decode_summary = msgspec.json.Decoder(Summary).decode


@dataclass(slots=True)
class _Reader:
    """A journal in memory, and how much of the table it has read."""

    journal: Journal
    lock: Lock = field(default_factory=Lock)
    seen: set[int] = field(default_factory=set)
    row_count: int = 0
    newest: int = 0


class JournalTable:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._readers: LRUCache[str, _Reader] = LRUCache(_REPOSITORIES_IN_MEMORY)
        self._lock = Lock()

    def append(self, repository: str, entries: Sequence[JournalEntry]) -> None:
        """Stores the entries, which become visible together."""
        distinct = {entry_id(entry): entry for entry in entries}
        entries = list(distinct.values())
        self._database.insert(
            "journal",
            {
                "repository": columns.repeated_text(repository, len(entries)),
                "id": columns.numbers(list(distinct), np.uint64),
                "kind": columns.texts(_kind(entry) for entry in entries),
                "entry": columns.blobs(entry.SerializeToString(deterministic=True) for entry in entries),
                "summary": columns.blobs(msgspec.json.encode(summary_of(entry)) for entry in entries),
            },
        )

    @contextmanager
    def current(self, repository: str) -> Iterator[Journal]:
        """Yields the journal, with everything stored before this call. Use it only inside the block.

        The block holds a lock that the repository's uploads need, so run no query in it.
        """
        with self._lock:
            reader = self._readers.setdefault(repository, _Reader(Journal(repository)))
        ((row_count,),) = self._database.standing_rows(
            "SELECT count() FROM journal WHERE repository = {repository:String}", repository=repository
        )
        with reader.lock:
            # The table only grows, so its row count is its version, whatever the writers' clocks say.
            for since in (reader.newest - _OVERLAP_MICROSECONDS, 0):
                if reader.row_count < row_count:
                    self._catch_up(reader, max(since, 0))
            yield reader.journal

    def repositories(self) -> dict[str, int]:
        """Returns the number of rows in each repository's journal, by name."""
        rows = self._database.rows(
            "SELECT repository, count() FROM journal GROUP BY repository ORDER BY repository"
        )
        return {name.decode(): size for name, size in rows}

    def ids(self, repository: str, since_microseconds: int = 0) -> set[int]:
        """Returns the ids of the entries that were stored since then."""
        table = self._database.select(
            """SELECT id FROM journal
            WHERE repository = {repository:String} AND recorded_at >= fromUnixTimestamp64Micro({since:Int64})""",
            repository=repository,
            since=since_microseconds,
        )
        return set(table["id"].to_pylist())

    def entries(self, repository: str) -> dict[int, bytes]:
        """Returns every entry by id, serialised and oldest first."""
        return dict(
            self._database.rows(
                "SELECT id, entry FROM journal WHERE repository = {repository:String} ORDER BY recorded_at",
                repository=repository,
            )
        )

    def _catch_up(self, reader: _Reader, since: int) -> None:
        table = self._database.select(
            """SELECT toUnixTimestamp64Micro(recorded_at) AS time, cityHash64(time, id) AS row, id, summary, entry
            FROM journal
            WHERE repository = {repository:String} AND recorded_at >= fromUnixTimestamp64Micro({since:Int64})
            ORDER BY recorded_at """
            + BY_KEY_ALONE,
            repository=reader.journal.repository,
            since=since,
        )
        times, *others = (column.to_pylist() for column in table.columns)
        for time, row, row_id, summary, entry in zip(times, *others, strict=True):
            if row not in reader.seen:
                reader.seen.add(row)
                reader.journal.apply(row_id, _decode_summary(summary), entry, time)
                reader.row_count += 1
        reader.newest = max([reader.newest, *times[-1:]])
        if not since:
            reader.row_count = len(times)  # twins stored in one microsecond count twice


def _kind(entry: JournalEntry) -> str:
    return "import" if entry.submission.run.imported else entry.WhichOneof("record") or ""


def repositories_mentioning(database: Database, text: str) -> list[str]:
    """Returns the repositories with `text` anywhere in an upload's marker, without loading their journals."""
    rows = database.rows(
        """SELECT DISTINCT repository FROM journal
        WHERE kind IN ('submission', 'import') AND position(entry, {text:String}) > 0 ORDER BY repository""",
        text=text,
    )
    return [name.decode() for (name,) in rows]
