"""BenchDB's rules: the status of a contender against a baseline, and the status of a series."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.model.policy_settings import LOOKBACK_COMMITS, Lookback, MetricKind
from benchgate.stats import columns
from benchgate.stats.call import Call
from benchgate.stats.evidence import Evidence, Judgement
from benchgate.stats.policies.band import Band, candidate_value, judge_band
from benchgate.stats.reuse import reusable

_MIN_RESULTS = 10
_MIN_CHANGE = 0.02
_DEVIATIONS_FROM_BASELINE = 3
_SERIES_THRESHOLD_Z = 2
# Of the level, when no kind is set. BenchDB's 30 ms alone would hide every slowdown of a quick benchmark.
_MOST_UNSET_TOLERANCE = 0.1

# The kinds that tolerate anything: their unit, absolute floor and relative floor in percent.
_TOLERANT_KINDS: dict[MetricKind, tuple[str, float, float]] = {
    "duration": ("s", 0.03, 0),
    "memory_peak": ("B", 8 * 2**20, 5),
    "heap_live": ("B", 8 * 2**20, 5),
}

_ORDINARY_CHANGES = (0.05, 0.95)
_JUMP_DEVIATIONS = 5
_SERIES_AT_ONCE = 128  # whose arrays still fit in the processor's cache


def judge(policy: Lookback, evidence: Evidence, units: Sequence[str]) -> Judgement:
    known = _usable_distribution(evidence.history, evidence.history_commit, evidence.level_start)
    baseline = columns.median(columns.close_holes(evidence.history)[-1:])
    from_mean = np.maximum(
        policy.threshold_z * known.deviation, tolerance(policy, "duration", units, known.mean)
    )
    from_baseline = np.maximum(_DEVIATIONS_FROM_BASELINE * known.deviation, _MIN_CHANGE * np.abs(baseline))
    low = np.minimum(known.mean - from_mean, baseline - from_baseline)
    high = np.maximum(known.mean + from_mean, baseline + from_baseline)
    return judge_band(Band(known.mean, low, high, known.deviation), evidence, candidate_value(evidence))


def series_status(
    policy: Lookback, values: Floats, lower_is_better: Bools, units: Sequence[str], level_start: Ints
) -> Ints:
    """Returns each series' `Call` on main: it has changed when its newest two results both have."""
    newer = np.cumsum(~np.isnan(values[::-1]), axis=0)[::-1]
    verdicts = []
    for age in (1, 2):
        earlier = np.where(newer > age, values, np.nan)
        value = columns.largest(np.where(newer == age, values, np.nan))
        known = _usable_distribution(earlier, np.arange(len(values)), level_start)
        width = np.maximum(_SERIES_THRESHOLD_Z * known.deviation, _MIN_CHANGE * np.abs(known.mean))
        width = np.maximum(width, tolerance(policy, "unspecified", units, known.mean))
        evidence = Evidence.of_values(earlier, value[None], lower_is_better)
        band = Band(known.mean, known.mean - width, known.mean + width, known.deviation)
        verdicts.append(judge_band(band, evidence, value))
    newest, previous = verdicts
    confirmed = (newest.call == previous.call) | (newest.call == Call.INSUFFICIENT)
    return np.where(confirmed, newest.call, Call.STABLE)


@dataclass(frozen=True, slots=True)
class Distribution:
    """Each series' recent mean, and its spread around a rolling mean."""

    mean: Floats
    deviation: Floats  # NaN where it is zero: BenchDB has no z-score for a constant history


