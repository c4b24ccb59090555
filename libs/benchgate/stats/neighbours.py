"""Judges the move between two commits by the noise of the commits around each."""

from dataclasses import dataclass

import numpy as np

from benchgate.model.arrays import Bools, Floats
from benchgate.stats import columns
from benchgate.stats.trend.model import FLOOR_WIDTHS, LOWEST_FLOOR, USUAL_FLOOR

NEIGHBOURS = 15  # measured commits on each side of a commit
_LEAST_STEPS = 3  # from one commit to the next, without the largest
# Four in five steps of normal noise are within this many standard deviations of a step.
_STEP_SHARE, _STEP_WIDTHS = 0.8, 1.2816
_WIDTHS = 3.0
_WIDENING = 8.0  # divided by the number of steps, for the error of a noise that few of them gave
_WITNESSES = 2  # commits on each side that say whether a value is a spike


@dataclass(frozen=True, slots=True)
class Neighbourhood:
    """A commit's values among those of its neighbours."""

    values: Floats  # [commits, series], oldest first; NaN was not measured
    row: int  # the commit's own

    @property
    def own(self) -> Floats:
        return np.asarray(self.values[self.row])

    def without_spikes(self) -> Floats:
        """Returns the median of the commit and as many commits before as after it, which keeps a step in place."""
        before = columns.close_holes(self.values[: self.row])[::-1][:_WITNESSES]
        after = columns.close_holes(self.values[: self.row : -1])[::-1][:_WITNESSES]
        depth = min(len(before), len(after))
        sides = np.stack([before[:depth], after[:depth]])
        paired = np.where(np.isnan(sides).any(axis=0), np.nan, sides)
        return columns.median(np.vstack([self.own, *paired]))

    def steps(self) -> Floats:
        """Returns the moves from each commit to the next, as fractions, without the largest: it may be the change."""
        values = columns.close_holes(self.values)
        sizes = np.maximum(np.abs(values[1:]), np.abs(values[:-1]))
        moves = np.abs(np.diff(values, axis=0))
        steps = np.where(moves == 0, 0.0, columns.divide(moves, sizes))
        return -np.sort(-steps, axis=0)[1:]


@dataclass(frozen=True, slots=True)
class Moves:
    noise: (
        Floats  # the usual difference between the two commits with no change, as a fraction; NaN if unknown
    )
    is_large: Bools  # beyond the floors, and beyond the noise if that is known
    is_lasting: Bools  # the neighbours show it too


def judge_moves(
    old: Neighbourhood, new: Neighbourhood, absolute_floor: Floats, relative_floor: Floats
) -> Moves:
    """A `relative_floor` of NaN is chosen as a scan would."""
    steps = [old.steps(), new.steps()]
    counts = np.array([columns.count(each) for each in steps])
    widths = np.array([columns.quantiles(each, _STEP_SHARE)[0] for each in steps]) / _STEP_WIDTHS
    # A side with too few neighbours is taken to be as noisy as the other.
    noise = np.sqrt(columns.mean(np.where(counts >= _LEAST_STEPS, widths, np.nan) ** 2))
    usual = np.nan_to_num(
        np.clip(FLOOR_WIDTHS * noise / np.sqrt(2), LOWEST_FLOOR, USUAL_FLOOR), nan=USUAL_FLOOR
    )
    floor = np.where(np.isnan(relative_floor), usual, relative_floor)
    margin = np.nan_to_num(noise) * (_WIDTHS + _WIDENING / np.maximum(counts.max(axis=0), 1))

    def clears(before: Floats, after: Floats, share: float) -> Bools:
        move = np.abs(after - before)
        least = np.maximum(floor * np.abs(before), margin * np.minimum(np.abs(before), np.abs(after)))
        return np.asarray((move > 0) & (move >= share * np.maximum(least, absolute_floor)))

    before, after = old.without_spikes(), new.without_spikes()
    agrees = (after - before) * (new.own - old.own) > 0
    is_half = np.abs(after - before) >= np.abs(new.own - old.own) / 2
    return Moves(noise, clears(old.own, new.own, 1), agrees & is_half & clears(before, after, 0.5))
