"""Judges the move between two commits by the commits around each: their noise, and whether they show it too."""

from dataclasses import dataclass

import numpy as np

from benchgate.model.arrays import Bools, Floats
from benchgate.stats import columns
from benchgate.stats.trend.model import FLOOR_WIDTHS, LOWEST_FLOOR, USUAL_FLOOR

NEIGHBOURS = 15  # measured commits on each side of a commit
_LEVEL_COMMITS = 7  # on each side, give its level
_WITNESSES = 2  # on each side, say whether its value is a spike
_LEAST_STEPS = 3  # from one commit to the next, without the largest
# Four in five steps of normal noise are within this many standard deviations of a step.
_STEP_SHARE, _STEP_WIDTHS = 0.8, 1.2816
_WIDTHS = 3.0
_WIDENING = 8.0  # divided by the number of steps, for the error of a noise that few of them gave
# A median's variance is this, divided by its count, times one value's. It is over normal noise's 1.57, so that a
# series which flips between two values shows no change whichever of them its medians are.
_MEDIAN_VARIANCE = 2.5
_SPIKE_ROOM = 1.5  # times the largest spike nearby, which a value without witnesses must pass
_WANDER_FLOORS = 2  # a quiet series still sits this far from its level for a few commits at a time


@dataclass(frozen=True, slots=True)
class Neighbourhood:
    """A commit's values among those of its neighbours."""

    values: Floats  # [commits, series], oldest first; NaN was not measured
    row: int  # the commit's own

    @property
    def own(self) -> Floats:
        return np.asarray(self.values[self.row])

    def take(self, series: Bools) -> "Neighbourhood":
        return Neighbourhood(self.values[:, series], self.row)

    def near(self) -> Floats:
        """Returns the rows that give the commit's level."""
        return self.values[max(self.row - _LEVEL_COMMITS, 0) : self.row + _LEVEL_COMMITS + 1]

    def with_witnesses(self) -> Floats:
        """Returns the commit's row, and as many before as after it, so that their median keeps a step in place."""
        before = columns.close_holes(self.values[: self.row])[::-1][:_WITNESSES]
        after = columns.close_holes(self.values[: self.row : -1])[::-1][:_WITNESSES]
        depth = min(len(before), len(after))
        sides = np.stack([before[:depth], after[:depth]])
        return np.vstack([self.own, *np.where(np.isnan(sides).any(axis=0), np.nan, sides)])


@dataclass(frozen=True, slots=True)
class Moves:
    noise: Floats  # the usual difference between two commits with no change, as a fraction; NaN if unknown
    is_change: Bools  # the two commits and their neighbours show it
    is_suspect: Bools  # the commits or their neighbours show one


def judge_moves(
    old: Neighbourhood, new: Neighbourhood, absolute_floor: Floats, relative_floor: Floats
) -> Moves:
    """A `relative_floor` of NaN is chosen as a scan would."""
    scaled = _as_fractions(old, new)
    steps = [np.diff(columns.close_holes(each.values), axis=0) for each in scaled]
    noise, margin = _noise(steps)
    widths = np.nan_to_num(FLOOR_WIDTHS * noise / np.sqrt(2))
    usual = np.where(np.isnan(noise), USUAL_FLOOR, np.clip(widths, LOWEST_FLOOR, USUAL_FLOOR))
    floor = np.where(np.isnan(relative_floor), usual, relative_floor)
    distance = np.abs(new.own - old.own)
    clears_floors = (distance > 0) & (distance >= np.maximum(floor * np.abs(old.own), absolute_floor))
    own = scaled[1].own - scaled[0].own
    size = np.abs(own)

    # A level that lasts is known better than one commit's value, so a smaller move of it counts.
    near = [each.near() for each in scaled]
    level = columns.median(near[1]) - columns.median(near[0])
    variance = np.mean(
        [_MEDIAN_VARIANCE / np.maximum(columns.count(each), _MEDIAN_VARIANCE) for each in near], 0
    )
    lasts = np.abs(level) >= np.maximum(margin * np.sqrt(variance), np.minimum(usual, floor))
    lasts &= (own * level > 0) & (size <= 2 * np.abs(level)) & (np.abs(level) <= 2 * size)

    # One that is young, or was soon undone, has to stand out further.
    least = np.maximum(margin, _WANDER_FLOORS * np.minimum(widths, USUAL_FLOOR))
    stands_out = size >= least
    stands_out[stands_out] = _is_witnessed(
        [each.take(stands_out) for each in scaled], [each[:, stands_out] for each in steps], least[stands_out]
    )

    is_hidden = (np.abs(level) > np.maximum(margin, floor)) & (np.abs(level) > 2 * size)
    before, after = (columns.median(each.take(is_hidden).near()) for each in (old, new))
    is_hidden[is_hidden] = np.abs(after - before) >= absolute_floor[is_hidden]
    return Moves(noise, clears_floors & (lasts | stands_out), clears_floors & (size >= margin) | is_hidden)


def _is_witnessed(scaled: list[Neighbourhood], steps: list[Floats], least: Floats) -> Bools:
    """Returns whether the nearest commits show the two commits' move too, or else no spike is as large."""
    own = scaled[1].own - scaled[0].own
    size, witnessed = np.abs(own), [each.with_witnesses() for each in scaled]
    brief = np.sign(own) * (columns.median(witnessed[1]) - columns.median(witnessed[0]))
    is_lone = np.minimum(*map(columns.count, witnessed)) == 1
    is_spike = is_lone & (size <= _SPIKE_ROOM * _largest_spike(steps))
    return np.asarray((brief >= least) & (size <= 2 * brief) & ~is_spike)


def _as_fractions(*sides: Neighbourhood) -> list[Neighbourhood]:
    """Returns values whose differences are fractions: logarithms, or shares of the largest where there is a zero."""
    both = np.vstack([each.values for each in sides])
    has_logs, largest = ~(both <= 0).any(axis=0), columns.largest(np.abs(both))
    shares = both / np.where(has_logs | (largest == 0), 1, largest)
    parts = np.split(np.log(shares, out=shares, where=has_logs), [len(sides[0].values)])
    return [Neighbourhood(part, side.row) for part, side in zip(parts, sides, strict=True)]


def _noise(steps: list[Floats]) -> tuple[Floats, Floats]:
    """Returns the usual step from one commit to the next, and the least that is beyond it, or zero if unknown."""
    sizes = [-np.sort(-np.abs(each), axis=0)[1:] for each in steps]  # the largest may be the change
    counts = np.array([columns.count(each) for each in sizes])
    widths = np.array([columns.quantiles(each, _STEP_SHARE)[0] for each in sizes]) / _STEP_WIDTHS
    # A side with too few neighbours is taken to be as noisy as the other.
    noise = np.sqrt(columns.mean(np.where(counts >= _LEAST_STEPS, widths, np.nan) ** 2))
    return noise, np.nan_to_num(noise) * (_WIDTHS + _WIDENING / np.maximum(counts.max(axis=0), 1))


def _largest_spike(steps: list[Floats]) -> Floats:
    """Returns the furthest that a series went for one commit and came back."""
    there, back = (np.vstack([each[part] for each in steps]) for part in (slice(-1), slice(1, None)))
    return columns.largest(np.where(there * back < 0, np.minimum(abs(there), abs(back)), 0))
