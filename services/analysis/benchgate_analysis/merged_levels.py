"""Estimates where series stand at an unmeasured base, from the runs of the changes that were merged since."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from benchgate.history.merged import MergedChange
from benchgate.stats import columns
from benchgate.stats.evidence import Bools, Floats, Ints
from benchgate.v1.verdict_pb2 import BaseEstimate, Row
from benchgate_analysis.columns import Timeline


class Machine:
    """What one kind of machine has seen of the target branch, and of the merged changes."""

    def __init__(self, branch: Timeline, proposed: Timeline) -> None:
        self.branch = branch
        self._proposed = proposed
        self._distances = np.unique(branch.distances)
        count = branch.values.shape[1]
        medians = [_median(branch.values[branch.distances == each]) for each in self._distances]
        self._medians = np.array([*medians, np.full(count, np.nan)])  # the last row stands for none
        places = np.where(np.isnan(self._medians), len(medians), np.arange(len(medians) + 1)[:, None])
        self._older = np.minimum.accumulate(places[::-1])[::-1]

    def last_seen(self, distance: Ints | int) -> tuple[Floats, Ints]:
        """The branch's newest values from that far back, and their distances; NaN and zero for none."""
        every = np.arange(self._medians.shape[1])
        places = self._older[np.searchsorted(self._distances, distance), every]
        return self._medians[places, every], np.append(self._distances, 0)[places]

    def first_seen(self, after: int, before: int) -> Floats:
        """The branch's oldest values between two distances."""
        first = self._medians[-1]
        for place in np.flatnonzero((self._distances < after) & (self._distances > before)):
            first = np.where(np.isnan(self._medians[place]), first, self._medians[place])
        return np.asarray(first)

    def proposed(self, change: MergedChange) -> list[Floats]:
        """The one or two values that the median of its runs is made of; nothing if it ran elsewhere."""
        ordered = np.sort(self._proposed.values[self._proposed.distances == change.runs.distance], axis=0)
        count, every = columns.count(ordered), np.arange(ordered.shape[1])
        return [ordered[place, every] for place in ((count - 1) // 2, count // 2) if len(ordered)]


@dataclass(frozen=True, slots=True)
class MergedLevels:
    levels: Floats
    moved: Bools  # [changes, rows]
    changes: Sequence[MergedChange]

    def movers(self, column: int) -> list[MergedChange]:
        return [self.changes[each] for each in np.flatnonzero(self.moved[:, column]).tolist()]

    def estimate(self, column: int) -> BaseEstimate:
        commits = [each.runs.commit for each in self.movers(column)]
        return BaseEstimate(level=self.levels[column], commits=commits)


def merged_levels(
    rows: Sequence[Row], changes: Sequence[MergedChange], machines: Sequence[Machine]
) -> MergedLevels:
    """`changes` are oldest first, and the rows' own machine is the first."""
    walk = _Walk(rows, max((each.runs.distance for each in changes), default=0), machines)
    moved = np.array([walk.land(each) for each in changes], np.bool_).reshape(len(changes), len(rows))
    return MergedLevels(walk.level_at(0), moved, changes)


class _Walk:
    """Follows the rows' levels from their baselines to the base."""

    def __init__(self, rows: Sequence[Row], oldest: int, machines: Sequence[Machine]) -> None:
        self._machines = machines
        self._baselines = np.array([row.baseline for row in rows])
        self._lags = np.array([row.baseline_lag for row in rows])
        self._worse = np.array([1 if row.lower_is_better else -1 for row in rows])
        # Moves within the noise would add up to anything.
        self._least = np.abs(
            [
                row.limit - row.baseline if row.HasField("limit") else (row.value - row.baseline) / 2
                for row in rows
            ]
        )
        self._levels = np.tile(self._baselines, (oldest + 2, 1))  # by distance

    def level_at(self, distance: Ints | int) -> Floats:
        return self._levels[np.minimum(distance, len(self._levels) - 1), np.arange(len(self._lags))]

    def land(self, change: MergedChange) -> Bools:
        """Returns which rows it moved."""
        distance = change.runs.distance
        now = moved = self.level_at(distance)
        waiting = distance < self._lags
        for machine in self._machines:
            if afters := machine.proposed(change):
                moves = np.array(
                    [(before, after) for before in self._starts(change, machine) for after in afters]
                )
                # One run of two may have been disturbed, so the smallest move that explains them counts.
                smallest = np.abs(moves[:, 1] - moves[:, 0]).argmin(axis=0)
                before, after = moves[smallest, :, np.arange(len(now))].T
                size = np.abs(_carried(self._baselines, before, after) - self._baselines)
                moved = np.where(waiting & (size >= self._least), _carried(now, before, after), moved)
                waiting &= np.isnan(size)
        self._levels[: distance + 1] = moved
        return np.asarray(moved != now)

    def _starts(self, change: MergedChange, machine: Machine) -> list[Floats]:
        """What that machine may have shown for the change's code without the change itself."""
        distance, base = change.runs.distance, change.base_distance
        value, seen = machine.last_seen(base)
        if machine is self._machines[0]:  # a row's baseline is steadier than its newest value
            value = np.where(np.isnan(value), value, self._own_level(seen))
        start = _carried(value, self._own_level(seen), self._own_level(base))
        # Where nobody measured its base, that may hold what the branch showed next.
        following = machine.first_seen(base, distance)
        start = np.where((seen > base) & ((following - start) * self._worse > 0), following, start)
        if not change.stacked_on:
            return [start]
        for lower in change.stacked_on:
            start = _carried(start, self.level_at(lower + 1), self.level_at(lower))
        # What lies below it may have no runs, and then only the branch's level at the merge shows it.
        value, seen = machine.last_seen(distance + 1)
        return [start, _carried(value, self._own_level(seen), self.level_at(distance))]

    def _own_level(self, distance: Ints | int) -> Floats:
        """As measured before the baseline, and as estimated from there on."""
        value, seen = self._machines[0].last_seen(distance)
        return np.where(seen > self._lags, value, self.level_at(distance))


def _median(values: Floats) -> Floats:
    return values[0] if len(values) == 1 else columns.median(values)


def _carried(level: Floats, before: Floats, after: Floats) -> Floats:
    """As `levels.carried`, for many at once."""
    has_ratio = (level > 0) & (before > 0) & (after > 0)
    return np.where(has_ratio, level * columns.divide(after, before), level + (after - before))
