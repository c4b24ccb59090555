"""BenchDB's picture of a history: its recent mean, and the spread around a rolling mean."""

from dataclasses import dataclass

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.model.policy_settings import LOOKBACK_COMMITS
from benchgate.stats import columns

_ORDINARY_CHANGES = (0.05, 0.95)
_JUMP_DEVIATIONS = 5


@dataclass(frozen=True, slots=True)
class Distribution:
    """One entry per series."""

    mean: Floats
    deviation: Floats  # NaN where it is zero: BenchDB has no z-score for a constant history


def distribution(history: Floats, commits: Ints, level_start: Ints) -> Distribution:
    """`history` is [results, series]. A commit's results count singly, but fill one slot of a window."""
    rows = columns.holes_first(np.isnan(history))
    values = np.take_along_axis(history, rows, axis=0)
    kept = np.where(outliers(values), np.nan, values)
    order = columns.holes_first(np.isnan(kept))
    values, rows = np.take_along_axis(kept, order, axis=0), np.take_along_axis(rows, order, axis=0)

    present, commit = ~np.isnan(values), commits[rows]
    opens_slot = present.copy()
    opens_slot[1:] &= (commit[1:] != commit[:-1]) | ~present[:-1]
    slot = np.cumsum(opens_slot, axis=0)  # from 1; holes are slot 0
    last_slot = slot.max(axis=0, initial=0)
    first_commit = np.append(commits, commits.max(initial=0) + 1)[level_start]
    accepted = present & (commit >= first_commit)
    old_slots = np.where(accepted, 0, slot).max(axis=0, initial=0)

    origin = columns.median(values[-1:])  # sums of distances from here are exact for a constant
    window_start = np.maximum(slot - 1 - LOOKBACK_COMMITS, np.where(accepted, old_slots, 0))
    rolling = _mean_of_slots(values - origin, slot, window_start, np.maximum(slot - 1, 0))
    residuals = np.where(np.isnan(rolling), 0.0, values - origin - rolling)

    recent = present & (slot > last_slot - LOOKBACK_COMMITS)
    deviation = columns.standard_deviation(np.where(recent, residuals, np.nan))
    mean = origin + columns.mean(np.where(recent & accepted, values - origin, np.nan))
    return Distribution(mean, np.where(deviation > 0, deviation, np.nan))


def outliers(values: Floats) -> Bools:
    """Results that the series jumps to and straight away from. Holes come first in `values`."""
    changes = np.diff(values, axis=0, prepend=np.nan)
    low, high = columns.quantiles(changes, *_ORDINARY_CHANGES)
    ordinary = (changes >= low) & (changes <= high)
    size, total, squares = (_rolling_sum(np.where(ordinary, changes**power, 0.0)) for power in range(3))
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
    """For each entry, the mean of its column's values in the slots (after, through]."""
    slots, series = len(values) + 1, values.shape[1]
    cell = (slot * series + np.arange(series)).ravel()

    def within(weights: Floats) -> Floats:
        totals = np.bincount(cell, weights.ravel(), slots * series).reshape(slots, series).cumsum(axis=0)
        return np.asarray(
            np.take_along_axis(totals, through, 0) - np.take_along_axis(totals, after, 0), float
        )

    return columns.divide(within(np.nan_to_num(values)), within(np.ones(values.shape)))
