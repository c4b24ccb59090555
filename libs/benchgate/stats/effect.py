"""Effect sizes, intervals and p-values, for a report's headline and for comparing two files."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist
from typing import Literal

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints, Repeats
from benchgate.stats import columns
from benchgate.stats.ranks import mann_whitney_p

CONFIDENCE = 0.95
_RESAMPLES = 2000  # places each end of the interval to about 3% of its half-width
_MIN_REPEATS = 3  # resampling one or two values says nothing of their spread
_SERIES_AT_ONCE = 128  # whose resamples still fit in the processor's cache

# benchstat's limits for exact calculation.
_EXACT_INTERVAL_SAMPLES = 30
_EXACT_TEST_SAMPLES = 50
_EXACT_TIED_TEST_SAMPLES = 25


def geometric_mean_change(before: Floats, after: Floats, lower_is_better: Bools | None = None) -> float:
    """Returns the geometric mean of the rows' changes as a fraction, or NaN if none has a positive ratio.

    Without directions, positive means higher. With them, rates are inverted, and positive means worse.
    """
    ratios = np.where((before == 0) & (after == 0), 1.0, columns.divide(after, before))
    usable = np.isfinite(ratios) & (ratios > 0) & (before >= 0)
    if not usable.any():
        return math.nan
    signs = 1 if lower_is_better is None else np.where(lower_is_better[usable], 1, -1)
    return math.expm1(np.mean(signs * np.log(ratios[usable])))


def overall_direction(
    regressed: Bools, improved: Bools, large: Bools
) -> Literal["none", "regression", "improvement", "mixed"]:
    """Returns rustc-perf's summary of many rows, which a few small moves the other way do not make mixed."""
    worse, better = int(regressed.sum()), int(improved.sum())
    if not worse or not better:
        return "regression" if worse else "improvement" if better else "none"
    share = worse / (worse + better)
    match bool((regressed & large).any()), bool((improved & large).any()):
        case True, False if share >= 0.85:
            return "regression"
        case False, True if share < 0.15:
            return "improvement"
        case False, False if not 0.1 <= share <= 0.9:
            return "regression" if share > 0.9 else "improvement"
    return "mixed"


def median_ratio_interval(before: Repeats, after: Repeats, seed: int = 0) -> Floats:
    """Returns a percentile bootstrap interval of median(after) / median(before), as [2, series].

    It is NaN with too few repeats, or where `before` reaches zero. It does not depend on other series.
    """
    interval = np.full((2, len(before.counts)), np.nan)
    tail = round((1 - CONFIDENCE) / 2 * (_RESAMPLES - 1))  # how many resamples lie beyond each end
    ends = [tail, -1 - tail]
    for series, (old, new) in _in_blocks(before, after, fewest=_MIN_REPEATS):
        (old, old_drawn), (new, new_drawn) = (
            _resampled_medians(old, seed, 0),
            _resampled_medians(new, seed, 1),
        )
        # Few samples have few medians, so most pairs recur. More copies than fill a tail move neither end.
        _, first, copies = np.unique(
            old_drawn * _RESAMPLES + new_drawn, return_index=True, return_counts=True
        )
        is_positive = old.min(axis=1) > 0
        ratios = new[is_positive].take(new_drawn[first], axis=1) / old[is_positive].take(
            old_drawn[first], axis=1
        )
        ratios = ratios.repeat(np.minimum(copies, tail + 1), axis=1)
        ratios.partition(ends)
        interval[:, series[is_positive]] = ratios[:, ends].T
    return interval


def _in_blocks(*sides: Repeats, fewest: int = 1) -> Iterator[tuple[Ints, list[Floats]]]:
    """Yields series that have the same numbers of samples, and each side's as sorted [series, samples]."""
    alike = defaultdict(list)
    for index, counts in enumerate(zip(*(side.counts.tolist() for side in sides), strict=True)):
        alike[counts].append(index)
    for counts, indices in alike.items():
        for start in range(0, len(indices), _SERIES_AT_ONCE) if min(counts) >= fewest else ():
            series = np.array(indices[start : start + _SERIES_AT_ONCE])
            yield series, [side.sorted_rows(series) for side in sides]


def _resampled_medians(ordered: Floats, seed: int, side: int) -> tuple[Floats, Ints]:
    """Returns the medians that the resamples have, as [series, medians], and which of them each resample has."""
    lower, upper, drawn = _middle_positions(ordered.shape[1], seed, side)
    return (ordered[:, lower] + ordered[:, upper]) / 2, drawn


