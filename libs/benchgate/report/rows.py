"""Puts a rule's judgement into the API's rows, and sums the rows up."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import starmap
from operator import attrgetter
from typing import Any

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.report.restating import rank_of_metric
from benchgate.report.words import is_rate
from benchgate.stats import columns
from benchgate.stats.call import Call
from benchgate.stats.effect import geometric_mean_change, median_ratio_interval, overall_direction
from benchgate.stats.evidence import Basis, Evidence, Judgement
from benchgate.v1 import verdict_pb2 as pb

STATUSES = {
    Call.STABLE: pb.STATUS_STABLE,
    Call.REGRESSED: pb.STATUS_REGRESSED,
    Call.IMPROVED: pb.STATUS_IMPROVED,
    Call.SUSPECT: pb.STATUS_INSUFFICIENT,
    Call.INSUFFICIENT: pb.STATUS_INSUFFICIENT,
}
_REASONS = {basis: pb.Reason.Value(f"REASON_{basis.name}") for basis in Basis}
JUDGED = (pb.STATUS_REGRESSED, pb.STATUS_IMPROVED, pb.STATUS_STABLE)
# A few smaller moves against the rest do not make a run mixed.
_LARGE_MOVE = 0.05
_FROM_THE_BASELINE = (
    "baseline",
    "change_percent",
    "change_low_percent",
    "change_high_percent",
    "z_score",
    "noise_percent",
    "limit",
    "baseline_commit",
    "baseline_lag",
    "lag_reason",
    "base_unmeasured",
)


def fill_rows(
    rows: Sequence[pb.Row], evidence: Evidence, judgement: Judgement, *, every_interval: bool = False
) -> None:
    better = np.where(evidence.lower_is_better, -100.0, 100.0)
    moved = judgement.value - judgement.level
    with np.errstate(all="ignore"):
        change = np.where(moved == 0, 0.0, better * moved / np.abs(judgement.level))
    # Resampling costs more than the rule, and a check does not show the interval of a row that stood still.
    notable = np.flatnonzero((judgement.call != Call.STABLE) | every_interval)
    ratios = _ratio_interval(evidence, judgement, notable)
    interval = np.full((2, len(rows)), np.nan)
    interval[:, notable] = np.sort((ratios - 1) * better[notable], axis=0)
    numbers = {
        "value": judgement.value,
        "baseline": judgement.level,
        "change_percent": change,
        "z_score": judgement.z_score,
        "noise_percent": 100 * judgement.noise,
        "limit": judgement.limit,
        "change_low_percent": interval[0],
        "change_high_percent": interval[1],
    }
    for name, column in numbers.items():
        known = np.flatnonzero(np.isfinite(column))
        for index, number in zip(known.tolist(), column[known].tolist(), strict=True):
            setattr(rows[index], name, number)
    run_counts = (~np.isnan(evidence.candidate)).sum(axis=0).tolist()
    repeated = np.minimum(evidence.baseline_repeats.counts, evidence.candidate_repeats.counts) > run_counts
    for row, call, basis, runs, has_repeats in zip(
        rows, judgement.call.tolist(), judgement.basis.tolist(), run_counts, repeated.tolist(), strict=True
    ):
        row.has_repeats, row.paired = has_repeats, evidence.paired
        row.status, row.run_count = STATUSES[call], runs
        row.reason = pb.REASON_NEEDS_CONFIRMATION if call == Call.SUSPECT else _REASONS[basis]


def clear_baseline(row: pb.Row) -> None:
    """Takes from the row all that came of comparing it."""
    for field in _FROM_THE_BASELINE:
        row.ClearField(field)  # type: ignore[arg-type]


def _ratio_interval(evidence: Evidence, judgement: Judgement, series: Ints) -> Floats:
    """Returns the repeats' bootstrap interval as [2, series], widened to lie around the rule's estimate too.

    The repeats are those of one baseline commit, while the rule goes by the level of several.
    """
    before, after = evidence.baseline_repeats.take(series), evidence.candidate_repeats.take(series)
    interval = median_ratio_interval(before, after)
    known = np.flatnonzero(~np.isnan(interval[0]))
    estimate = columns.divide(judgement.value, judgement.level)[series[known]]
    shift = columns.divide(estimate, after.take(known).medians() / before.take(known).medians())
    ends = np.vstack([interval[:, known], interval[:, known] * shift, estimate])
    interval[:, known] = np.fmin.reduce(ends), np.fmax.reduce(ends)
    return interval


def overall(rows: Sequence[pb.Row]) -> pb.Overall:
    """Returns the run's direction, and the geometric mean of each benchmark's main metric."""
    judged = [row for row in rows if row.status in JUDGED and row.HasField("baseline") and not row.restates]
    status, before, after, lower_is_better = (
        np.fromiter(map(attrgetter(field), judged), float)
        for field in ("status", "baseline", "value", "lower_is_better")
    )
    kinds = map(attrgetter("metric", "unit", "lower_is_better"), judged)
    rank = np.fromiter(starmap(cache(rank_of_metric), kinds), float)
    benchmarks = np.fromiter(map(hash, map(attrgetter("name", "environment_id"), judged)), np.int64)
    return overall_of(status, before, after, lower_is_better.astype(np.bool_), rank, benchmarks)


def overall_of(
    status: Floats, before: Floats, after: Floats, lower_is_better: Bools, rank: Floats, benchmarks: Ints
) -> pb.Overall:
    """Returns `overall` of judged rows that are given as columns. Those of one benchmark share a number."""
    large = np.abs(after - before) >= _LARGE_MOVE * np.abs(before)
    # Each benchmark counts by its main metric, so that its still counts do not dilute a slowdown.
    _, benchmarks = np.unique(benchmarks, return_inverse=True)
    rank = np.where((before == 0) & (after == 0), np.nan, rank)
    best = np.full(len(rank), np.inf)
    np.fmin.at(best, benchmarks, rank)
    main = rank == best[benchmarks]
    worse = geometric_mean_change(before[main], after[main], lower_is_better[main])
    return pb.Overall(
        direction=overall_direction(status == pb.STATUS_REGRESSED, status == pb.STATUS_IMPROVED, large),
        geometric_mean_percent=None if math.isnan(worse) else -100 * worse,
    )


def worst_first(row: pb.Row) -> tuple[Any, ...]:
    status, size = row.status, _slowdown_percent(row)
    if status != pb.STATUS_STABLE:
        # A move from zero has no percentage, and is the largest there is.
        size = abs(size) if row.HasField("change_percent") else math.inf
    is_suspect = row.reason == pb.REASON_NEEDS_CONFIRMATION
    return (status, not is_suspect, -size, row.name, row.metric, row.series_id)


def _slowdown_percent(row: pb.Row) -> float:
    """Returns the move as reports give it, where a rate's is that of the time per operation."""
    change = row.change_percent
    if row.lower_is_better or not is_rate(row.unit, lower_is_better=False):
        return -change
    return -100 * change / (100 + change) if change > -100 else math.inf
