"""cargo-bench-history's test of a series' best split, which pays for having chosen that split."""

import math
from dataclasses import dataclass

import numpy as np

from benchgate.model.arrays import Floats, Ints
from benchgate.stats.ranks import (
    average_ranks,
    mann_whitney_p,
    median,
    pettitt_split,
    rank_sum_spread,
    superiority,
)

MIN_SIDE = 5
MIN_POINTS = 2 * MIN_SIDE
SMALLEST_P = 1e-15
_BOUND_SHARE = 0.1  # of the error goes to an analytic bound, and the rest to a count of reorderings
_REORDERINGS = 259_200  # that tool tries so many, which limits how small their share can be


@dataclass(frozen=True, slots=True)
class Shift:
    """How two stretches of a series differ."""

    before: float
    after: float
    agreement: float  # the share of (before, after) pairs that moved the way that the medians did

    @classmethod
    def between(cls, before: Floats, after: Floats) -> "Shift":
        old, new, rising = median(before), median(after), superiority(before, after)
        return cls(old, new, rising if new >= old else 1 - rising)


def clears_floors(before: float, after: float, absolute: float, relative: float) -> bool:
    move = abs(after - before)
    return move > 0 and move >= absolute and (move / abs(before) if before else 1.0) >= relative


def best_split(values: Floats) -> int | None:
    """Pettitt's split, unless it leaves a side too short to test."""
    split = pettitt_split(values)
    return split if MIN_SIDE <= split <= len(values) - MIN_SIDE else None


def raw_p(values: Floats, split: int) -> float:
    exact = _can_count(len(values), min(split, len(values) - split))
    return max(SMALLEST_P, mann_whitney_p(values[:split], values[split:], exact=exact))


def adjusted_p(values: Floats, split: int, cutoff: float, good_enough: float) -> float:
    """A bound on the chance that any split of unordered values scores as well.

    It is 1 from a raw p of `cutoff`. An analytic bound under `good_enough` is not tightened.
    """
    raw, points = raw_p(values, split), len(values)
    if raw >= cutoff:
        return 1.0
    if points == MIN_POINTS:
        return raw
    sizes = np.arange(MIN_SIDE, points // 2 + 1)
    first_approximated = next((int(size) for size in sizes if not _can_count(points, int(size))), points)
    approximated = sizes >= first_approximated
    bounds = np.full(len(sizes), raw)
    if approximated.any():
        bounds[approximated] = _tail_bounds(np.sort(average_ranks(values)), sizes[approximated], raw)
    total = float((bounds * np.where(2 * sizes == points, 1, 2)).sum())
    adjusted = total / _BOUND_SHARE
    if adjusted >= good_enough:
        # Each split reaches `raw` in about that share of the reorderings. Their sum overstates the
        # share in which the best split does, but takes no time, where counting takes a second.
        reordered = max(raw * (points - MIN_POINTS + 1), 1 / _REORDERINGS)
        adjusted = min(adjusted, reordered / (1 - _BOUND_SHARE))
    return max(raw, min(1.0, adjusted))


def _can_count(points: int, size: int) -> bool:
    return math.comb(points, size) < 2**53


def _tail_bounds(ranks: Floats, sizes: Ints, p_value: float) -> Floats:
    """For each size, a bound on the chance that so many of the sorted ranks reach the p-value."""
    from scipy.special import ndtri, rel_entr

    distance = 0.5 - ndtri(p_value / 2) * rank_sum_spread(ranks, sizes)
    # Rank sums are multiples of a half. The allowance keeps the observed sum in its own tail.
    distance = np.ceil(2 * distance - 1e-9) / 2
    span = ranks[-1] - ranks[0]
    centre = (ranks.mean() - ranks[0]) / span
    total = np.zeros(len(sizes))
    for sign, from_end in ((-1, ranks), (1, ranks[::-1])):
        attainable = distance <= np.abs(np.cumsum(from_end - ranks.mean())[sizes - 1])
        mean = np.clip(centre + sign * distance / sizes / span, 0, 1)
        chernoff = sizes * (rel_entr(mean, centre) + rel_entr(1 - mean, 1 - centre))
        serfling = 2 * sizes * (mean - centre) ** 2 / (1 - (sizes - 1) / len(ranks))
        total += attainable * np.exp(-np.maximum(chernoff, serfling))
    return total
