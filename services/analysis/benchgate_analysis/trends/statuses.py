"""Each series' status, which follows its open findings, and the census of those that were not judged."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from benchgate.history.suspects import describe_suspect
from benchgate.history.watch import Line
from benchgate.model.arrays import Floats
from benchgate.model.policy_settings import Lookback, history_needed
from benchgate.model.reports import is_reported
from benchgate.report.words import enum_word
from benchgate.stats.evidence import Call
from benchgate.stats.policies.lookback import series_status
from benchgate.v1 import trend_pb2 as pb
from benchgate.v1 import verdict_pb2
from benchgate_analysis.trends.series import MachineSeries, PoolSeries

_SPARKLINE_POINTS = 30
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
    state: pb.SeriesState, line: Line, pool: PoolSeries, findings: Sequence[pb.Finding], is_stale: bool
) -> None:
    """Fills in a series' status, and each machine's level and noise."""
    state.name, state.metric, state.unit, state.lower_is_better = pool.measure
    state.unjudged = _unjudged(pool, is_stale)
    open_statuses = {each.status for each in findings if each.state == pb.FINDING_STATE_OPEN}
    quiet_status = verdict_pb2.STATUS_INSUFFICIENT if state.unjudged else verdict_pb2.STATUS_STABLE
    state.status = next(
        (
            each
            for each in (verdict_pb2.STATUS_REGRESSED, verdict_pb2.STATUS_IMPROVED)
            if each in open_statuses
        ),
        quiet_status,
    )
    absolute, relative = pool.floors
    for machine in pool.machines:
        shown = state.tracks.add(
            environment_id=machine.environment.id, series_ids=machine.series_ids, absolute_floor=absolute
        )
        if not math.isnan(relative):
            shown.relative_floor = relative
        if not machine.trend.unjudged:
            shown.level, shown.noise = machine.trend.level, machine.trend.noise
        if machine.trend.suspects:
            largest = max(machine.trend.suspects, key=lambda suspect: abs(suspect.change.size))
            shown.suspect.CopyFrom(describe_suspect(largest, line, machine.rows))
    if (newest := pool.machines[0]).last >= 0:
        state.last.CopyFrom(line.place(newest.last))
        state.recent_values.extend(newest.cells[~np.isnan(newest.cells)][-_SPARKLINE_POINTS:].tolist())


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
        calls = series_status(
            policy, values, directions, [each.measure.unit for each, _ in members], starts
        ).call
        for (_, state), call in zip(members, calls.tolist(), strict=True):
            state.status = verdict_pb2.Status.Value(f"STATUS_{Call(call).name}")


def _align(column: Floats, machine: MachineSeries, blessed: int) -> int:
    """Puts the machine's newest values at the end of the column, and returns the row at which its level starts."""
    positions, values = (each[-len(column) :] for each in machine.points())
    column[len(column) - len(values) :] = values
    return len(column) - int((positions >= blessed).sum())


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