@lru_cache(maxsize=256)
def _middle_positions(size: int, seed: int, side: int) -> tuple[Ints, Ints, Ints]:
    """Returns the pairs of sorted samples that are some resample's two middle values, and each resample's pair.

    The k-th smallest of n uniform draws is Beta(k, n + 1 - k), so no resample has to be built.
    """
    random = np.random.default_rng([seed, side])
    order = (size + 1) // 2
    lower = random.beta(order, size + 1 - order, _RESAMPLES)
    upper = lower if size % 2 else lower + (1 - lower) * random.beta(1, size - order, _RESAMPLES)
    first, second = np.minimum(np.stack([lower, upper]) * size, size - 1).astype(np.int64)
    pairs, drawn = np.unique(first * size + second, return_inverse=True)
    return pairs // size, pairs % size, drawn


@dataclass(frozen=True, slots=True)
class MedianIntervals:
    """Each series' median with its confidence interval. With under six samples, an end is infinite."""

    median: Floats
    low: Floats
    high: Floats

    @property
    def spread(self) -> Floats:
        """The further end's distance as a fraction of the median: benchstat's ± figure."""
        distance = np.maximum(self.high - self.median, self.median - self.low)
        with np.errstate(all="ignore"):
            return np.where(distance == 0, 0.0, distance / np.abs(self.median))


def median_intervals(samples: Repeats) -> MedianIntervals:
    """Returns the medians and benchstat's intervals for them, from order statistics. NaN without samples."""
    median, low, high = np.full((3, len(samples.counts)), np.nan)
    for series, (ordered,) in _in_blocks(samples):
        size = ordered.shape[1]
        first, last = _interval_orders(size)
        median[series] = (ordered[:, (size - 1) // 2] + ordered[:, size // 2]) / 2
        low[series] = ordered[:, first - 1] if first > 0 else -np.inf
        high[series] = ordered[:, last - 1] if last <= size else np.inf
    return MedianIntervals(median, low, high)


@lru_cache(maxsize=256)
def _interval_orders(size: int) -> tuple[int, int]:
    """Returns the 1-based ranks of the samples at the interval's ends."""
    if size <= _EXACT_INTERVAL_SAMPLES:
        low, high = size // 2, size // 2 + 1
        while sum(math.comb(size, below) for below in range(low, high)) < CONFIDENCE * 2**size:
            if low > 0 and math.comb(size, low - 1) >= math.comb(size, high):
                low -= 1
            else:
                high += 1
        return low, high
    normal = NormalDist(size / 2, math.sqrt(size) / 2)
    low = math.floor(normal.inv_cdf((1 - CONFIDENCE) / 2) + 0.5)
    high = size + 1 - low
    return low, high - (normal.cdf(high - 1.5) - normal.cdf(low - 0.5) >= CONFIDENCE)


def rank_test_p_values(before: Repeats, after: Repeats, alpha: float) -> Floats:
    """Returns each series' `rank_test_p`, or NaN if it has too few samples to reach `alpha`.

    A p-value follows from the ties and one side's rank sum, so series that agree in those share one test.
    """
    found = np.full(len(before.counts), np.nan)
    known: dict[tuple[int, int, bytes], float] = {}
    for series, (old, new) in _in_blocks(before, after):
        if rank_test_can_reach(alpha, old.shape[1], new.shape[1]):
            ties = np.diff(np.sort(np.hstack([old, new]))) == 0
            for row, rank_sum in enumerate((_places(old, new) - _places(new, old)).tolist()):
                if (key := (old.shape[1], rank_sum, ties[row].tobytes())) not in known:
                    known[key] = rank_test_p(old[row], new[row])
                found[series[row]] = known[key]
    return found


def _places(own: Floats, others: Floats) -> Ints:
    """Returns each row's sum of the places of its own samples among all, where they come first in a tie."""
    order = np.argsort(np.hstack([own, others]), kind="stable")
    return np.asarray((order < own.shape[1]) @ np.arange(order.shape[1]))


def rank_test_p(before: Floats, after: Floats) -> float:
    """Returns benchstat's two-sided Mann-Whitney p-value."""
    largest = max(len(before), len(after))
    exact = largest <= _EXACT_TIED_TEST_SAMPLES or (
        largest <= _EXACT_TEST_SAMPLES
        and len({*before.tolist(), *after.tolist()}) == len(before) + len(after)
    )
    return mann_whitney_p(before, after, exact=exact)


@lru_cache(maxsize=256)
def rank_test_can_reach(alpha: float, before: int, after: int) -> bool:
    """Whether samples of these sizes give p <= alpha when they do not overlap at all."""
    # The cap only keeps the count small: 64 a side already reach 1e-37.
    smaller = min(before, after, 64)
    return alpha * math.comb(smaller + max(before, after), smaller) >= 2
