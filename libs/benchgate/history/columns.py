"""Growing tables of NumPy columns, with indexes on 64-bit keys, and sequences that make their items on demand."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from benchgate.model.arrays import Bools, Ints

Item = TypeVar("Item")
Keys = NDArray[np.uint64]

# An index sorts its newest rows apart, so that adding one does not sort them all.
_UNSETTLED_ROWS = 4096
_LOW_BITS = np.uint64(2**32 - 1)
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Columns:
    """A table that only grows. Another thread may go on reading a column that does not change."""

    def __init__(self, types: Mapping[str, DTypeLike]) -> None:
        self._arrays = {name: np.zeros(0, each) for name, each in types.items()}
        self._count = 0
        self._indexes: dict[str, _Index] = {}

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._arrays[name][: self._count]

    @property
    def nbytes(self) -> int:
        row = sum(each.itemsize for each in self._arrays.values())
        return row * self._count + sum(each.nbytes for each in self._indexes.values())

    def append(self, count: int, values: Mapping[str, NDArray[Any]]) -> Ints:
        """Adds rows, with zeros in the columns that `values` lacks, and returns their numbers."""
        start, end = self._count, self._count + count
        for name, array in self._arrays.items():
            if end > len(array):
                grown = np.empty(end + end // 8, array.dtype)  # room that is never written to takes no memory
                grown[:start] = array[:start]
                array = self._arrays[name] = grown
            array[start:end] = values[name] if name in values else np.zeros((), array.dtype)
        self._count = end
        return np.arange(start, end)

    def widen(self, name: str, width: int) -> None:
        """Makes room in a column of bytes for values of this length."""
        if width > self._arrays[name].itemsize:
            self._arrays[name] = self[name].astype(f"S{width}")

    def having(self, name: str, key: int, since: int = 0) -> Ints:
        """Returns the rows with this key, ascending, from the row `since` on. None has the key 0."""
        start = int(key) * int(_MIXER) % 2**64 >> 32 << 32
        bounds = np.array([start | since, start | int(_LOW_BITS)], np.uint64)
        rows = _rows(np.concatenate([part[slice(*part.searchsorted(bounds))] for part in self._index(name)]))
        return rows.compress(self[name][rows] == np.uint64(key))

    def join(self, name: str, wanted: Keys) -> tuple[Ints, Ints]:
        """Returns each match of a key with a row, in no order: the key's place in `wanted`, and the row."""
        asked = _packed(wanted, 0)  # an index is searched several times as fast in order
        own_places, places, found = _rows(asked), [], []
        for part in self._index(name):
            starts = part.searchsorted(asked & ~_LOW_BITS)
            counts = part.searchsorted(asked | _LOW_BITS) - starts
            places.append(own_places.repeat(counts))
            found.append(_rows(part[ranges(starts, counts)]))
        all_places, rows = np.concatenate(places), np.concatenate(found)
        is_match = self[name][rows] == wanted[all_places]
        return all_places[is_match], rows[is_match]

    def _index(self, name: str) -> list[Keys]:
        if name not in self._indexes:
            self._indexes[name] = _Index()
        return self._indexes[name].of(self[name])


class _Index:
    """A column's `_packed` keys, in two parts: the settled rows, and the newest."""

    def __init__(self) -> None:
        self._settled = self._newest = np.empty(0, np.uint64)
        self._settled_rows = self._rows = 0

    @property
    def nbytes(self) -> int:
        return self._settled.nbytes + self._newest.nbytes

    def of(self, keys: Keys) -> list[Keys]:
        if self._rows < len(keys):
            self._newest, self._rows = _packed(keys, self._settled_rows), len(keys)
            if self._rows - self._settled_rows > _UNSETTLED_ROWS:
                self._settled = np.concatenate([self._settled, self._newest])
                self._settled.sort(kind="stable")  # which only merges the two
                self._newest, self._settled_rows = np.empty(0, np.uint64), self._rows
        return [each for each in (self._settled, self._newest) if len(each)] or [self._newest]


def _packed(keys: Keys, start: int) -> Keys:
    """Returns for each row from `start` on 32 bits of its key and then its number, sorted. It leaves the key 0 out."""
    rows = np.flatnonzero(keys[start:]) + start
    packed = np.asarray(keys[rows] * _MIXER & ~_LOW_BITS | rows.view(np.uint64), np.uint64)
    packed.sort()
    return packed


def _rows(packed: Keys) -> Ints:
    return (packed & _LOW_BITS).view(np.int64)


def fields_of(records: NDArray[np.void]) -> dict[str, NDArray[Any]]:
    return {name: records[name] for name in records.dtype.names or ()}


def stable_order(keys: Keys) -> Ints:
    """Returns a stable `argsort`. NumPy sorts values much faster, so the places ride in the keys' low bits."""
    packed = keys & ~_LOW_BITS | np.arange(len(keys), dtype=np.uint64)
    packed.sort()
    nearly = _rows(packed)
    return nearly[keys[nearly].argsort(kind="stable")]


def ranges(starts: Ints, counts: Ints) -> Ints:
    """Returns so many numbers from each start on, end to end."""
    return np.asarray((starts - counts.cumsum() + counts).repeat(counts) + np.arange(counts.sum()))


def changes(values: NDArray[Any]) -> Bools:
    """Returns where a value differs from the one before it, as the first does."""
    differs = np.ones(len(values), np.bool_)
    differs[1:] = values[1:] != values[:-1]
    return differs


def first_alike(keys: Keys) -> Ints:
    """Returns for each key the place at which it first occurs."""
    order = stable_order(keys)
    starts = changes(keys[order])
    first = np.empty(len(keys), np.int64)
    first[order] = order[starts][starts.cumsum() - 1]
    return first


def firsts(keys: Keys) -> Ints:
    """Returns the place at which each distinct key first occurs, ascending."""
    order = stable_order(keys)
    return np.sort(order[changes(keys[order])])


def among(keys: NDArray[Any], others: NDArray[Any]) -> Bools:
    """Returns `np.isin`, whose first call would import a module for longer than a check takes to plan."""
    others = np.sort(others)
    return np.asarray(others.searchsorted(keys) < others.searchsorted(keys, "right"))


def combined(*columns: NDArray[Any]) -> Keys:
    """Returns one key for each row of these columns of keys, numbers or flags."""
    keys = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        keys = (keys ^ keys >> np.uint64(29) ^ column.astype(np.uint64)) * _MIXER
    return keys


class Lazy(Sequence[Item]):
    """The item for each of some numbers, which is made whenever it is asked for."""

    def __init__(self, numbers: Ints | range, make: Callable[[int], Item]) -> None:
        self._numbers, self._make = numbers, make

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[Item]:
        return map(self._make, map(int, self._numbers))

    @overload
    def __getitem__(self, index: int) -> Item: ...
    @overload
    def __getitem__(self, index: slice) -> "Lazy[Item]": ...
    def __getitem__(self, index: int | slice) -> "Item | Lazy[Item]":
        if isinstance(index, slice):
            return Lazy(self._numbers[index], self._make)
        return self._make(int(self._numbers[index]))
