"""Effect sizes, intervals and p-values, for a report's headline and for comparing two files."""

import math
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist
from typing import Literal

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints, Repeats
from benchgate.stats import columns
from benchgate.stats.ranks import mann_whitney_p, median

CONFIDENCE = 0.95
_RESAMPLES = 2000  # places each end of the interval to about 3% of its half-width
_MIN_REPEATS = 3  # resampling one or two values says nothing of their spread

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
    enough = np.flatnonzero(np.minimum(before.counts, after.counts) >= _MIN_REPEATS).tolist()
    ends = np.round(np.array([1 - CONFIDENCE, 1 + CONFIDENCE]) / 2 * (_RESAMPLES - 1)).astype(int)
    for series in enough:
        old = _resampled_medians(before.of(series), seed, side=0)
        if old.min() > 0:
            interval[:, series] = np.sort(_resampled_medians(after.of(series), seed, side=1) / old)[ends]
    return interval


def _resampled_medians(samples: Floats, seed: int, side: int) -> Floats:
    ordered = np.sort(samples)
    lower, upper = _middle_positions(len(samples), seed, side)
    return (ordered[lower] + ordered[upper]) / 2


@lru_cache(maxsize=256)
def _middle_positions(size: int, seed: int, side: int) -> tuple[Ints, Ints]:
    """Returns where in the sorted samples each resample's two middle values fall.

    The k-th smallest of n uniform draws is Beta(k, n + 1 - k), so no resample has to be built.
    """
    random = np.random.default_rng([seed, side])
    order = (size + 1) // 2
    lower = random.beta(order, size + 1 - order, _RESAMPLES)
    upper = lower if size % 2 else lower + (1 - lower) * random.beta(1, size - order, _RESAMPLES)
    first, second = np.minimum(np.stack([lower, upper]) * size, size - 1).astype(np.int64)
    return first, second


@dataclass(frozen=True, slots=True)
class MedianInterval:
    """A median with its confidence interval. With under six samples, an end is infinite."""

    median: float
    low: float
    high: float

    @property
    def spread(self) -> float:
        """The further end's distance as a fraction of the median: benchstat's ± figure."""
        distance = max(self.high - self.median, self.median - self.low)
        return distance / abs(self.median) if self.median else math.inf if distance else 0.0


def median_interval(samples: Floats) -> MedianInterval:
    """Returns the median and benchstat's interval for it, from order statistics."""
    padded = np.concatenate([[-np.inf], np.sort(samples), [np.inf]])
    low, high = _interval_orders(len(samples))
    return MedianInterval(median(samples), float(padded[low]), float(padded[high]))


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


def rank_test_p(before: Floats, after: Floats) -> float:
    """Returns benchstat's two-sided Mann-Whitney p-value, or NaN when a side has no samples."""
    if not len(before) or not len(after):
        return math.nan
    largest = max(len(before), len(after))
    exact = largest <= _EXACT_TIED_TEST_SAMPLES or (
        largest <= _EXACT_TEST_SAMPLES and len(np.union1d(before, after)) == len(before) + len(after)
    )
    return mann_whitney_p(before, after, exact=exact)


def rank_test_can_reach(alpha: float, before: int, after: int) -> bool:
    """Whether samples of these sizes give p <= alpha when they do not overlap at all."""
    # The cap only keeps the count small: 64 a side already reach 1e-37.
    smaller = min(before, after, 64)
    return alpha * math.comb(smaller + max(before, after), smaller) >= 2
