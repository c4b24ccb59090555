"""Rank tests: Mann-Whitney, Mann-Kendall, and cargo-bench-history's test of a series' best split."""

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
    """Returns the median. np.median takes ten times as long over the few values that these tests see."""
    ordered = np.sort(values)
    return float(ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2


def superiority(before: Floats, after: Floats) -> float:
    """Returns the share of (before, after) pairs in which `after` is higher. A tie counts half."""
    ranks = _average_ranks(np.concatenate([before, after]))
    return float(ranks[len(before) :].mean() - (len(after) + 1) / 2) / len(before)


def mann_whitney_p(before: Floats, after: Floats, *, exact: bool) -> float:
    """Returns the two-sided p-value of the Mann-Whitney test, allowing for ties.

    SciPy's exact test ignores ties, and takes tens of times as long for each of a comparison's rows
    (benchmarks/scipy_speed.py). The tests compare the two.
    """
    small, large = sorted([before, after], key=len)
    ranks = _average_ranks(np.concatenate([small, large]))
    rank_sum = float(ranks[: len(small)].sum())
    if exact:
        chances = _rank_sum_chances(tuple(np.sort(2 * ranks).astype(int).tolist()), len(small))
        seen = round(2 * rank_sum)
        return min(1.0, 2 * float(min(chances[: seen + 1].sum(), chances[seen:].sum())))
    distance = abs(rank_sum - len(small) * (len(ranks) + 1) / 2) - 0.5
    return _two_sided_normal_p(distance / float(_rank_sum_spread(ranks, len(small)))) if distance > 0 else 1.0


def mann_kendall_p(values: Floats) -> float:
    """Returns the two-sided p-value of the Mann-Kendall test for a trend.

    It has cargo-bench-history's continuity correction, which SciPy's kendalltau lacks.
    """
    score = float(np.sign(np.triu(values - values[:, None])).sum())
    if not score:
        return 1.0
    size, ties = len(values), np.unique_counts(values).counts
    variance = (size * (size - 1) * (2 * size + 5) - (ties * (ties - 1) * (2 * ties + 5)).sum()) / 18
    return _two_sided_normal_p((abs(score) - 1) / math.sqrt(variance))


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
    """Returns whether a move is at least both the absolute and the relative floor."""
    move = abs(after - before)
    return move > 0 and move >= absolute and (move / abs(before) if before else 1.0) >= relative


def best_split(values: Floats) -> int | None:
    """Returns Pettitt's split, where the sides' ranks differ most, unless it leaves a side too short to test."""
    imbalance = np.cumsum(2 * _average_ranks(values) - (len(values) + 1))[:-1]
    split = int(np.abs(imbalance).argmax()) + 1
    return split if MIN_SIDE <= split <= len(values) - MIN_SIDE else None


def raw_p(values: Floats, split: int) -> float:
    """Returns the split's p-value, as if it had been chosen without looking at the values."""
    exact = _can_count(len(values), min(split, len(values) - split))
    return max(SMALLEST_P, mann_whitney_p(values[:split], values[split:], exact=exact))


def adjusted_p(values: Floats, split: int, cutoff: float, good_enough: float) -> float:
    """Returns a bound on the chance that any split of unordered values scores as well as this one.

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
        bounds[approximated] = _tail_bounds(np.sort(_average_ranks(values)), sizes[approximated], raw)
    total = float((bounds * np.where(2 * sizes == points, 1, 2)).sum())
    adjusted = total / _BOUND_SHARE
    if adjusted >= good_enough:
        # Each split reaches `raw` in about that share of the reorderings. Their sum overstates the
        # share in which the best split does, but takes no time, where counting takes a second.
        reordered = max(raw * (points - MIN_POINTS + 1), 1 / _REORDERINGS)
        adjusted = min(adjusted, reordered / (1 - _BOUND_SHARE))
    return max(raw, min(1.0, adjusted))


def _average_ranks(values: Floats) -> Floats:
    """Returns ranks from 1, where tied values share their mean rank."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right") + 1) / 2


def _rank_sum_spread(ranks: Floats, size: int | Ints) -> Floats:
    """Returns the standard deviation of the sum of `size` of these ranks, drawn at random."""
    return np.asarray(np.sqrt(ranks.var() * size * (len(ranks) - size) / (len(ranks) - 1)))


def _two_sided_normal_p(z_score: float) -> float:
    return math.erfc(abs(z_score) / math.sqrt(2))


@lru_cache(maxsize=1024)  # samples without ties have the same ranks, so most calls are repeats
def _rank_sum_chances(doubled_ranks: tuple[int, ...], size: int) -> Floats:
    """Returns the chance of each sum of `size` of these ranks, which are whole numbers in rising order."""
    step = math.gcd(*doubled_ranks)  # two without ties, which halves the work
    ranks = [rank // step for rank in doubled_ranks]
    ways = np.zeros((size + 1, sum(ranks[-size:]) + 1))  # by how many are chosen, and their sum
    ways[0, 0] = 1
    for seen, rank in enumerate(ranks):
        # Only choices that can still come to `size` matter, and only the sums that they can have.
        fewest, most = max(size - len(ranks) + seen, 0), min(seen, size - 1)
        low, high = sum(ranks[:fewest]), sum(ranks[seen - most : seen]) + 1
        # NumPy buffers the overlap, so no rank is used twice.
        ways[fewest + 1 : most + 2, low + rank : high + rank] += ways[fewest : most + 1, low:high]
    chances = np.zeros(sum(doubled_ranks[-size:]) + 1)
    chances[::step] = ways[size]
    return np.asarray(chances / chances.sum())


def _can_count(points: int, size: int) -> bool:
    return math.comb(points, size) < 2**53


def _tail_bounds(ranks: Floats, sizes: Ints, p_value: float) -> Floats:
    """Returns, for each size, a bound on the chance that so many of the sorted ranks reach the p-value."""
    from scipy.special import ndtri, rel_entr

    distance = 0.5 - ndtri(p_value / 2) * _rank_sum_spread(ranks, sizes)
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
