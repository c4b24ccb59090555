"""Turns the numbers of a batch into columns in canonical units."""

from collections.abc import Sequence

import numpy as np

from benchgate.errors import InvalidInput
from benchgate.limits import MAX_ERROR_CHARACTERS
from benchgate.results import Results
from benchgate.stats.evidence import Bools, Floats, Repeats
from benchgate.v1.ingest_pb2 import ResultBatch
from benchgate_ingest.layouts import MEASURED_COLUMNS, Layout, check_column


def read_batch(batch: ResultBatch, more_samples: Sequence[Floats], layout: Layout) -> Results:
    for column in MEASURED_COLUMNS:
        check_column(batch, column)
    repeats = _repeats(batch, more_samples, layout.scales)
    values = np.asarray(batch.values or np.nan) * layout.scales
    if len(repeats.values) and len(derived := np.flatnonzero(np.isnan(values) & (repeats.counts > 0))):
        values[derived] = repeats.take(derived).medians()

    skipped = [row for row, is_skipped in enumerate(batch.skipped) if is_skipped]
    errors = _unusable(values, repeats, layout.never_negative) | dict.fromkeys(skipped, "skipped")
    errors |= {row: text[:MAX_ERROR_CHARACTERS] for row, text in enumerate(batch.errors) if text}
    if errors:
        values[list(errors)] = np.nan
    ids = layout.ids
    return Results(
        ids,
        values,
        _intervals(batch, layout.scales),
        repeats,
        {int(ids[row]): text for row, text in errors.items()},
        frozenset([int(ids[row]) for row in skipped]),
        {int(ids[row]): sketch for row, sketch in enumerate(batch.sketches) if sketch},
    )


def _repeats(batch: ResultBatch, more_samples: Sequence[Floats], scales: Floats) -> Repeats:
    if not (batch.sample_counts or batch.samples or more_samples):
        return Repeats.none(len(scales))
    counts = np.asarray(batch.sample_counts, np.int64)
    samples = np.concatenate([np.asarray(batch.samples, np.float64), *more_samples])
    if counts.sum() != len(samples):
        raise InvalidInput(
            f"a batch's sample_counts add up to {counts.sum()}, but it has {len(samples)} samples"
        )
    return Repeats(samples * np.repeat(scales, counts), np.concatenate([[0], np.cumsum(counts)]))


def _intervals(batch: ResultBatch, scales: Floats) -> Floats:
    if not (batch.interval_lows and batch.interval_highs):
        return np.full((2, len(scales)), np.nan)
    intervals = np.stack([np.asarray(batch.interval_lows), np.asarray(batch.interval_highs)])
    intervals[:, ~(np.isfinite(intervals).all(axis=0) & (intervals[0] <= intervals[1]))] = np.nan
    return np.asarray(intervals * scales)


def _unusable(values: Floats, repeats: Repeats, never_negative: Bools) -> dict[int, str]:
    """The rows whose value or any sample is no measurement."""
    numbers = np.concatenate([values, repeats.values])
    if numbers.min(initial=0) >= 0 and numbers.max(initial=0) < np.inf:
        return {}
    owners = np.concatenate([np.arange(len(values)), np.repeat(np.arange(len(values)), repeats.counts)])
    wrong = ~np.isfinite(numbers) | ((numbers < 0) & never_negative[owners])
    return {
        row: f"the harness gave {number}, which is not a measurement"
        for row, number in zip(owners[wrong].tolist(), numbers[wrong].tolist(), strict=True)
    }
