"""cargo-bench-history's branch rule: a change is a value outside the range of main's current level."""

from dataclasses import replace

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.model.policy_settings import BRANCH_RANGE_COMMITS
from benchgate.stats import columns
from benchgate.stats.evidence import Basis, Evidence, Judgement
from benchgate.stats.policies.band import (
    Band,
    accepted_history,
    candidate_value,
    commit_levels,
    floor_at,
    judge_band,
)
from benchgate.stats.ranks import MIN_POINTS, MIN_SIDE, Shift, adjusted_p, best_split, clears_floors, median
from benchgate.stats.reuse import reusable

_RELATIVE_FLOOR = 0.05
_MIN_SEARCHED = 2 * MIN_POINTS
_SPLIT_ALPHA = 0.05
_SPLIT_AGREEMENT = 0.95
_HALF_WIDTHS = 2


def judge(evidence: Evidence) -> Judgement:
    levels = commit_levels(accepted_history(evidence), evidence.history_commit)[-BRANCH_RANGE_COMMITS:]
    lowest, level, highest, deviation = _current_ranges(levels, evidence.absolute_floor)
    value = candidate_value(evidence)

    # Only the baseline's interval is known. Its half-width stands in at the edge of the range.
    base, tip = evidence.baseline_interval, evidence.candidate_interval
    half_width = (base[1] - base[0]) / 2
    imprecision = _HALF_WIDTHS * np.nan_to_num(
        np.where(np.isnan(half_width), (tip[1] - tip[0]) / 2, half_width)
    )
    below = np.fmax(imprecision, half_width + tip[1] - value)
    above = np.fmax(imprecision, half_width + value - tip[0])
    # A floor is passed when it is met; noise must be exceeded.
    low = np.minimum(
        lowest - below, np.nextafter(lowest - floor_at(lowest, evidence, _RELATIVE_FLOOR), np.inf)
    )
    high = np.maximum(
        highest + above, np.nextafter(highest + floor_at(highest, evidence, _RELATIVE_FLOOR), -np.inf)
    )
    judgement = judge_band(Band(level, low, high, deviation), evidence, value)
    too_small = (judgement.basis == Basis.WITHIN_POLICY) & (
        (value < lowest - below) | (value > highest + above)
    )
    return replace(judgement, basis=np.where(too_small, Basis.BELOW_FLOOR, judgement.basis))


@reusable
def _current_ranges(levels: Floats, floors: Floats) -> tuple[Floats, ...]:
    """Returns the lowest, median and highest value of each series' current level, and their deviation."""
    current, firsts = levels.copy(), len(levels) - columns.count(levels)
    for series in np.flatnonzero(~_are_calm(levels, firsts)).tolist():
        start = regime_start(levels[firsts[series] :, series], floors[series])
        current[: None if start is None else firsts[series] + start, series] = np.nan
    return *columns.quantiles(current, 0, 0.5, 1), columns.standard_deviation(current)


def _are_calm(levels: Floats, firsts: Ints) -> Bools:
    """Returns the series that need no search, since no two medians that it compares can differ enough.

    Each is of the newest few searched commits, or of so many that the two most extreme cannot be the median.
    """
    if len(levels) < _MIN_SEARCHED:
        return np.zeros(len(firsts), np.bool_)
    searched = np.where(np.arange(len(levels))[:, None] % 2 == firsts % 2, levels, np.nan)
    ordered, newest, extreme = np.sort(searched, axis=0), searched[-2 * MIN_SIDE :], MIN_SIDE // 2
    low = np.minimum(ordered[extreme], columns.smallest(newest))
    high = np.maximum(columns.at_rank(ordered, columns.count(ordered) - 1 - extreme), columns.largest(newest))
    is_narrow = columns.divide(high - low, np.minimum(np.abs(low), np.abs(high))) < _RELATIVE_FLOOR
    return np.asarray(is_narrow & (len(levels) - firsts >= _MIN_SEARCHED))


def regime_start(levels: Floats, absolute_floor: float) -> int | None:
    """Returns where the current level begins, or None with too few commits or while it is moving."""
    if len(levels) < _MIN_SEARCHED:
        return 0 if len(levels) >= MIN_POINTS else None
    # Searching every second commit leaves the rest unbiased by the choice of split.
    searched, start = levels[::2], 0
    alpha = _SPLIT_ALPHA / ((len(searched) - MIN_POINTS) // MIN_SIDE + 1)
    while len(searched) >= MIN_POINTS and (split := best_split(searched)):
        moved = _supported(searched[:split], searched[split:], absolute_floor)
        if not moved or adjusted_p(searched, split, alpha, alpha) >= alpha:
            break
        searched, start = searched[split:], start + 2 * split
    moving = any(
        _supported(searched[-newest - MIN_SIDE : -newest], searched[-newest:], absolute_floor)
        for newest in range(2, min(MIN_SIDE, len(searched) - MIN_SIDE + 1))
    )
    return None if moving else start


def _supported(before: Floats, after: Floats, absolute_floor: float) -> bool:
    """Returns whether two stretches differ by enough, and in nearly every pair of their values."""
    is_large = clears_floors(median(before), median(after), absolute_floor, _RELATIVE_FLOOR)
    return is_large and Shift.between(before, after).agreement >= _SPLIT_AGREEMENT
