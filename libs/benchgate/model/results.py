"""Series, and the results of an upload or a run as columns."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from benchgate.model.arrays import Floats, Ints, Repeats
from benchgate.model.identity import in_order_of_precedence
from benchgate.model.settings import Settings
from benchgate.v1.records_pb2 import Submission

SeriesIds = NDArray[np.uint64]

_UNKNOWN = np.float64(np.nan).tobytes()


@lru_cache(maxsize=64)
def no_intervals(count: int) -> Floats:
    """Returns unknown intervals that take no memory."""
    return np.ndarray((2, count), np.float64, _UNKNOWN, strides=(0, 0))


@lru_cache(maxsize=64)
def no_samples(count: int) -> Repeats:
    """Returns empty samples that take no memory."""
    return Repeats(np.empty(0), np.ndarray(count + 1, np.int64, bytes(8), strides=(0,)))


class Series(NamedTuple):
    name: str
    metric: str
    unit: str
    lower_is_better: bool
    environment_id: int
    parameters: str = ""  # a JSON object
    quantile: float = 0.0  # set when the results are sketches of a distribution

    def as_set_by(self, settings: Settings) -> tuple[str, str, str, bool]:
        """Returns its present name, its metric and unit, and whether lower is better, which the settings may say."""
        name = settings.current_name(self.name)
        lower = settings.direction_and_unit(name, self.metric)[0]
        return name, self.metric, self.unit, self.lower_is_better if lower is None else lower


class Results(Struct, frozen=True):
    """An upload's or a run's results, one entry per series. What few results have is kept by series id."""

    series: SeriesIds
    values: Floats  # NaN for a failed or skipped result
    intervals: Floats  # [2, results]
    samples: Repeats
    errors: dict[int, str] = {}
    skipped: frozenset[int] = frozenset()
    sketches: dict[int, bytes] = {}

    def __len__(self) -> int:
        return len(self.series)

    def size(self) -> int:
        """Returns about how many bytes of memory they take."""
        sparse = sum(map(len, self.errors.values())) + sum(map(len, self.sketches.values()))
        return 1000 + 24 * len(self) + self.samples.values.nbytes + sparse

    @classmethod
    def empty(cls) -> "Results":
        return cls(np.empty(0, np.uint64), np.empty(0), np.empty((2, 0)), Repeats.none(0))

    def take(self, positions: Ints) -> "Results":
        series = self.series[positions]
        kept = set(series.tolist()) if self.errors or self.sketches else set()
        # Most results of a large import have neither, and empty columns would be more than half of their size.
        return Results(
            series,
            self.values[positions],
            no_intervals(len(series)) if np.isnan(self.intervals).all() else self.intervals[:, positions],
            self.samples.take(positions) if len(self.samples.values) else no_samples(len(series)),
            {key: text for key, text in self.errors.items() if key in kept},
            self.skipped & kept,
            {key: sketch for key, sketch in self.sketches.items() if key in kept},
        )

    def without(self, series: SeriesIds) -> "Results":
        return self.take(np.flatnonzero(~np.isin(self.series, series)))

    @classmethod
    def joined(cls, parts: Sequence["Results"]) -> "Results":
        if len(parts) <= 1:
            return parts[0] if parts else cls.empty()
        offsets = np.cumsum(np.concatenate([[0], *(part.samples.counts for part in parts)]))
        return cls(
            np.concatenate([part.series for part in parts]),
            np.concatenate([part.values for part in parts]),
            np.concatenate([part.intervals for part in parts], axis=1),
            Repeats(np.concatenate([part.samples.values for part in parts]), offsets),
            {key: text for part in parts for key, text in part.errors.items()},
            frozenset().union(*(part.skipped for part in parts)),
            {key: sketch for part in parts for key, sketch in part.sketches.items()},
        )


def results_of_run(run: Sequence[Submission], stored: Mapping[int, Results]) -> Results:
    """Returns one result for each series, from the upload that takes precedence."""
    parts: list[Results] = []
    for submission in in_order_of_precedence(run):
        results = stored[submission.id]
        parts.append(results.without(np.concatenate([part.series for part in parts])) if parts else results)
    return Results.joined(parts)
