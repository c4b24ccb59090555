"""Rank statistics of one series, or of two samples."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from benchgate.model.arrays import Floats, Ints

MIN_SIDE = 5
MIN_POINTS = 2 * MIN_SIDE
SMALLEST_P = 1e-15
_BOUND_SHARE = 0.1  # of the error goes to an analytic bound, and the rest to a count of reorderings
_REORDERINGS = 259_200  # that tool tries so many, which limits how small their share can be


def median(values: Floats) -> float:
    """np.median takes ten times as long over the few values that these tests see."""
    ordered = np.sort(values)
    return float(ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2


def average_ranks(values: Floats) -> Floats:
    """Ranks from 1, where tied values share their mean rank."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right") + 1) / 2


def tie_sizes(values: Floats) -> Floats:
    return np.unique_counts(values).counts.astype(np.float64)


def superiority(before: Floats, after: Floats) -> float:
    """The share of (before, after) pairs in which `after` is higher. A tie counts half."""
    ranks = average_ranks(np.concatenate([before, after]))
    return float(ranks[len(before) :].mean() - (len(after) + 1) / 2) / len(before)


def rank_sum_spread(ranks: Floats, size: int | Ints) -> Floats:
    """The standard deviation of the sum of `size` of these ranks, drawn at random."""
    return np.asarray(np.sqrt(ranks.var() * size * (len(ranks) - size) / (len(ranks) - 1)))


def mann_whitney_p(before: Floats, after: Floats, *, exact: bool) -> float:
    """Two-sided. Both the exact test and the normal approximation allow for ties."""
    small, large = sorted([before, after], key=len)
    ranks = average_ranks(np.concatenate([small, large]))
    rank_sum = float(ranks[: len(small)].sum())
    if exact:
        chances = _rank_sum_chances(tuple(np.sort(2 * ranks).astype(int).tolist()), len(small))
        seen = round(2 * rank_sum)
        return min(1.0, 2 * float(min(chances[: seen + 1].sum(), chances[seen:].sum())))
    distance = abs(rank_sum - len(small) * (len(ranks) + 1) / 2) - 0.5
    return two_sided_normal_p(distance / float(rank_sum_spread(ranks, len(small)))) if distance > 0 else 1.0


def two_sided_normal_p(z_score: float) -> float:
    return math.erfc(abs(z_score) / math.sqrt(2))


def pettitt_split(values: Floats) -> int:
    """The first index of the later part, for the split whose sides' ranks differ most."""
    imbalance = np.cumsum(2 * average_ranks(values) - (len(values) + 1))[:-1]
    return int(np.abs(imbalance).argmax()) + 1


def mann_kendall_p(values: Floats) -> float:
    """The two-sided chance of so steady a rise or fall in values that have no order."""
    score = float(np.sign(np.triu(values - values[:, None])).sum())
    if not score:
        return 1.0
    size, ties = len(values), tie_sizes(values)
    variance = (size * (size - 1) * (2 * size + 5) - (ties * (ties - 1) * (2 * ties + 5)).sum()) / 18
    return two_sided_normal_p((abs(score) - 1) / math.sqrt(variance))


def theil_sen(values: Floats) -> tuple[float, float]:
    """The slope per index and the intercept of the median line."""
    first, second = np.triu_indices(len(values), 1)
    slope = float(np.median((values[second] - values[first]) / (second - first)))
    return slope, float(np.median(values - slope * np.arange(len(values))))


@lru_cache(maxsize=256)  # samples without ties have the same ranks, so most calls are repeats
def _rank_sum_chances(doubled_ranks: tuple[int, ...], size: int) -> Floats:
    """The chance of each sum of `size` of these ranks, which are whole numbers in rising order."""
    ways = np.zeros((size + 1, sum(doubled_ranks[-size:]) + 1))
    ways[0, 0] = 1
    for rank in doubled_ranks:
        ways[1:, rank:] += ways[:-1, :-rank]  # NumPy buffers the overlap, so no rank is used twice
    return np.asarray(ways[size] / ways[size].sum())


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
