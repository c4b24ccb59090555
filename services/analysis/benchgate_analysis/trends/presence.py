"""Tells whether a series, or a machine, has gone missing. That depends on how often it used to report."""

from dataclasses import dataclass

import numpy as np

from benchgate.history.columns import among
from benchgate.history.watch import WatchPlan
from benchgate.model.arrays import Ints
from benchgate.model.identity import same_context
from benchgate_analysis.runs import unix_time
from benchgate_analysis.trends.series import MachineSeries, PoolSeries, SuiteShard

# Absences in a row, as multiples of the series' longest earlier one.
_STALE_FACTOR, _VANISHED_FACTOR = 2, 3
# And at least this many runs of its own job, or commits that other jobs measured while its own was silent.
_VANISHED_RUNS, _VANISHED_COMMITS = 5, 30


@dataclass(frozen=True, slots=True)
class Presence:
    """Whether a series has gone missing."""

    is_stale: bool = False  # missing from the newest runs of its job
    has_vanished: bool = False  # missing for so long that it has stopped
    overdue_at: float = np.inf  # the Unix time from which the settings call it stopped
    is_long_gone: bool = False  # missing for so long, if only in an import, that lists leave it out


class JobRuns:
    """The commits at which each CI job ran, and so at which its series could have reported."""

    def __init__(self, plan: WatchPlan) -> None:
        self._plan = plan
        self._positions: dict[tuple[int, SuiteShard], tuple[Ints, Ints]] = {}
        history, whole = plan.line.history, [key for key, lane in plan.line.lanes.items() if not lane[3]]
        # An import is partial because its file may be, yet a series that ends in it has ended.
        self._runs = history[history["is_imported"] | among(history["lane"], np.array(whole, np.uint64))]
        self._live = self._runs[~self._runs["is_imported"]].distinct_places()

    def presence(self, pool: PoolSeries, last: int) -> Presence:
        """Returns the presence of a series that last reported at position `last`."""
        hours = self._plan.settings.trend.stopped_after_hours
        overdue_at = np.inf
        if hours and last >= 0:
            overdue_at = max(map(unix_time, self._plan.line.submissions[last])) + 3600 * hours
        every, live = self._positions_of(pool)
        if last > pool.failed and not any(machine.count for machine in pool.machines):  # only in the past
            return Presence(True, _after(self._live, last) >= _VANISHED_COMMITS, overdue_at, True)
        if last < 0 or not (_after(every, last) or _after(self._live, last) >= _VANISHED_COMMITS):
            return Presence(overdue_at=overdue_at)
        measured = pool.measured_positions()
        own_gap, line_gap = _longest_gap(every, measured), _longest_gap(self._live, measured)
        has_vanished = _after(live, last) >= max(_VANISHED_RUNS, _VANISHED_FACTOR * own_gap) or (
            _after(self._live, last) >= max(_VANISHED_COMMITS, _VANISHED_FACTOR * line_gap)
        )
        is_stale = has_vanished or _after(every, last) > _STALE_FACTOR * own_gap
        missed = max(_after(every, last), _after(self._live, last))
        return Presence(is_stale, has_vanished, overdue_at, is_stale and missed >= _VANISHED_COMMITS)

    def _positions_of(self, pool: PoolSeries) -> tuple[Ints, Ints]:
        """Returns the positions at which its job ran on any of the pool's machines: all, and those not imported."""
        key = (pool.environment.id, pool.job)
        if key not in self._positions:
            alike = {
                other.id
                for other in self._plan.line.environments.values()
                if same_context(pool.environment, other) or same_context(other, pool.environment)
            }
            lanes = [
                lane
                for lane, (environments, suite, shard, _) in self._plan.line.lanes.items()
                if (suite, shard) == pool.job and alike.intersection(environments)
            ]
            runs = self._runs[among(self._runs["lane"], np.array(lanes, np.uint64))]
            self._positions[key] = runs.distinct_places(), runs[~runs["is_imported"]].distinct_places()
        return self._positions[key]


def is_retired(machine: MachineSeries, pool: PoolSeries) -> bool:
    """Whether other machines have measured the series for so long that this one is not expected back."""
    measured = pool.measured_positions()
    longest = _longest_gap(measured, machine.points()[0])
    return _after(measured, machine.last) >= max(_VANISHED_COMMITS, _VANISHED_FACTOR * longest)


def _after(job_runs: Ints, position: int) -> int:
    return len(job_runs) - int(job_runs.searchsorted(position, side="right"))


def _longest_gap(job_runs: Ints, measured: Ints) -> int:
    missed = job_runs.searchsorted(measured[1:]) - job_runs.searchsorted(measured[:-1], side="right")
    return int(missed.max(initial=0))
