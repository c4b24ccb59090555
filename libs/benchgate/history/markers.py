"""The markers of a repository's uploads, as columns, and selections of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from benchgate.history.columns import Columns, Keys, Lazy, changes, fields_of, firsts, ranges, stable_order
from benchgate.history.entries import Entries
from benchgate.history.summaries import MARKER
from benchgate.model.arrays import Ints
from benchgate.v1.records_pb2 import Submission

# These keys are 0 for the default branch's runs, so they have a table of their own.
_OF_CHANGES = ("target_branch", "head_commit", "pull_request", "base")


class Markers(Mapping[int, Submission]):
    """Uploads' records by id. A marker's number is its row in `table`, which has most fields of `MARKER`."""

    def __init__(self, entries: Entries) -> None:
        self.entries = entries
        types = {name: MARKER[name] for name in MARKER.names or () if name not in _OF_CHANGES}
        self.table = Columns(
            types
            | {"id": np.uint64, "is_twin": np.bool_}
            | dict.fromkeys(("row", "node", "change"), np.int32)
        )
        self._changes = Columns({name: MARKER[name] for name in _OF_CHANGES} | {"number": np.int32})
        self._changes.append(1, {})  # for every marker that has none of those keys

    @property
    def nbytes(self) -> int:
        return self.table.nbytes + self._changes.nbytes

    def add(self, summaries: NDArray[np.void], rows: Ints, nodes: Ints) -> bool:
        """Adds markers, with their entries' rows and their commits' nodes. Returns whether one displaced another."""
        table, ids, start = self.table, self.entries.rows["id"][rows], len(self.table)
        new = table.append(len(rows), fields_of(summaries) | {"id": ids, "row": rows, "node": nodes})
        keyed = np.flatnonzero(np.any([summaries[name] for name in _OF_CHANGES], axis=0))
        keys = {name: summaries[name][keyed] for name in _OF_CHANGES}
        table["change"][new[keyed]] = self._changes.append(len(keyed), keys | {"number": new[keyed]})
        # Two services stored one upload at once. Readers agree by keeping the earlier marker.
        places, rivals = table.join("id", ids)
        ours, times = new[places], table["time"]
        ours, rivals = ours[ours > rivals], rivals[ours > rivals]
        later = np.where(times[ours] < times[rivals], rivals, ours)
        table["is_twin"][later] = True
        return bool((later < start).any())

    def __getitem__(self, submission_id: int) -> Submission:
        for submission in self.having("id", submission_id).submissions:
            return submission
        raise KeyError(submission_id)

    def __iter__(self) -> Iterator[int]:
        return map(int, self.since(0)["id"])

    def __len__(self) -> int:
        return int((~self.table["is_twin"]).sum())

    def submission(self, number: int) -> Submission:
        return self.entries[self.table["row"].item(number)].submission

    def column(self, name: str, numbers: Ints) -> NDArray[Any]:
        """Returns one field of these markers."""
        if name in _OF_CHANGES:
            return self._changes[name].take(self.table["change"].take(numbers))
        return self.table[name].take(numbers)

    def since(self, number: int) -> "Uploads":
        """Returns the uploads that were added from this number on, oldest first."""
        return self.selected(np.arange(number, len(self.table)))

    def having(self, name: str, key: int) -> "Uploads":
        """Returns the uploads with this key in a column, oldest first."""
        if name in _OF_CHANGES:
            return self.selected(self._changes["number"][self._changes.having(name, key)].astype(np.int64))
        return self.selected(self.table.having(name, key))

    def along(self, keys: Keys, name: str = "commit") -> "Uploads":
        """Returns the uploads with these keys in `table`, each placed at its key, by place and then oldest first."""
        places, numbers = self.table.join(name, keys)
        order = np.lexsort((self.table["id"][numbers], self.table["time"][numbers], places))
        uploads = Uploads(self, numbers[order].astype(np.int32), places[order].astype(np.int32))
        return uploads[~uploads["is_twin"]]

    def selected(self, numbers: Ints) -> "Uploads":
        """Returns these uploads, oldest first."""
        numbers = numbers[~self.table["is_twin"][numbers]]
        if len(numbers) > 1 and not ((times := self.table["time"][numbers])[1:] > times[:-1]).all():
            numbers = numbers[np.lexsort((self.table["id"][numbers], times))]
        return Uploads(self, numbers, np.zeros(len(numbers), np.int32))


@dataclass(frozen=True, slots=True)
class Uploads:
    """Some uploads in an order. Indexing by a name gives that column, and by a mask, places or a slice fewer uploads.

    It stays as it is when the journal grows, so it outlives the journal's lock.
    """

    markers: Markers
    numbers: NDArray[Any]
    places: NDArray[Any]  # of their commits, if they are along a line

    def __len__(self) -> int:
        return len(self.numbers)

    @overload
    def __getitem__(self, which: str) -> NDArray[Any]: ...
    @overload
    def __getitem__(self, which: NDArray[Any] | slice) -> "Uploads": ...
    def __getitem__(self, which: str | NDArray[Any] | slice) -> "NDArray[Any] | Uploads":
        if isinstance(which, str):
            return self.markers.column(which, self.numbers)
        return Uploads(self.markers, self.numbers[which], self.places[which])

    @property
    def submissions(self) -> Lazy[Submission]:
        return Lazy(self.numbers, self.markers.submission)

    def read(self) -> list[Submission]:
        """Returns their records at once, for uploads that lie far apart or are needed only once."""
        return [each.submission for each in self.markers.entries.read(self["row"])]

    def which(self, flag: str) -> "Uploads":
        """Returns those for which a column is true."""
        return self[self[flag]]

    @property
    def order(self) -> tuple[int, int]:
        """The `store_order` of its only upload."""
        return self["time"].item(), self["id"].item()

    def last(self) -> "Uploads":
        """Returns the last one, or none, without holding on to the others."""
        return self[np.arange(max(len(self) - 1, 0), len(self))]

    def first_of_each(self, name: str) -> "Uploads":
        """Returns the first upload with each key in a column."""
        return self[firsts(self[name])]

    def at(self, place: int) -> "Uploads":
        """Returns those at one place. The places must ascend."""
        start, end = self.places.searchsorted(np.array([place, place + 1], self.places.dtype))
        return self[start:end]

    def at_any(self, places: Ints) -> "Uploads":
        """Returns those at any of these places. Both must ascend."""
        starts, ends = (self.places.searchsorted(places.astype(np.int32), side) for side in ("left", "right"))
        return self[ranges(starts, ends - starts)]

    def distinct_places(self) -> Ints:
        return self.places[changes(self.places)].astype(np.int64)

    def by_place(self, submissions: Sequence[Submission] = ()) -> Iterator[tuple[int, list[Submission]]]:
        """Yields each place with its records. `submissions` are all the records, if they have been read."""
        starts, submissions = np.flatnonzero(changes(self.places)), submissions or list(self.submissions)
        spans = pairwise([*starts.tolist(), len(self)])
        for place, (start, end) in zip(self.places[starts].tolist(), spans, strict=True):
            yield place, list(submissions[start:end])

    def depths(self) -> Ints:
        """Returns for each upload how many earlier places its lane has."""
        order = stable_order(lanes := self["lane"])
        starts = changes(lanes[order])
        counts = (starts | changes(self.places[order])).cumsum()
        depths = np.empty(len(self), np.int64)
        depths[order] = counts - counts[starts][starts.cumsum() - 1]
        return depths
