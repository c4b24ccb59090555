"""A result's raw samples as a histogram."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import isfinite, isqrt
from statistics import quantiles

_FEWEST_BARS, _MOST_BARS = 12, 48
# Samples further than this many interquartile ranges from the middle half would squeeze all others into one bar.
_FENCE = 6


@dataclass(frozen=True, slots=True)
class Distribution:
    counts: list[int]  # of equal steps from `low` to `high`
    low: float
    high: float
    below: int  # how many samples lie outside the bars
    above: int
    summary: dict[str, float]  # the extremes and some quantiles, by name

    def place(self, value: float) -> float:
        """Returns where a value lies among the bars, from 0 to 1."""
        return min(max((value - self.low) / (self.high - self.low), 0), 1) if self.high > self.low else 0.5


def distribution(samples: Sequence[float]) -> Distribution | None:
    """Returns the samples' histogram, or None for fewer than two."""
    ordered = sorted(filter(isfinite, samples))
    if len(ordered) < 2:
        return None
    first, median, third = quantiles(ordered, n=4, method="inclusive")
    reach = _FENCE * (third - first) or float("inf")
    start, end = bisect_left(ordered, first - reach), bisect_right(ordered, third + reach)
    low, high = ordered[start], ordered[end - 1]
    bars = min(max(2 * isqrt(len(ordered)), _FEWEST_BARS), _MOST_BARS)
    if high > low:
        edges = (bisect_left(ordered, low + (high - low) * step / bars) for step in range(1, bars))
    else:
        edges = (start if step <= bars // 2 else end for step in range(1, bars))
    summary = {
        "lowest": ordered[0],
        "lower quartile": first,
        "median": median,
        "upper quartile": third,
        "highest": ordered[-1],
    }
    counts = [later - earlier for earlier, later in pairwise([start, *edges, end])]
    return Distribution(counts, low, high, start, len(ordered) - end, summary)
