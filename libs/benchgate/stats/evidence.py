"""What a rule is given, and what it answers. Columns are series; NaN is a missing measurement."""

from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

# Work on samples needs several arrays of their size, so it is done on about this many at a time.
_PIECE_SAMPLES = 1 << 19


@dataclass(frozen=True, slots=True)
class Repeats:
    """Each series' raw samples, end to end: series i owns values[offsets[i]:offsets[i + 1]]."""

    values: Floats
    offsets: Ints

    @classmethod
    def none(cls, series: int) -> "Repeats":
        return cls(np.empty(0), np.zeros(series + 1, np.int64))

    @property
    def counts(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    def of(self, series: int) -> Floats:
        return self.values[self.offsets[series] : self.offsets[series + 1]]

    def between(self, start: int, end: int) -> "Repeats":
        """Returns those series without copying their samples."""
        offsets = self.offsets[start : end + 1]
        return Repeats(self.values[offsets[0] : offsets[-1]], offsets - offsets[0])

    def pieces(self) -> list[tuple[int, int]]:
        """Returns ranges of series, each of which is a single series or has few enough samples to work on."""
        if len(self.values) <= _PIECE_SAMPLES:
            return [(0, len(self.offsets) - 1)]
        split = np.searchsorted(self.offsets, np.arange(0, len(self.values), _PIECE_SAMPLES), "right")
        return list(pairwise(sorted({0, *(split - 1).tolist(), *split.tolist(), len(self.offsets) - 1})))

    def medians(self) -> Floats:
        """Every series must have a sample."""
        if len(pieces := self.pieces()) > 1:
            return np.concatenate([self.between(*piece).medians() for piece in pieces])
        counts, starts = self.counts, self.offsets[:-1]
        if len(counts) and (counts == counts[0]).all():
            ordered = np.sort(self.values.reshape(len(counts), -1)).ravel()
        else:
            ordered = self.values[np.lexsort((self.values, np.repeat(np.arange(len(counts)), counts)))]
        return np.asarray(ordered[starts + (counts - 1) // 2] / 2 + ordered[starts + counts // 2] / 2)

    def take(self, series: Ints) -> "Repeats":
        if not len(self.values):
            return Repeats.none(len(series))
        counts = self.counts[series]
        offsets = np.concatenate([[0], np.cumsum(counts)])
        if len(self.values) > _PIECE_SAMPLES and len(series) and (np.diff(series) == 1).all():
            return self.between(series[0], series[-1] + 1)
        taken, shifts = Repeats(np.empty(offsets[-1]), offsets), self.offsets[series] - offsets[:-1]
        for start, end in taken.pieces():
            first, last = offsets[start], offsets[end]
            if end - start == 1:
                taken.values[first:last] = self.values[first + shifts[start] : last + shifts[start]]
            else:
                positions = np.repeat(shifts[start:end], counts[start:end]) + np.arange(first, last)
                taken.values[first:last] = self.values[positions]
        return taken


@dataclass(frozen=True, slots=True)
class Evidence:
    """Series that ran together on one kind of machine. Each has a value on both sides."""

    history: Floats  # [runs, series], oldest first, ending at the baseline
    candidate: Floats  # [runs, series], every run of the commit being judged, oldest first
    lower_is_better: Bools
    history_commit: Ints  # [runs], rising; runs of one commit share a number
    history_age_seconds: Floats  # [runs], how long before the candidate each was measured
    level_start: Ints  # the history row from which a level was accepted; earlier rows only show noise
    absolute_floor: Floats  # a smaller move, in the series' own unit, is never a change
    relative_floor: Floats  # the same as a fraction; NaN leaves it to the rule
    is_count: Bools  # bytes or counts, which can be exactly repeatable, unlike timings
    baseline_repeats: Repeats  # pooled over the runs of each series' baseline commit
    candidate_repeats: Repeats  # pooled over the candidate's runs
    baseline_interval: Floats  # [2, series], low and high as the harness stated them
    candidate_interval: Floats
    paired: bool = False  # history holds only runs of the base, made in turns with the candidate's
    budget_share: float = 1.0  # this group's part of the check's false-block budget
    is_bytes: Bools | np.bool_ = np.False_  # counts that may jitter, as peak memory does
    is_timing: Bools | np.bool_ = np.False_  # the unit is a time or a rate, so it is never exact
    is_measured: Bools | np.bool_ = np.False_  # the unit is a count, but it is inexact, as collections are

    @classmethod
    def of_values(cls, history: Floats, candidate: Floats, lower_is_better: Bools) -> "Evidence":
        """Evidence with one value per commit and nothing else known."""
        runs, series = history.shape
        return cls(
            history=history,
            candidate=candidate,
            lower_is_better=lower_is_better,
            history_commit=np.arange(runs),
            history_age_seconds=np.zeros(runs),
            level_start=np.zeros(series, np.int64),
            absolute_floor=np.zeros(series),
            relative_floor=np.full(series, np.nan),
            is_count=np.zeros(series, np.bool_),
            baseline_repeats=Repeats.none(series),
            candidate_repeats=Repeats.none(series),
            baseline_interval=np.full((2, series), np.nan),
            candidate_interval=np.full((2, series), np.nan),
        )


class Call(IntEnum):
    STABLE = 0
    REGRESSED = 1
    IMPROVED = 2
    SUSPECT = 3  # looks worse, and another run can settle it
    INSUFFICIENT = 4  # too little evidence to say


class Basis(IntEnum):
    """Why a series got its call. Each has a twin of the same name in the API's `Reason`."""

    WITHIN_NOISE = 0
    BELOW_FLOOR = 1
    BEYOND_NOISE = 2
    WHOLE_RUN_SHIFTED = 3  # all rows moved together, by more than machines here usually do
    MACHINE_SHIFT = 4  # it moved with all the other rows, by no more than machines here usually do
    REPEATS_APART = 5
    CONSTANT_MOVED = 6
    NEEDS_CONFIRMATION = 7
    TOO_LITTLE_HISTORY = 8
    WITHIN_POLICY = 9
    BEYOND_POLICY = 10
    UNLIKE_HISTORY = 11  # most rows moved together and left it behind; only a paired run can tell why


@dataclass(frozen=True, slots=True)
class Judgement:
    """One entry per series. NaN is unknown."""

    call: Ints
    basis: Ints
    level: Floats  # the baseline's level, in the series' unit
    value: Floats  # the candidate's runs as one value
    limit: Floats  # the level, worsened by the slowdown that would block in these runs; see rule/verdict.py
    noise: Floats  # the usual run-to-run noise, as a fraction of the level
    z_score: Floats  # the move in noise widths; positive is better
