"""Each series' status, which follows its open findings and whether it still reports, and the scan's coverage."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from benchgate.history.line import Line
from benchgate.history.suspects import describe_suspect
from benchgate.model.arrays import Floats
from benchgate.model.conditions import status_of
from benchgate.model.policy_settings import Lookback, history_needed
from benchgate.model.reports import is_reported
from benchgate.report.words import enum_word
from benchgate.stats.call import Call
from benchgate.stats.policies.lookback import series_status
from benchgate.stats.trend.figures import NEWEST_POINTS
from benchgate.v1 import trend_pb2 as pb
from benchgate.v1 import verdict_pb2
from benchgate_analysis.trends.presence import Presence, is_retired
from benchgate_analysis.trends.series import MachineSeries, PoolSeries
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


def fill_state(
    state: pb.SeriesState, line: Line, pool: PoolSeries, findings: Sequence[pb.Finding], presence: Presence
) -> None:
    """Fills in a series' status, and each machine's level, noise and standing."""
    state.name, state.metric, state.unit, state.lower_is_better = pool.measure
    state.unjudged, state.long_gone = _unjudged(pool, presence.is_stale), presence.is_long_gone
    absolute, relative = pool.floors
    for machine in pool.machines:
        shown = state.tracks.add(
            environment_id=machine.environment.id, series_ids=machine.series_ids, absolute_floor=absolute
        )
        shown.retired = machine is not pool.machines[0] and is_retired(machine, pool)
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
