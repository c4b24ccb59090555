"""Rank statistics of one series, or of two samples."""

import math
from functools import lru_cache

import numpy as np

from benchgate.model.arrays import Floats, Ints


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
