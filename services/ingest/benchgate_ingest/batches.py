"""Turns a batch from the wire into columns in canonical units, keyed by series."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchgate.errors import InvalidInput
from benchgate.identity import series_id
from benchgate.limits import MAX_ERROR_CHARACTERS
from benchgate.results import Results, Series
from benchgate.stats.evidence import Bools, Floats, Repeats
from benchgate.units import parse_unit
from benchgate.v1.ingest_pb2 import ResultBatch
from benchgate_ingest.validation import check_lengths, tidy_environment

_NEVER_NEGATIVE = ("s", "1/s", "B/s")
_OPTIONAL_COLUMNS = (
    "metrics",
    "lower_is_better",
    "values",
    "sample_counts",
    "interval_lows",
    "interval_highs",
    "errors",
    "skipped",
    "parameters",
    "sketches",
    "quantiles",
)


def read_batch(
    repository: str, batch: ResultBatch, more_samples: Sequence[Floats]
) -> tuple[Results, dict[int, Series]]:
    count = len(batch.names)
    for name in ("units", *_OPTIONAL_COLUMNS):
        length = len(getattr(batch, name))
        if length != count and (length or name == "units"):
            raise InvalidInput(f"a batch has {count} names but {length} {name}; give one for each result")
    tidy_environment(batch.environment)
    described = list(
        map(
            _describe,
            repeat(repository),
            repeat(batch.environment.id),
            batch.names,
            batch.metrics or repeat(""),
            batch.units,
            batch.lower_is_better or repeat(None),
            batch.parameters or repeat(""),
            batch.quantiles or repeat(0.0),
        )
    )
    ids, series, scales, never_negative = zip(*described, strict=True) if described else ((), (), (), ())

    counts = _column(batch.sample_counts, count, 0).astype(np.int64)
    samples = np.concatenate([np.asarray(batch.samples, np.float64), *more_samples])
    if counts.sum() != len(samples):
        raise InvalidInput(
            f"a batch's sample_counts add up to {counts.sum()}, but it has {len(samples)} samples"
        )
    scale = np.array(scales)
    repeats = Repeats(samples * np.repeat(scale, counts), np.concatenate([[0], np.cumsum(counts)]))
    values = _column(batch.values, count, np.nan) * scale
    if len(derived := np.flatnonzero(np.isnan(values) & (counts > 0))):
        values[derived] = _medians(repeats.take(derived))
    intervals = np.stack([_column(end, count, np.nan) for end in (batch.interval_lows, batch.interval_highs)])
    intervals[:, ~(np.isfinite(intervals).all(axis=0) & (intervals[0] <= intervals[1]))] = np.nan

    errors = _unusable(values, repeats, np.array(never_negative, np.bool_))
    errors |= {row: "skipped" for row, skipped in enumerate(batch.skipped) if skipped}
    errors |= {row: text[:MAX_ERROR_CHARACTERS] for row, text in enumerate(batch.errors) if text}
    values[list(errors)] = np.nan
    results = Results(
        np.array(ids, np.uint64),
        values,
        intervals * scale,
        repeats,
        {ids[row]: text for row, text in errors.items()},
        frozenset(ids[row] for row, skipped in enumerate(batch.skipped) if skipped),
        {ids[row]: sketch for row, sketch in enumerate(batch.sketches) if sketch},
    )
    return results, dict(zip(ids, series, strict=True))


@lru_cache(maxsize=1 << 17)  # the same series come with every run
def _describe(
    repository: str,
    environment: int,
    name: str,
    metric: str,
    unit_text: str,
    lower_is_better: bool | None,
    parameters: str,
    quantile: float,
) -> tuple[int, Series, float, bool]:
    if not name.strip():
        raise InvalidInput("a result has no name")
    check_lengths("a benchmark's name, metric or unit", [name, metric, unit_text])
    if not 0 <= quantile < 1:
        raise InvalidInput(f"{name}: the quantile is {quantile}; give a fraction, such as 0.99")
    unit = parse_unit(unit_text)
    direction = unit.lower_is_better if lower_is_better is None else lower_is_better
    series = Series(name, metric or unit.metric, unit.name, direction, environment, parameters, quantile)
    return series_id(repository, environment, *series[:4]), series, unit.scale, unit.name in _NEVER_NEGATIVE


def _column(field: Sequence[float], count: int, default: float) -> NDArray[Any]:
    return np.asarray(field) if field else np.full(count, default)


def _medians(repeats: Repeats) -> Floats:
    counts, starts = repeats.counts, repeats.offsets[:-1]
    if (counts == counts[0]).all():
        ordered = np.sort(repeats.values.reshape(len(counts), -1)).ravel()
    else:
        ordered = repeats.values[np.lexsort((repeats.values, np.repeat(np.arange(len(counts)), counts)))]
    return np.asarray(ordered[starts + (counts - 1) // 2] / 2 + ordered[starts + counts // 2] / 2)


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
