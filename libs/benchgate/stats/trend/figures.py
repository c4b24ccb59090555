"""Takes the figures that people read from a series' own results, once a scan has found where it changed.

The detector fits levels to what is left after the suite's shared noise is taken out. That finds changes well, but
nobody can find such a level in their data.
"""

from statistics import median
from typing import TypeVar

import numpy as np
from msgspec.structs import replace

from benchgate.model.arrays import Floats
from benchgate.stats import columns
from benchgate.stats.trend.model import Drift, HeldBack, SeriesTrend, Step

Kind = TypeVar("Kind", bound=Step | Drift)

NEWEST_POINTS = 30  # give the level today
_SIDE_POINTS = 50  # give the level on one side of a change
_DRIFT_END_POINTS = 5  # give the level at the end of a drift, where no flat stretch follows
_NOISE_POINTS = 8  # fewer do not show their own spread
# Four in five misses of normal noise are within this many standard deviations. The median miss would call a series
# that flips between two values quiet.
_MISS_SHARE, _MISS_WIDTHS = 0.8, 1.2816
_REAL_BUT_HELD_BACK = (HeldBack.IMPROVEMENT, HeldBack.REFUTED)


def with_own_figures(values: Floats, trends: list[SeriesTrend]) -> list[SeriesTrend]:
    """Returns the trends with `today` and `spread`, and with medians for the levels of their changes."""
    trends = [_remeasured(trend, values[:, series]) for series, trend in enumerate(trends)]
    starts = np.array([_newest_start(trend, values[:, series]) for series, trend in enumerate(trends)])
    stretches = np.where(np.arange(len(values))[:, None] >= starts, values, np.nan)
    newest = columns.close_holes(stretches)[-NEWEST_POINTS:]
    levels = columns.median(newest)
    spreads = columns.quantiles(np.abs(newest - levels), _MISS_SHARE)[0] / _MISS_WIDTHS
    is_enough = columns.count(newest) >= _NOISE_POINTS
    return [
        replace(trend, today=level, spread=spread if enough else trend.noise)
        for trend, level, spread, enough in zip(
            trends, levels.tolist(), spreads.tolist(), is_enough.tolist(), strict=True
        )
    ]


def _spans(trend: SeriesTrend) -> list[tuple[int, int]]:
    """Returns for each change the row after its old level, and the first row of its new one."""
    changes = [*trend.steps, *trend.drifts, *trend.blessed]
    changes += [each.change for each in trend.suspects if each.reason in _REAL_BUT_HELD_BACK]
    reverted = [each.reverted for each in changes if isinstance(each, Step) and each.reverted]
    return sorted([*map(_span, changes), *reverted])


def _span(change: Step | Drift) -> tuple[int, int]:
    return (change.index, change.index) if isinstance(change, Step) else (change.start + 1, change.end)


def _newest_start(trend: SeriesTrend, values: Floats) -> int:
    """Returns the first of the rows that give the level today."""
    old, new = max(_spans(trend), default=(0, 0))
    if old == new:
        return new
    rows = old + np.flatnonzero(~np.isnan(values[old:]))
    return min(new, int(rows[-_DRIFT_END_POINTS:][0])) if len(rows) else new


def _remeasured(trend: SeriesTrend, values: Floats) -> SeriesTrend:
    if not (spans := _spans(trend)):
        return trend
    rows = np.flatnonzero(~np.isnan(values))
    points = values[rows].tolist()

    def measure(change: Kind) -> Kind:
        if isinstance(change, Step) and change.in_turns:
            return change
        old, new = _span(change)
        since = max((end for _, end in spans if end < old), default=0)
        until = min((start for start, _ in spans if start > new), default=len(values))
        first, left, right, last = rows.searchsorted([since, old, new, until]).tolist()
        if old < new:
            middle = (left + right) // 2
            left = max(left, min(first + _DRIFT_END_POINTS, middle))
            right = min(right, max(last - _DRIFT_END_POINTS, middle))
        if not (first < left and right < last):
            return change
        before, after = median(points[first:left][-_SIDE_POINTS:]), median(points[right:last][:_SIDE_POINTS])
        fitted = before + (
            abs(before) * change.size if before and change.before else change.after - change.before
        )
        if fitted == before or (after - before) / (fitted - before) >= 0.5:
            return replace(change, before=before, after=after)
        return replace(change, before=before, after=fitted, against_suite=True)

    return replace(
        trend,
        steps=tuple(map(measure, trend.steps)),
        drifts=tuple(map(measure, trend.drifts)),
        blessed=tuple(map(measure, trend.blessed)),
    )
