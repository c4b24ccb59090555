"""A journal's entries, which stay in the store. They are read a page at a time, and the process keeps the latest."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from threading import Lock
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from benchgate.history.columns import Columns, Keys, among, combined
from benchgate.history.summaries import Kind, summary_of
from benchgate.model.arrays import Ints
from benchgate.v1.records_pb2 import JournalEntry

Fetch = Callable[[list[int], list[int]], list[bytes]]  # the entries with these times and ids

PAGE_ROWS = 512
_PAGE_BYTES = 32 << 20
_OBJECT_BYTES = 48
_DECODED_ENTRIES = 12_000  # a line's commits as far as they are searched, and a scan's runs

# By journal and page. A page that is larger than its share counts as that, or it could not be kept at all.
_pages: LRUCache[tuple[object, int], list[bytes]] = LRUCache(
    _PAGE_BYTES, lambda page: min(sum(map(len, page)) + _OBJECT_BYTES * len(page), _PAGE_BYTES // 2)
)
_pages_lock = Lock()


class Batch(NamedTuple):
    """Rows of a journal, as columns. A row is known by its time and id."""

    times: Ints  # when the store took each, which only breaks ties
    ids: Keys
    summaries: NDArray[np.uint8]  # end to end
    starts: Ints
    ends: Ints
    entries: Sequence[bytes] | None = None  # if they are at hand

    @classmethod
    def of(cls, times: Sequence[int] | Ints, ids: Sequence[int] | Keys, entries: Sequence[bytes]) -> "Batch":
        summaries = [summary_of(JournalEntry.FromString(each)) for each in entries]
        offsets = np.cumsum([0, *map(len, summaries)])
        data = np.frombuffer(b"".join(summaries), np.uint8)
        return cls(
            np.array(times, np.int64), np.array(ids, np.uint64), data, offsets[:-1], offsets[1:], entries
        )

    @property
    def keys(self) -> Keys:
        return combined(self.times, self.ids)

    @property
    def kinds(self) -> NDArray[np.uint8]:
        return self.summaries[self.starts]

    def unknown(self) -> Ints:
        """Returns the places of the rows whose summaries another release wrote."""
        return np.flatnonzero(~among(self.kinds, np.array(list(Kind), np.uint8)))

    def with_summaries_of(self, other: "Batch") -> "Batch":
        """Returns it with the other's summaries for the rows that both have."""
        rows = Columns({"row": np.uint64})
        rows.append(len(other.ids), {"row": other.keys})
        places, theirs = rows.join("row", self.keys)
        starts, ends, size = self.starts.copy(), self.ends.copy(), len(self.summaries)
        starts[places], ends[places] = other.starts[theirs] + size, other.ends[theirs] + size
        return self._replace(summaries=np.append(self.summaries, other.summaries), starts=starts, ends=ends)

    def take(self, places: Ints) -> "Batch":
        entries = self.entries and [self.entries[each] for each in places.tolist()]
        starts, ends = self.starts[places], self.ends[places]
        return Batch(self.times[places], self.ids[places], self.summaries, starts, ends, entries)

    def records(self, kind: Kind, layout: np.dtype) -> tuple[Ints, NDArray[np.void]]:
        """Returns the places of the rows of one kind, and their summaries."""
        places = np.flatnonzero(self.kinds == kind)
        if not len(places):
            return places, np.empty(0, layout)
        windows = sliding_window_view(self.summaries, layout.itemsize)
        return places, windows[self.starts[places] + 1].view(layout)[:, 0]

    def summary(self, place: int) -> bytes:
        return self.summaries[self.starts[place] : self.ends[place]].tobytes()


class Entries:
    """Entries by row, in the order in which this process learnt of them. Reading one needs no lock."""

    def __init__(self, fetch: Fetch) -> None:
        self.rows = Columns({"time": np.int64, "id": np.uint64, "kind": np.uint8})
        self._fetch = fetch
        self._name = object()

    def __getitem__(self, row: int) -> JournalEntry:
        """Returns the entry, which callers share and must not change."""
        return _decoded(self, row)

    def add(self, batch: Batch) -> Ints:
        """Returns the rows that the batch has become."""
        number, place = divmod(len(self.rows), PAGE_ROWS)
        if batch.entries and len(last := self._kept(number)) == place:
            entries = [*last, *batch.entries]
            for page, start in enumerate(range(0, len(entries), PAGE_ROWS), number):
                self._keep(page, entries[start : start + PAGE_ROWS])
        return self.rows.append(len(batch.ids), {"time": batch.times, "id": batch.ids, "kind": batch.kinds})

    def with_ids(self, ids: Iterable[int]) -> Ints:
        """Returns a row for each of these ids that has any, in their order."""
        wanted, known = np.fromiter(ids, np.uint64), self.rows["id"]
        rows = np.flatnonzero(among(known, wanted)) if len(wanted) else np.empty(0, np.int64)
        by_id = dict(zip(known[rows].tolist(), rows.tolist(), strict=True))
        return np.array([by_id[key] for key in wanted.tolist() if key in by_id], np.int64)

    def serialised(self, row: int) -> bytes:
        number, place = divmod(row, PAGE_ROWS)
        if place >= len(page := self._kept(number)):
            start = number * PAGE_ROWS
            self._keep(
                number, page := self._fetched(np.arange(start, min(start + PAGE_ROWS, len(self.rows))))
            )
        return page[place]

    def read(self, rows: Ints) -> list[JournalEntry]:
        """Returns entries that lie far apart or are needed only once, without reading their pages or keeping them."""
        numbers, places = (each.tolist() for each in np.divmod(rows, PAGE_ROWS))
        pages = {number: self._kept(number) for number in set(numbers)}
        is_kept = [place < len(pages[number]) for number, place in zip(numbers, places, strict=True)]
        fetched = iter([] if all(is_kept) else self._fetched(rows[~np.array(is_kept)]))
        return [
            JournalEntry.FromString(pages[number][place] if kept else next(fetched))
            for number, place, kept in zip(numbers, places, is_kept, strict=True)
        ]

    def _fetched(self, rows: Ints) -> list[bytes]:
        return self._fetch(self.rows["time"][rows].tolist(), self.rows["id"][rows].tolist())

    def _kept(self, number: int) -> list[bytes]:
        with _pages_lock:
            return _pages.get((self._name, number), [])

    def _keep(self, number: int, page: list[bytes]) -> None:
        with _pages_lock:
            _pages[self._name, number] = page


@lru_cache(_DECODED_ENTRIES)
def _decoded(entries: Entries, row: int) -> JournalEntry:
    return JournalEntry.FromString(entries.serialised(row))
