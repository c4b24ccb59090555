"""Turns the batches of a run into columns in canonical units, holding each sample once until they are sorted."""

from array import array
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from benchgate.errors import InvalidInput
from benchgate.model.arrays import Bools, Floats, Repeats
from benchgate.model.limits import shortened_error
from benchgate.model.results import Results, no_intervals, no_samples
from benchgate.v1.ingest_pb2 import ResultBatch
from benchgate_ingest.layouts import MEASURED_COLUMNS, Layout, check_column


class RunColumns:
    """Collects a run's batches as columns. It keeps no batch, which would keep all of its message alive."""

    def __init__(self) -> None:
        self.result_count = 0
        self._samples = array("d")  # grows in place
        self._batches: list[tuple[Results, Floats, Bools]] = []  # as stated, with scales and `never_negative`
        self._counts: list[np.ndarray] = []
        self._starts: list[int] = []

    def add_batch(self, batch: ResultBatch, layout: Layout) -> None:
        for column in MEASURED_COLUMNS:
            check_column(batch, column)
        self.result_count += len(layout.ids)
        self._batches.append((_stated(batch, layout), layout.scales, layout.never_negative))
        self._counts.append(np.asarray(batch.sample_counts or (), np.int64))
        self._starts.append(len(self._samples))
        self.add_samples(batch.samples)

    def add_samples(self, samples: Sequence[float]) -> None:
        if not self._batches:
            raise InvalidInput("a run has more_samples before any results; send the batch first")
        if samples:
            self._samples.frombytes(np.asarray(samples, np.float64).data.cast("B"))

    def finish(self) -> Results:
        """Returns the results, sorted by series."""
        if not self._batches:
            return Results.empty()
        parts, scales, never_negative = zip(*self._batches, strict=True)
        results = replace(Results.joined(parts), samples=self._repeats())
        _complete(results, np.concatenate(scales), np.concatenate(never_negative))
        return results.take(results.series.argsort())

    def _repeats(self) -> Repeats:
        for counts, (start, end) in zip(
            self._counts, pairwise([*self._starts, len(self._samples)]), strict=True
        ):
            if (len(counts) and counts.sum()) != end - start:
                raise InvalidInput(
                    f"a batch's sample_counts add up to {counts.sum()}, but it has {end - start} samples"
                )
        if not self._samples:
            return no_samples(self.result_count)
        every = [
            counts if len(counts) else np.zeros(len(part), np.int64)
            for counts, (part, _, _) in zip(self._counts, self._batches, strict=True)
        ]
        return Repeats(np.frombuffer(self._samples), np.cumsum(np.concatenate([[0], *every])))


def _stated(batch: ResultBatch, layout: Layout) -> Results:
    """Returns a batch's results as the harness stated them, without their samples."""
    ids = layout.ids
    # Going through an empty field of a message costs as much as twenty of its entries.
    skipped = [row for row, is_skipped in enumerate(batch.skipped or ()) if is_skipped]
    errors = dict.fromkeys(skipped, "skipped")
    errors |= {row: shortened_error(text) for row, text in enumerate(batch.errors or ()) if text}
    return Results(
        ids,
        np.asarray(batch.values or np.nan) * layout.scales,
        _intervals(batch, layout.scales),
        no_samples(len(ids)),
        {int(ids[row]): text for row, text in errors.items()},
        frozenset([int(ids[row]) for row in skipped]),
        {int(ids[row]): sketch for row, sketch in enumerate(batch.sketches or ()) if sketch},
    )


def _intervals(batch: ResultBatch, scales: Floats) -> Floats:
    if not (batch.interval_lows and batch.interval_highs):
        return no_intervals(len(scales))
    intervals = np.stack([np.asarray(batch.interval_lows), np.asarray(batch.interval_highs)])
    intervals[:, ~(np.isfinite(intervals).all(axis=0) & (intervals[0] <= intervals[1]))] = np.nan
    return np.asarray(intervals * scales)


def _complete(results: Results, scales: Floats, never_negative: Bools) -> None:
    """Scales the samples, gives rows without a value their median, and fails what is no measurement, in place."""
    for start, end in results.samples.pieces():
        repeats, values = results.samples.between(start, end), results.values[start:end]
        if len(repeats.values):
            factors = scales[start] if end - start == 1 else np.repeat(scales[start:end], repeats.counts)
            np.multiply(repeats.values, factors, out=repeats.values)
            if len(derived := np.flatnonzero(np.isnan(values) & (repeats.counts > 0))):
                values[derived] = repeats.take(derived).medians()
        for row, text in _unusable(values, repeats, never_negative[start:end]).items():
            results.errors.setdefault(int(results.series[start + row]), text)
    if results.errors:
        results.values[np.isin(results.series, np.array(list(results.errors), np.uint64))] = np.nan


def _unusable(values: Floats, repeats: Repeats, never_negative: Bools) -> dict[int, str]:
    """Returns an error for each row whose value or any sample is no measurement."""
    if all(each.min() >= 0 and each.max() < np.inf for each in (values, repeats.values) if len(each)):
        return {}
    found: dict[int, float] = {}
    for numbers, offsets in ((values, np.arange(len(values) + 1)), (repeats.values, repeats.offsets)):
        wrong = ~np.isfinite(numbers) | ((numbers < 0) & np.repeat(never_negative, np.diff(offsets)))
        places = np.flatnonzero(wrong)
        ends = np.searchsorted(places, offsets)
        rows = np.flatnonzero(np.diff(ends))
        last_of_row = numbers[places[ends[rows + 1] - 1]]
        found |= zip(rows.tolist(), last_of_row.tolist(), strict=True)
    return {row: f"the harness gave {number}, which is not a measurement" for row, number in found.items()}