def distribution(history: Floats, commits: Ints, level_start: Ints) -> Distribution:
    """Returns the distribution of [results, series]. A commit's results count singly, but fill one slot."""
    values = columns.close_holes(history)
    commit = columns.close_holes(np.where(np.isnan(history), np.nan, commits[:, None]))
    dropped = outliers(values)
    values, commit = (columns.close_holes(np.where(dropped, np.nan, each)) for each in (values, commit))

    present = ~np.isnan(values)
    opens_slot = present.copy()
    opens_slot[1:] &= commit[1:] != commit[:-1]
    slot = np.cumsum(opens_slot, axis=0)  # from 1; holes are slot 0
    last_slot = slot.max(axis=0, initial=0)
    first_commit = np.append(commits, commits.max(initial=0) + 1)[level_start]
    accepted = commit >= first_commit
    old_slots = np.where(accepted, 0, slot).max(axis=0, initial=0)

    origin = columns.median(values[-1:])  # sums of distances from here are exact for a constant
    distances = values - origin
    window_start = np.maximum(slot - 1 - LOOKBACK_COMMITS, np.where(accepted, old_slots, 0))
    rolling = _mean_of_slots(distances, slot, window_start, np.maximum(slot - 1, 0))
    residuals = np.where(np.isnan(rolling), 0.0, distances - rolling)

    recent = present & (slot > last_slot - LOOKBACK_COMMITS)
    deviation = columns.standard_deviation(np.where(recent, residuals, np.nan))
    mean = origin + columns.mean(np.where(recent & accepted, distances, np.nan))
    return Distribution(mean, np.where(deviation > 0, deviation, np.nan))


def tolerance(policy: Lookback, usual: MetricKind, units: Sequence[str], reference: Floats) -> Floats:
    """Returns the largest move from `reference` that is ignored. `usual` is the kind if the policy has none."""
    unit, absolute, percent = _TOLERANT_KINDS.get(policy.metric_kind or usual, ("", 0, 0))
    fits, size = np.asarray(units, str) == unit, np.abs(reference)
    of_kind = fits * (absolute if policy.metric_kind else np.minimum(absolute, _MOST_UNSET_TOLERANCE * size))
    percents = fits * percent if policy.relative_percent is None else policy.relative_percent
    return np.maximum(of_kind if policy.absolute is None else policy.absolute, size * percents / 100)


@reusable
def _usable_distribution(history: Floats, commits: Ints, level_start: Ints) -> Distribution:
    """Returns the distribution, without a deviation for series that have too few results."""
    parts = [
        slice(start, start + _SERIES_AT_ONCE) for start in range(0, len(level_start) or 1, _SERIES_AT_ONCE)
    ]
    known = [distribution(history[:, part], commits, level_start[part]) for part in parts]
    mean, deviation = np.hstack([(each.mean, each.deviation) for each in known])
    return Distribution(mean, np.where(columns.count(history) >= _MIN_RESULTS, deviation, np.nan))


def outliers(values: Floats) -> Bools:
    """Returns the results that the series jumps to and straight away from. Holes come first in `values`."""
    changes = np.diff(values, axis=0, prepend=np.nan)
    low, high = columns.quantiles(changes, *_ORDINARY_CHANGES)
    ordinary = (changes >= low) & (changes <= high)
    counted = np.where(ordinary, changes, 0.0)
    size, total, squares = map(_rolling_sum, (ordinary.astype(np.float64), counted, counted**2))
    mean = columns.divide(total, size)
    variance = columns.divide(np.maximum(squares - total * mean, 0), size - 1)
    jumps = (changes - mean) ** 2 > _JUMP_DEVIATIONS**2 * variance
    jumps[:-1] &= jumps[1:]
    jumps[-1:] = False
    return jumps


def _rolling_sum(values: Floats) -> Floats:
    totals = np.cumsum(values, axis=0)
    totals[LOOKBACK_COMMITS:] -= totals[:-LOOKBACK_COMMITS]
    return totals


def _mean_of_slots(values: Floats, slot: Ints, after: Ints, through: Ints) -> Floats:
    """Returns, for each entry, the mean of its column's values in the slots (after, through]."""
    slots, series = len(values) + 1, values.shape[1]
    cell, start, end = (each * series + np.arange(series) for each in (slot, after, through))

    def within(weights: Floats | None) -> Floats:
        totals = np.bincount(cell.ravel(), weights, slots * series).reshape(slots, series).cumsum(axis=0)
        return np.asarray(totals.take(end) - totals.take(start), float)

    # The holes are in slot 0, which lies before every window.
    return columns.divide(within(np.where(slot > 0, values, 0.0).ravel()), within(None))
