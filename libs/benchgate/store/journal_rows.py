"""Reads a repository's rows of the journal table: all summaries, and chosen entries."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pyarrow as pa

from benchgate.errors import Unavailable
from benchgate.history.entries import Batch
from benchgate.history.summaries import Kind
from benchgate.store import columns
from benchgate.store.database import BY_KEY_ALONE, Database
from benchgate.store.faults import damaged

_ROWS_PER_READ = 1 << 15  # an answer is held several times over
_ROWS_SUMMARISED_AT_ONCE = 16_000
_IDS_PER_QUERY = 4000  # a server takes 128 KiB in one query parameter

_SINCE = "repository = {repository:String} AND recorded_at >= fromUnixTimestamp64Micro({since:Int64})"
_TIME = "toUnixTimestamp64Micro(recorded_at) AS time"
# Another release's summaries are of no use, and would be copied several times.
_KNOWN_SUMMARY = f"if(ascii(summary) IN {tuple(map(int, Kind))}, summary, '?') AS summary"


class JournalRows:
    def __init__(self, database: Database, repository: str) -> None:
        self._database, self._repository = database, repository

    def batches(self, since: int, with_entries: bool) -> Iterator[Batch]:
        """Yields the rows from this time on, oldest first. The engine reads each batch while the last is used."""
        batch = self._first_batch(since, with_entries)
        with ThreadPoolExecutor(1, "journal") as ahead:
            while batch and len(batch.ids) >= _ROWS_PER_READ:
                following = ahead.submit(self._first_batch, int(batch.times[-1]) + 1, with_entries)
                yield batch
                batch = following.result()
        if batch:
            yield batch

    def count_before(self, time: int) -> int:
        ((count,),) = self._database.rows(
            """SELECT count() FROM journal WHERE repository = {repository:String}
            AND recorded_at < fromUnixTimestamp64Micro({time:Int64}) SETTINGS max_threads = 1""",
            repository=self._repository,
            time=time,
        )
        return int(count)

    def entries(self, times: list[int], ids: list[int]) -> list[bytes]:
        """Returns the entries with these times and ids."""
        found: dict[tuple[int, int], bytes] = {}
        for start in range(0, len(ids), _IDS_PER_QUERY):
            part = slice(start, start + _IDS_PER_QUERY)
            rows = self._database.rows(
                f"""SELECT {_TIME}, id, entry FROM journal PREWHERE {_SINCE}
                    AND recorded_at <= fromUnixTimestamp64Micro({{until:Int64}}) AND id IN {{ids:Array(UInt64)}}""",
                repository=self._repository,
                since=min(times[part]),
                until=max(times[part]),
                ids=str(ids[part]),  # the driver takes as long to write a list out as the engine to answer
            )
            found |= {(time, key): entry for time, key, entry in rows}
        try:
            return [found[row] for row in zip(times, ids, strict=True)]
        except KeyError:
            raise damaged("some of its journal is gone", is_embedded=self._database.is_embedded) from None

    def _first_batch(self, since: int, with_entries: bool) -> Batch | None:
        table = self._database.select(
            f"""SELECT {_TIME}, id, {"summary, entry" if with_entries else _KNOWN_SUMMARY} FROM journal WHERE {_SINCE}
            ORDER BY recorded_at LIMIT {_ROWS_PER_READ} WITH TIES {BY_KEY_ALONE}, max_threads = 1""",
            repository=self._repository,
            since=since,
        )
        if not table.num_rows:
            return None
        batch = _batch(table)._replace(entries=table["entry"].to_pylist() if with_entries else None)
        del table
        return self._summarised(batch) if len(batch.unknown()) else batch

    def _summarised(self, batch: Batch) -> Batch:
        """Returns the batch with this release's summaries. Those that no process has made yet are made and stored."""
        stored = self._database.select(
            """SELECT time, id, summary FROM later_summaries FINAL
            WHERE repository = {repository:String} AND time BETWEEN {since:Int64} AND {until:Int64}""",
            repository=self._repository,
            since=int(batch.times[0]),
            until=int(batch.times[-1]),
        )
        batch = batch.with_summaries_of(_batch(stored)) if stored.num_rows else batch
        unknown = batch.unknown()
        for start in range(0, len(unknown), _ROWS_SUMMARISED_AT_ONCE):
            old = batch.take(unknown[start : start + _ROWS_SUMMARISED_AT_ONCE])
            new = Batch.of(
                old.times, old.ids, old.entries or self.entries(old.times.tolist(), old.ids.tolist())
            )
            made = {
                "repository": columns.repeated_text(self._repository, len(new.ids)),
                "time": columns.numbers(new.times, np.int64),
                "id": columns.numbers(new.ids, np.uint64),
                "summary": columns.blobs(map(new.summary, range(len(new.ids)))),
            }
            with suppress(Unavailable):  # they only save time, and a full disk must not fail a check
                self._database.insert("later_summaries", made)
            batch = batch.with_summaries_of(new)
        return batch


def _batch(table: pa.Table) -> Batch:
    times, ids = columns.read_numbers(table["time"], np.int64), columns.read_numbers(table["id"], np.uint64)
    summaries, offsets = columns.read_blobs(table["summary"])
    return Batch(times, ids, summaries, offsets[:-1], offsets[1:])
