"""Makes the API's findings from a series' changes, and gives them ids that last from scan to scan."""

from collections.abc import Sequence
from copy import copy
from itertools import count

from google.protobuf.timestamp_pb2 import Timestamp

from benchgate.history.line import Line
from benchgate.history.watch import WatchPlan
from benchgate.model.identity import hash64
from benchgate.model.reports import set_levels
from benchgate.stats.trend import Drift
from benchgate.stats.trend.scanning import MIN_POINTS
from benchgate.v1 import trend_pb2 as pb
from benchgate.v1.verdict_pb2 import STATUS_IMPROVED, STATUS_INSUFFICIENT, STATUS_REGRESSED
from benchgate_analysis.trends.pooling import PooledChange, pooled_changes
from benchgate_analysis.trends.series import MachineSeries, PoolSeries

_LEAST_SLACK = 2  # even a crisp step moves by a commit when a result is excluded or measured again

GONE = (pb.FINDING_STATE_TRANSIENT, pb.FINDING_STATE_WITHDRAWN)


def change_findings(plan: WatchPlan, pool: PoolSeries) -> list[pb.Finding]:
    """Returns a finding for each step and drift in the stretch that was read, oldest first."""
    return [
        _change_finding(plan, pool, change)
        for change in pooled_changes(pool)
        if not any(change.earliest <= at <= change.latest for at in pool.regrouped)
    ]


def stop_finding(plan: WatchPlan, pool: PoolSeries) -> pb.Finding:
    """Returns the finding that the series has stopped."""
    machine = pool.machines[0]
    finding = _about(plan, pool, machine)
    finding.kind, finding.status, finding.confidence = pb.FINDING_KIND_STOPPED, STATUS_INSUFFICIENT, 1.0
    set_range(finding, plan.line, machine.last, machine.last, machine.last)
    finding.moves.append(_move(machine, 0.0, 0.0))
    was_regular = sum(each.count + each.earlier_count for each in pool.machines) >= MIN_POINTS
    finding.quiet |= not was_regular or _is_old_news(plan, machine.last, pool.machines)
    return finding


def is_same_change(one: pb.Finding, other: pb.Finding) -> bool:
    """Whether two findings of one series are estimates of the same change, `one` from less data."""
    gap = max(one.earliest.position, other.earliest.position) - min(
        one.latest.position, other.latest.position
    )
    # The next stair of a staircase is near too, but starts from the level at which the first one ended.
    is_next_stair = other.likeliest.position > one.latest.position and any(
        abs(move.before - first.after) < abs(move.before - first.before)
        for move in other.moves
        for first in one.moves
        if move.series_id == first.series_id
    )
    return (
        one.status == other.status and gap <= max(one.slack, other.slack, _LEAST_SLACK) and not is_next_stair
    )


def set_range(finding: pb.Finding, line: Line, earliest: int, likeliest: int, latest: int) -> None:
    finding.earliest.CopyFrom(line.place(earliest))
    finding.likeliest.CopyFrom(line.place(likeliest))
    finding.latest.CopyFrom(line.place(latest))
    finding.good_commit = line.commits[earliest - 1] if earliest else ""


def identify(
    findings: Sequence[pb.Finding], stored: Sequence[pb.Finding], line: Line, now: Timestamp
) -> None:
    """Sets the `id` and `find_time` of one series' findings, matching the closest stored ones first.

    That keeps a finding's alert and culprit with it. Stored findings never decide what is found, or its state.
    """
    pairs = [
        (old.state in GONE, abs(old.likeliest.position - new.likeliest.position), index, age)
        for age, each in enumerate(stored)
        if (old := on_line(each, line))
        for index, new in enumerate(findings)
        if is_same_change(old, new)
    ]
    matched = set()
    for _, _, index, age in sorted(pairs):
        if not findings[index].id and age not in matched:
            matched.add(age)
            findings[index].id = stored[age].id
            findings[index].find_time.CopyFrom(stored[age].find_time)
    taken = {each.id for each in stored}
    for finding in findings:
        if not finding.id:
            # The id follows from the finding, so that a scan repeated after a kill makes the same one.
            facts = (finding.branch, finding.moves[0].series_id, finding.status, finding.likeliest.commit)
            ids = (f"{hash64(repr(facts), str(attempt)):016x}" for attempt in count())
            finding.id = next(each for each in ids if each not in taken)
            finding.find_time.CopyFrom(now)
            taken.add(finding.id)


def on_line(finding: pb.Finding, line: Line) -> pb.Finding | None:
    """Returns the finding at its commits' present positions, or None if one of them has left the line."""
    places = (finding.earliest, finding.likeliest, finding.latest)
    positions = [line.positions.get(each.commit, -1) for each in places]
    if min(positions) < 0:
        return None
    if positions != [each.position for each in places]:
        set_range(finding := copy(finding), line, *positions)
    return finding


def _change_finding(plan: WatchPlan, pool: PoolSeries, pooled: PooledChange) -> pb.Finding:
    lead = pooled.parts[0]
    change, is_drift = lead.change, isinstance(lead.change, Drift)
    finding = _about(plan, pool, lead.machine)
    finding.kind = pb.FINDING_KIND_DRIFT if is_drift else pb.FINDING_KIND_STEP
    finding.status = STATUS_REGRESSED if change.is_worse(finding.lower_is_better) else STATUS_IMPROVED
    finding.confidence, finding.noise, finding.slack = change.confidence, lead.machine.trend.noise, lead.slack
    finding.in_turns, finding.against_suite = lead.in_turns, change.against_suite
    set_levels(finding, finding.lower_is_better, change.before, change.after)
    set_range(finding, plan.line, pooled.earliest, pooled.likeliest, pooled.latest)
    measured = pool.measured_positions()
    inside = (measured >= pooled.earliest) & (measured < pooled.latest)
    finding.unmeasured_count = pooled.latest - pooled.earliest - int(inside.sum())
    finding.moves.extend(_move(each.machine, each.change.before, each.change.after) for each in pooled.parts)
    # A drift that began in old history is news once half of it has happened since.
    where = pooled.likeliest
    if is_drift:
        where = int(measured[measured.searchsorted((pooled.earliest + pooled.latest) // 2)])
    finding.quiet |= _is_old_news(plan, where, [each.machine for each in pooled.parts])
    return finding


def _is_old_news(plan: WatchPlan, position: int, machines: Sequence[MachineSeries]) -> bool:
    """Whether the commit's results were imported, or inherited by a release branch."""
    environments = (key for machine in machines for key in machine.environment_ids)
    return position < plan.inherited or plan.line.is_only_imported(position, environments)


def _about(plan: WatchPlan, pool: PoolSeries, machine: MachineSeries) -> pb.Finding:
    """Returns a finding that as yet only names its series."""
    name, metric, unit, lower_is_better = pool.measure
    return pb.Finding(
        repository=plan.repository,
        branch=plan.branch,
        name=name,
        metric=metric,
        unit=unit,
        lower_is_better=lower_is_better,
        environment=machine.environment,
        quiet=plan.settings.only_reports(name, metric),
        teams=plan.settings.teams_of(name),
    )


def _move(machine: MachineSeries, before: float, after: float) -> pb.Move:
    key = machine.environment.machine_key
    return pb.Move(series_id=machine.series_ids[0], machine_key=key, before=before, after=after)
