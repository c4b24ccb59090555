"""The journal table, and each repository's journal kept up to date in memory."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Lock
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from benchgate.history.columns import Keys, among, combined, firsts
from benchgate.history.entries import PAGE_ROWS, Batch
from benchgate.history.journal import Journal
from benchgate.history.summaries import summary_of
from benchgate.model.arrays import Ints
from benchgate.model.identity import entry_id
from benchgate.store import columns
from benchgate.store.database import Database
from benchgate.store.journal_rows import JournalRows
from benchgate.store.journal_tail import JournalTail
from benchgate.v1.records_pb2 import JournalEntry

_MEMORY_BYTES = 400 << 20
_EMPTY_BYTES = 64 << 10
# However large one journal is, it leaves room for others. Or they would push it out, and it them, at every call.
_LARGEST_BYTES = _MEMORY_BYTES * 7 // 8
# Rows can become visible a little out of order. One that is later still is caught by the count.
_OVERLAP_MICROSECONDS = 500_000


class _Appended(NamedTuple):
    """Rows that this process has stored, and the state of the journal in memory before it did."""

    state: object
    batch: Batch


@dataclass(slots=True)
class _Reader:
    """A journal in memory, and how much of the table it has read."""

    journal: Journal
    lock: Lock = field(default_factory=Lock)
    row_count: int = 0
    newest: int = 0
    size: int = _EMPTY_BYTES
    appended: _Appended | None = None


class JournalTable:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._readers: LRUCache[str, _Reader] = LRUCache(_MEMORY_BYTES, lambda each: each.size)
        self._tail = JournalTail(database)
        self._lock = Lock()

    def append(self, repository: str, entries: Sequence[JournalEntry]) -> None:
        """Stores the entries, which become visible together."""
        distinct = {entry_id(entry): entry for entry in entries}
        ids, entries = list(distinct), list(distinct.values())
        serialised = [entry.SerializeToString(deterministic=True) for entry in entries]
        rows = {
            "repository": columns.repeated_text(repository, len(entries)),
            "id": columns.numbers(ids, np.uint64),
            "kind": columns.texts(_kind(entry) for entry in entries),
            "entry": columns.blobs(serialised),
            "summary": columns.blobs(map(summary_of, entries)),
        }
        with self._lock:
            reader = self._readers.get(repository)
        if not (self._database.is_embedded and reader and 0 < len(entries) <= PAGE_ROWS):
            self._database.insert("journal", rows)
            return
        # The engine's clock is ours, so the rows can be dated here, and need not be read back.
        state, times = reader.journal.state, [time.time_ns() // 1000] * len(entries)
        self._database.insert("journal", rows | {"recorded_at": columns.microseconds(times)})
        reader.appended = _Appended(state, Batch.of(times, ids, serialised))

    @contextmanager
    def current(self, repository: str) -> Iterator[Journal]:
        """Yields the journal, with everything stored before this call. Use it only inside the block.

        The block holds a lock that the repository's uploads need, so run no query of your own in it.
        """
        with self._lock:
            if not (reader := self._readers.get(repository)):
                reader = self._readers[repository] = _Reader(self._empty(repository))
        appended = reader.appended  # before the count, so that the count includes it
        ((row_count,),) = self._database.standing_rows(
            "SELECT count() FROM journal WHERE repository = {repository:String}", repository=repository
        )
        with reader.lock:
            # The table only grows, so its row count is its version, whatever the writers' clocks say.
            if reader.row_count < row_count:
                self._catch_up(reader, row_count - reader.row_count, appended)
            try:
                yield reader.journal
            finally:
                self._weigh(reader)

    def repositories(self) -> dict[str, int]:
        """Returns the number of rows in each repository's journal, by name."""
        look = self._tail.look(_OVERLAP_MICROSECONDS)
        self._tail.pass_over(look)
        return dict(sorted(look.sizes.items()))

    def mentioning(self, repository: str, text: str) -> Keys:
        """Returns the ids of the entries that have the text, in any case of ASCII letters."""
        table = self._database.select(
            """SELECT id FROM journal
            WHERE repository = {repository:String} AND positionCaseInsensitive(entry, {text:String}) > 0""",
            repository=repository,
            text=text,
        )
        return columns.read_numbers(table["id"], np.uint64)

    def _empty(self, repository: str) -> Journal:
        return Journal(repository, JournalRows(self._database, repository).entries)

    def _weigh(self, reader: _Reader) -> None:
        if (size := min(_EMPTY_BYTES + reader.journal.nbytes, _LARGEST_BYTES)) != reader.size:
            with self._lock:
                reader.size, repository = size, reader.journal.repository
                if self._readers.get(repository) is reader:
                    del self._readers[repository]
                    self._readers[repository] = reader

    def _catch_up(self, reader: _Reader, missing: int, appended: _Appended | None) -> None:
        """Takes the appended rows if no others are missing. Else reads the newest, and all if one came before those."""
        reader.appended = None
        if appended and appended.state is reader.journal.state and len(appended.batch.ids) == missing:
            self._add(reader, appended.batch, np.arange(missing))
            return
        rows = JournalRows(self._database, reader.journal.repository)
        since = max(reader.newest - _OVERLAP_MICROSECONDS, 0)
        read = self._read(reader, rows, since, missing)
        # The whole count would not tell, since a row that came after it was taken makes up for a late one.
        if since and (late := rows.count_before(since) - (reader.row_count - read)) > 0:
            self._read(reader, rows, 0, late)

    def _read(self, reader: _Reader, rows: JournalRows, since: int, missing: int) -> int:
        """Reads the rows from this time on, among which about so many are new. Returns how many there were."""
        journal = reader.journal
        times, ids = journal.entries.rows["time"], journal.entries.rows["id"]
        again = np.flatnonzero(times >= since)
        seen, read = combined(times[again], ids[again]), 0
        # A few new entries are about to be asked for, which would take another query.
        with_entries = len(seen) + missing <= 2 * PAGE_ROWS
        for batch in rows.batches(since, with_entries):
            new = firsts(keys := batch.keys)
            new = new[~among(keys[new], seen)]
            self._add(reader, batch, new)
            read += len(keys)
        if not since:
            reader.row_count = read  # twins stored in one microsecond count twice
        return read

    def _add(self, reader: _Reader, batch: Batch, new: Ints) -> None:
        """Adds the batch's rows at the places `new`."""
        try:
            reader.journal.add(batch if len(new) == len(batch.ids) else batch.take(new))
        except BaseException:
            reader.journal, reader.row_count, reader.newest = self._empty(reader.journal.repository), 0, 0
            raise
        reader.newest = max(reader.newest, int(batch.times[-1]))
        reader.row_count += len(new)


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
