"""Each series' status, which follows its open findings and whether it still reports, and the scan's coverage."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from benchgate.history.suspects import describe_suspect
from benchgate.history.watch import Line, WatchPlan
from benchgate.model.arrays import Floats, Ints
from benchgate.model.conditions import status_of
from benchgate.model.identity import same_context
from benchgate.model.policy_settings import Lookback, history_needed
from benchgate.model.reports import is_reported
from benchgate.report.words import enum_word
from benchgate.stats.call import Call
from benchgate.stats.policies.lookback import series_status
from benchgate.stats.trend.figures import NEWEST_POINTS
from benchgate.v1 import trend_pb2 as pb
from benchgate.v1 import verdict_pb2
from benchgate_analysis.runs import unix_time
from benchgate_analysis.trends.series import MachineSeries, PoolSeries, SuiteShard
from benchgate_analysis.trends.standings import fill_standing

# A pool is judged while a machine with enough history measured one of this many newest commits.
_NEWEST_COMMITS = 5
_WITHOUT_NEWEST_VALUE = (pb.UNJUDGED_GHOST, pb.UNJUDGED_IGNORED, pb.UNJUDGED_FAILING)
_OUTCOMES = {
    pb.COVERAGE_STATE_NO_SERIES: pb.OUTCOME_NOTHING_IN_SCOPE,
    pb.COVERAGE_STATE_NOTHING_IN_SCOPE: pb.OUTCOME_NOTHING_IN_SCOPE,
    pb.COVERAGE_STATE_NOTHING_JUDGED: pb.OUTCOME_INSUFFICIENT_BASELINE,
    pb.COVERAGE_STATE_PARTIAL: pb.OUTCOME_PARTIAL,
    pb.COVERAGE_STATE_FULL: pb.OUTCOME_CLEAN,
}

# Absences in a row, as multiples of the series' longest earlier one.
_STALE_FACTOR, _VANISHED_FACTOR = 2, 3
# And at least this many runs of its own job, or commits that other jobs measured while its own was silent.
_VANISHED_RUNS, _VANISHED_COMMITS = 5, 30


def fill_state(
    state: pb.SeriesState, line: Line, pool: PoolSeries, findings: Sequence[pb.Finding], presence: "Presence"
) -> None:
    """Fills in a series' status, and each machine's level, noise and standing."""
    state.name, state.metric, state.unit, state.lower_is_better = pool.measure
    state.unjudged, state.long_gone = _unjudged(pool, presence.is_stale), presence.is_long_gone
    absolute, relative = pool.floors
    for machine in pool.machines:
        shown = state.tracks.add(
            environment_id=machine.environment.id, series_ids=machine.series_ids, absolute_floor=absolute
        )
        shown.retired = machine is not pool.machines[0] and _is_retired(machine, pool)
        if not math.isnan(relative):
            shown.relative_floor = relative
        if not machine.trend.unjudged:
            shown.level, shown.noise = machine.trend.today, machine.trend.spread
        if machine.trend.suspects:
            largest = max(machine.trend.suspects, key=lambda suspect: abs(suspect.change.size))
            shown.suspect.CopyFrom(describe_suspect(largest, line, machine.rows))
        values = machine.cells[~np.isnan(machine.cells)][-NEWEST_POINTS:].tolist()
        (state if machine is pool.machines[0] else shown).recent_values.extend(values)
        if findings:
            fill_standing(shown, machine, pool, findings)
    state.status = status_of(state)
    if (newest := pool.machines[0]).last >= 0:
        state.last.CopyFrom(line.place(newest.last))


def apply_lookback(pools: Sequence[PoolSeries], states: Sequence[pb.SeriesState]) -> None:
    """Sets the status of series under the lookback policy by BenchDB's rule, on the last machine to run."""
    chosen: dict[Lookback, list[tuple[PoolSeries, pb.SeriesState]]] = defaultdict(list)
    for each, state in zip(pools, states, strict=True):
        if isinstance(each.policy, Lookback) and state.unjudged not in _WITHOUT_NEWEST_VALUE:
            chosen[each.policy].append((each, state))
    for policy, members in chosen.items():
        values = np.full((history_needed(policy) + 2, len(members)), np.nan)
        starts = np.array(
            [_align(values[:, i], each.machines[0], each.blessed) for i, (each, _) in enumerate(members)]
        )
        directions = np.array([each.measure.lower_is_better for each, _ in members])
        calls = series_status(policy, values, directions, [each.measure.unit for each, _ in members], starts)
        for (_, state), call in zip(members, calls.tolist(), strict=True):
            state.status = verdict_pb2.Status.Value(f"STATUS_{Call(call).name}")


