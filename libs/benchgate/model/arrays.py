"""The NumPy types in which columns of results travel."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

# Work on samples needs several arrays of their size, so it is done on about this many at a time.
_PIECE_SAMPLES = 1 << 19


@dataclass(frozen=True, slots=True)
class Repeats:
    """Each series' raw samples, end to end: series i owns values[offsets[i]:offsets[i + 1]]."""

    values: Floats
    offsets: Ints

    @classmethod
    def none(cls, series: int) -> "Repeats":
        return cls(np.empty(0), np.zeros(series + 1, np.int64))

    @property
    def counts(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    def of(self, series: int) -> Floats:
        return self.values[self.offsets[series] : self.offsets[series + 1]]

    def sorted_rows(self, series: Ints) -> Floats:
        """Returns the samples of series that all have as many, in rising order, as [series, samples]."""
        return np.sort(self.values[self.offsets[series, None] + np.arange(len(self.of(series[0])))])

    def between(self, start: int, end: int) -> "Repeats":
        """Returns those series without copying their samples."""
        offsets = self.offsets[start : end + 1]
        return Repeats(self.values[offsets[0] : offsets[-1]], offsets - offsets[0])

    def pieces(self) -> list[tuple[int, int]]:
        """Returns ranges of series, each of which is a single series or has few enough samples to work on."""
        if len(self.values) <= _PIECE_SAMPLES:
            return [(0, len(self.offsets) - 1)]
        split = np.searchsorted(self.offsets, np.arange(0, len(self.values), _PIECE_SAMPLES), "right")
        return list(pairwise(sorted({0, *(split - 1).tolist(), *split.tolist(), len(self.offsets) - 1})))

    def medians(self) -> Floats:
        """Returns each series' median. Every series must have a sample."""
        if len(pieces := self.pieces()) > 1:
            return np.concatenate([self.between(*piece).medians() for piece in pieces])
        counts, starts = self.counts, self.offsets[:-1]
        if len(counts) and (counts == counts[0]).all():
            ordered = np.sort(self.values.reshape(len(counts), -1)).ravel()
        else:
            ordered = self.values[np.lexsort((self.values, np.repeat(np.arange(len(counts)), counts)))]
        return np.asarray(ordered[starts + (counts - 1) // 2] / 2 + ordered[starts + counts // 2] / 2)

    def take(self, series: Ints) -> "Repeats":
        if not len(self.values):
            return Repeats.none(len(series))
        counts = self.counts[series]
        offsets = np.concatenate([[0], np.cumsum(counts)])
        if len(self.values) > _PIECE_SAMPLES and len(series) and (np.diff(series) == 1).all():
            return self.between(series[0], series[-1] + 1)
        taken, shifts = Repeats(np.empty(offsets[-1]), offsets), self.offsets[series] - offsets[:-1]
        for start, end in taken.pieces():
            first, last = offsets[start], offsets[end]
            if end - start == 1:
                taken.values[first:last] = self.values[first + shifts[start] : last + shifts[start]]
            else:
                positions = np.repeat(shifts[start:end], counts[start:end]) + np.arange(first, last)
                taken.values[first:last] = self.values[positions]
        return taken
