"""What the rule's tests share: the axis on which they work, the sizes of move that matter, and their result."""

from dataclasses import dataclass, fields

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.stats import columns
from benchgate.stats.columns import largest, smallest
from benchgate.stats.evidence import Evidence

# Distances below this come from floating-point arithmetic, not from the measurements.
EPSILON = 1e-12

# Counts move less than this when a compiler lays the same code out differently.
COUNT_FLOOR = 0.005
# Repeats in one process miss most run-to-run noise, but unchanged runs are seldom this far apart.
CLEAR_MOVE = float(np.log(1.3)) - EPSILON
# 50% slower. However little is known about the noise, a move of this size is not put down to it.
LARGE_MOVE = float(np.log(1.5)) - EPSILON
# The same where the suite is noisy or the whole run moved: a doubling, less what noise takes off it.
NEARLY_DOUBLE = float(np.log(1.8))
# A suite is quiet when no other row has spiked by this much, on main or in the candidate's runs.
QUIET_MOVE = 0.15
_FAR = 10  # further than any threshold


@dataclass(frozen=True, slots=True)
class Axis:
    """One scale for all series: higher is worse, and a distance of 0.01 is about 1%, whatever the unit."""

    sign: Floats
    logarithmic: Bools  # series that touch zero or go below it are linear, in units of `size`
    size: Floats

    @classmethod
    def of(cls, evidence: Evidence) -> "Axis":
        linear = np.fmin(smallest(evidence.history), smallest(evidence.candidate)) <= 0
        before, now = _usual_size(evidence.history[:, linear]), _usual_size(evidence.candidate[:, linear])
        size = np.ones(len(linear))
        size[linear] = np.where(np.isnan(before), np.nan_to_num(now, nan=1), before)
        return cls(np.where(evidence.lower_is_better, 1.0, -1.0), ~linear, size)

    def transform(self, values: Floats) -> Floats:
        """Returns values in their own units as points on the axis."""
        points, linear = np.maximum(values, 0), ~self.logarithmic
        np.log(points, out=points)
        points[..., linear] = values[..., linear] / self.size[linear]
        points *= self.sign
        return np.asarray(points)

    def restore(self, points: Floats) -> Floats:
        """Returns points on the axis in their own units."""
        signed = points * self.sign
        return np.where(self.logarithmic, np.exp(signed), signed * self.size)


@dataclass(frozen=True, slots=True)
class Assessment:
    """What one test says about each series, before the floors are applied. Numbers are on the axis."""

    level: Floats
    noise: Floats
    floor: Floats  # the relative floor, unless the settings give one
    loss_excess: Floats  # how far the candidate is beyond the threshold; NaN if nothing would block
    gain_excess: Floats  # the same for an improvement, though only its sign counts
    doubtful: Bools  # under the threshold, but worth another run
    unproven: Bools  # if it is neither a change nor a suspect, it is not known to be stable either
    basis_if_changed: Ints
    basis_if_stable: Ints

    def replaced(self, rows: Bools, other: "Assessment") -> "Assessment":
        """Returns this assessment with `other`'s entries at `rows`."""
        names = [field.name for field in fields(self)]
        return Assessment(*(np.where(rows, getattr(other, name), getattr(self, name)) for name in names))


def with_one_slowed(moves: Floats, keys: Floats) -> Floats:
    """Returns the moves, with the one that has the smallest key made far larger than all the rest."""
    if not len(moves):
        return moves
    chosen = np.argmin(np.nan_to_num(keys, nan=np.inf), axis=0)
    return np.where(np.arange(len(moves))[:, None] == chosen, largest(moves) + _FAR, moves)


def _usual_size(values: Floats) -> Floats:
    """Returns each column's median absolute value, leaving out zeros."""
    return columns.median(np.where(values == 0, np.nan, np.abs(values)))