def take_census(scan: pb.Scan) -> None:
    """Fills in the scan's coverage and outcome."""
    reasons = Counter(state.unjudged for state in scan.series)
    census = scan.summary.census
    census.total, census.judged = len(scan.series), reasons.pop(pb.UNJUDGED_UNSPECIFIED, 0)
    for reason, count in reasons.items():
        setattr(census, enum_word(pb.Unjudged, reason), count)
    census.in_scope = census.total - census.ghost - census.ignored
    if not census.in_scope:
        census.state = pb.COVERAGE_STATE_NOTHING_IN_SCOPE if census.total else pb.COVERAGE_STATE_NO_SERIES
    elif census.judged < census.in_scope:
        census.state = pb.COVERAGE_STATE_PARTIAL if census.judged else pb.COVERAGE_STATE_NOTHING_JUDGED
    else:
        census.state = pb.COVERAGE_STATE_FULL
    scan.summary.outcome = (
        pb.OUTCOME_FINDINGS if any(map(is_reported, scan.findings)) else _OUTCOMES[census.state]
    )


@dataclass(frozen=True, slots=True)
class Presence:
    """Whether a series has gone missing. That depends on how often it used to report."""

    is_stale: bool = False  # missing from the newest runs of its job
    has_vanished: bool = False  # missing for so long that it has stopped
    overdue_at: float = np.inf  # the Unix time from which the settings call it stopped
    is_long_gone: bool = False  # missing for so long, if only in an import, that lists leave it out


class JobRuns:
    """The commits at which each CI job ran, and so at which its series could have reported."""

    def __init__(self, plan: WatchPlan) -> None:
        self._plan = plan
        self._runs: dict[tuple[int, SuiteShard], list[tuple[int, bool]]] = defaultdict(list)
        self._positions: dict[tuple[int, SuiteShard], tuple[Ints, Ints]] = {}
        live = set()
        for position, commit in enumerate(plan.line.line_commits):
            for marker in commit.markers:
                environments, suite, shard, is_partial = marker.lane
                # An import is partial because its file may be, yet a series that ends in it has ended.
                if marker.imported or not is_partial:
                    for environment in environments:
                        self._runs[environment, (suite, shard)].append((position, marker.imported))
                if not is_partial and not marker.imported:
                    live.add(position)
        self._live = np.array(sorted(live), np.int64)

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
            runs = [
                run
                for other in self._plan.line.environments.values()
                if same_context(pool.environment, other) or same_context(other, pool.environment)
                for run in self._runs.get((other.id, pool.job), ())
            ]
            positions, imported = np.array(runs, np.int64).reshape(-1, 2).T
            self._positions[key] = np.unique(positions), np.unique(positions[imported == 0])
        return self._positions[key]


def _is_retired(machine: MachineSeries, pool: PoolSeries) -> bool:
    """Whether other machines have measured the series for so long that this one is not expected back."""
    measured = pool.measured_positions()
    longest = _longest_gap(measured, machine.points()[0])
    return _after(measured, machine.last) >= max(_VANISHED_COMMITS, _VANISHED_FACTOR * longest)


def _unjudged(pool: PoolSeries, is_stale: bool) -> pb.Unjudged.ValueType:
    if pool.is_ignored:
        return pb.UNJUDGED_IGNORED
    if is_stale:
        return pb.UNJUDGED_GHOST
    if pool.failed > pool.machines[0].last:
        return pb.UNJUDGED_FAILING
    if not (reason := pool.machines[0].trend.unjudged):
        return pb.UNJUDGED_UNSPECIFIED
    judged = [machine.last for machine in pool.machines if not machine.trend.unjudged]
    if judged and max(judged) >= pool.measured_positions()[-_NEWEST_COMMITS]:
        return pb.UNJUDGED_UNSPECIFIED
    return pb.Unjudged.Value(f"UNJUDGED_{reason.name}")


def _align(column: Floats, machine: MachineSeries, blessed: int) -> int:
    """Puts the machine's newest values at the end of the column, and returns the row at which its level starts."""
    positions, values = (each[-len(column) :] for each in machine.points())
    column[len(column) - len(values) :] = values
    return len(column) - int((positions >= blessed).sum())


def _after(job_runs: Ints, position: int) -> int:
    return len(job_runs) - int(job_runs.searchsorted(position, side="right"))


def _longest_gap(job_runs: Ints, measured: Ints) -> int:
    missed = job_runs.searchsorted(measured[1:]) - job_runs.searchsorted(measured[:-1], side="right")
    return int(missed.max(initial=0))
