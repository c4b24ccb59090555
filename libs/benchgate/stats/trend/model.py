"""What a scan is given, and what it answers. An index is a row of `Suite.values`.

These are msgspec's structs because a scan makes several for each series, and dataclasses are slow to make.
"""

import math
from collections.abc import Mapping, Sequence
from enum import StrEnum

import numpy as np
from msgspec import Struct

from benchgate.model.arrays import Bools, Floats, Ints

USUAL_FLOOR = 0.03  # machines wander by this much with no change to the code
LOWEST_FLOOR = 0.005  # of a series with next to no noise
FLOOR_WIDTHS = 10  # a move under the usual floor is reported only if it is this many times the noise
RELANDING_POINTS = 20  # a regression that comes this soon after a revert is taken for its second landing
DISTINCT_WIDTHS = 5  # of noise, by which a level of very few results must differ from those on both sides


class PairedMove(Struct, frozen=True):
    """What one commit did to a series, as settled in turns with its parent."""

    row: int  # the commit's, which has a value. The row before is the parent's, which may have none.
    ratio: float  # of the commit's level to the parent's
    low: float  # the ratio's interval
    high: float
    p_value: float
    is_confirmed: bool  # else the commit moved the series by less than the floor


class Suite(Struct, frozen=True):
    """Series over one line of commits. Neighbours help to cancel noise, so keep those of a run together."""

    values: Floats  # [commits, series], oldest first; NaN was not measured
    lower_is_better: Bools
    absolute_floor: Floats  # a smaller move, in the series' own unit, is never reported
    relative_floor: Floats  # the same as a fraction; NaN leaves it to the detector
    level_start: Ints  # the latest blessed index, else 0; changes up to and including it are accepted
    turns: Mapping[int, Sequence[PairedMove]] = {}  # by series

    @classmethod
    def of_values(cls, values: Floats, lower_is_better: Bools) -> "Suite":
        series = values.shape[1]
        return cls(
            values, lower_is_better, np.zeros(series), np.full(series, np.nan), np.zeros(series, np.int64)
        )

    def take(self, series: Ints) -> "Suite":
        return Suite(
            self.values[:, series],
            self.lower_is_better[series],
            self.absolute_floor[series],
            self.relative_floor[series],
            self.level_start[series],
        )


class _Estimate(Struct, frozen=True, kw_only=True, gc=False):
    # The series' own results show under half of it, so `after` is without the noise that the suite shares.
    against_suite: bool = False


class Change(_Estimate, frozen=True):
    """A move from one level to another."""

    before: float  # the levels, in the series' unit
    after: float
    p_value: float  # roughly, the chance that a series without changes shows one as clear

    @property
    def size(self) -> float:
        """The move as a fraction of `before`; positive is higher. Infinite from a level of zero."""
        move = self.after - self.before
        return move / abs(self.before) if self.before else math.copysign(math.inf, move) if move else 0.0

    @property
    def confidence(self) -> float:
        return 1 - self.p_value

    def is_worse(self, lower_is_better: bool) -> bool:
        return (self.after > self.before) == lower_is_better


class Step(Change, frozen=True):
    """A change that one commit made."""

    index: int  # the likeliest first measured commit of the new level
    earliest: int  # the cause is in earliest..latest, both included, unmeasured commits too
    latest: int
    in_turns: bool = False  # turns confirmed it, and gave its size
    # The rows, end excluded, of a regression before it that was reverted and so is not reported.
    reverted: tuple[int, int] | None = None

    @classmethod
    def at(cls, commits: Ints, split: int, before: float, after: float, p_value: float) -> "Step":
        """Returns a step just before the measured commit `commits[split]`."""
        index = int(commits[split])
        return cls(before, after, p_value, index, int(commits[split - 1]) + 1, index)


class Drift(Change, frozen=True):
    """A change that is spread over many commits."""

    start: int  # the last commit at the old level
    end: int  # the first at the new level, or the newest while it goes on


class HeldBack(StrEnum):
    """Why a suspected change is not reported."""

    BLESSED = "blessed"
    BELOW_FLOOR = "below_floor"
    WITHIN_NOISE = "within_noise"
    CHANCE_IN_SUITE = "chance_in_suite"  # clear alone, but so many series show one like it by chance
    TOO_RECENT = "too_recent"  # too few commits yet to tell it from a spike
    IMPROVEMENT = "improvement"  # the gated detector reports only regressions
    REFUTED = "refuted"  # in turns with its parent, the commit did not show it


class Suspect(Struct, frozen=True, gc=False):
    """A change that is not reported, and why."""

    change: Step | Drift
    reason: HeldBack


class Unjudged(StrEnum):
    """Why a series could not be scanned."""

    TOO_FEW_POINTS = "too_few_points"
    TOO_FEW_POINTS_SINCE_BLESSING = "too_few_points_since_blessing"


class SeriesTrend(Struct, frozen=True, gc=False):
    """What a scan found in one series. Changes are oldest first. Numbers that are unknown are NaN."""

    steps: tuple[Step, ...] = ()
    drifts: tuple[Drift, ...] = ()
    suspects: tuple[Suspect, ...] = ()
    level: float = math.nan  # at the newest measured commit
    noise: float = math.nan  # a robust standard deviation of single results around it, in the series' unit
    unjudged: Unjudged | None = None
    blessed: tuple[Step | Drift, ...] = ()  # would be among the steps and drifts, but for the blessing
    # The median of the newest results since the last change, and their spread. See `with_own_figures`.
    today: float = math.nan
    spread: float = math.nan


class Detection(Struct, gc=False):
    """What a detector saw in one series, before floors, blessings and the rest of the suite are applied."""

    changes: list[Step | Drift]
    level: float
    noise: float
    usual_floor: float  # relative; applies unless the suite sets one
