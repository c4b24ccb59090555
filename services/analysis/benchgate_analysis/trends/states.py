"""Decides each finding's state: accepted, recovered, retired or open."""

import math
from collections.abc import Sequence
from copy import copy
from itertools import pairwise

import numpy as np

from benchgate.acks.held import HeldChanges
from benchgate.acks.rule import Move, accepted_move, accepted_removal
from benchgate.history.journal import Journal
from benchgate.history.levels import carried
from benchgate.history.watch import Line, WatchPlan
from benchgate.model.limits import LOOKBACK_COMMITS
from benchgate.model.reports import is_stop, range_of
from benchgate.stats.ranks import clears_floors
from benchgate.stats.trend.model import USUAL_FLOOR
from benchgate.v1 import trend_pb2 as pb
from benchgate.v1.records_pb2 import Revision, Signature
from benchgate.v1.verdict_pb2 import STATUS_IMPROVED, STATUS_REGRESSED
from benchgate_analysis.trends.findings import GONE, is_same_change, on_line, set_range
from benchgate_analysis.trends.pooling import machine_changes
from benchgate_analysis.trends.series import MachineSeries, PoolSeries, moves_by_machine

_NOISE_WIDTHS = 2
_NEWEST_POINTS = 3
_YOUNG_COMMITS = 50


class Acceptances:
    """Finds who accepted a finding: with a blessing, or on the pull request that caused it."""

    def __init__(self, journal: Journal, plan: WatchPlan) -> None:
        self._plan = plan
        newest = plan.line.commits[-1] if plan.line else ""
        tip = Revision(commit=newest, base_commit=newest)
        held = HeldChanges(journal, plan.settings, tip, LOOKBACK_COMMITS, is_merged=True)
        # Found now, since the journal is not held while findings are judged.
        self._accepted = {name: held.of(name) for name in held.accepted}

    def blessing(self, finding: pb.Finding, pool: PoolSeries) -> Signature | None:
        """Returns the signature of a blessing at or after a step's earliest commit, or a drift's end."""
        since = (finding.latest if finding.kind == pb.FINDING_KIND_DRIFT else finding.earliest).position
        for each in self._plan.blessings:
            if each.place < since or not each.covers(
                finding.name, finding.metric, finding.environment.testbed
            ):
                continue
            if not _blesses_old_level(each.place, each.blessing.signature, finding, pool, self._plan.line):
                return each.blessing.signature
        return None

    def acknowledgement(self, finding: pb.Finding, pool: PoolSeries) -> Signature | None:
        """Returns the signature of an acknowledgement that covers the finding, by the rule that checks use."""
        accepted, tip = self._accepted.get(finding.name, []), len(self._plan.line) - 1
        given = None
        if finding.kind == pb.FINDING_KIND_STOPPED:
            given = accepted_removal(finding.metric, 0, tip - finding.latest.position - 1, accepted)
        elif finding.status == STATUS_REGRESSED:
            move = Move(
                finding.metric,
                finding.environment,
                finding.lower_is_better,
                finding.before,
                finding.after,
                finding.noise,
                newest=tip - finding.latest.position - finding.slack,
                oldest=tip - finding.earliest.position + finding.slack,
            )
            unused = [
                (held, change)
                for held, change in accepted
                if held.landing.newest not in range(move.newest, move.oldest + 1)
                or held.landing.newest < held.landing.oldest
                or not _explains_another(tip - held.landing.newest, finding, pool)
            ]
            given = accepted_move(move, unused)
        return Signature(author=given.author, reason=given.reason, time=given.create_time) if given else None


def decide_states(
    findings: Sequence[pb.Finding],
    pool: PoolSeries,
    plan: WatchPlan,
    acceptances: Acceptances,
    has_vanished: bool,
) -> None:
    """Narrows one series' findings to their culprits, and sets their states. They are oldest first."""
    for finding in findings:
        culprit = plan.culprit_of(finding)
        if culprit and (position := plan.line.positions.get(culprit.commit)) is not None:
            set_range(finding, plan.line, position, position, position)
            del finding.causes[:]
            finding.causes.extend(culprit.causes)
            finding.bisected, finding.slack, finding.unmeasured_count = True, 0, 0
        if signature := acceptances.blessing(finding, pool):
            finding.state = pb.FINDING_STATE_BLESSED
        elif signature := acceptances.acknowledgement(finding, pool):
            finding.state = pb.FINDING_STATE_ACKNOWLEDGED
        elif is_stop(finding):
            finding.state = pb.FINDING_STATE_OPEN
        elif _has_come_back(finding, findings, pool):
            finding.state = pb.FINDING_STATE_RECOVERED
            if fix := _fix_of(finding, findings, pool, plan.line):
                finding.fix.CopyFrom(fix)
        elif _only_repairs(finding, findings, pool):
            finding.state = pb.FINDING_STATE_RECOVERED
        else:
            finding.state = pb.FINDING_STATE_RETIRED if has_vanished else pb.FINDING_STATE_OPEN
        if signature:
            finding.acceptance.CopyFrom(signature)


def closed(
    stored: pb.Finding, findings: Sequence[pb.Finding], pool: PoolSeries | None, plan: WatchPlan
) -> pb.Finding:
    """Returns a stored finding that is not among the scan's, in the state that tells its alert why."""
    if stored.state in GONE and not stored.holds_alert:
        return stored
    finding = copy(stored)
    finding.state, finding.holds_alert = pb.FINDING_STATE_WITHDRAWN, False
    finding.ClearField("standing")
    finding.ClearField("undone_to")
    if pool is None or (placed := on_line(stored, plan.line)) is None:
        return finding
    finding.branch = plan.branch
    if is_stop(stored):
        finding.state = pb.FINDING_STATE_RECOVERED
    elif stored.state == pb.FINDING_STATE_RECOVERED or _has_come_back(placed, findings, pool):
        finding.state = pb.FINDING_STATE_TRANSIENT
        if not stored.HasField("fix") and (fix := _fix_of(placed, findings, pool, plan.line)):
            finding.fix.CopyFrom(fix)
    elif stored.state == pb.FINDING_STATE_OPEN or stored.holds_alert:
        finding.holds_alert = _may_return(placed, findings, pool)
    return finding


def _may_return(lost: pb.Finding, findings: Sequence[pb.Finding], pool: PoolSeries) -> bool:
    """Whether a finding may only have slipped under the edge of significance, where young ones come and go."""
    since = int((pool.measured_positions() > lost.latest.position).sum())
    absolute, relative = np.nan_to_num(pool.floors)
    return (
        0 < since <= _YOUNG_COMMITS
        and pool.blessed < lost.earliest.position
        and clears_floors(lost.before, lost.after, absolute, relative)
        and not any(is_same_change(lost, each) for each in findings)
    )


def _has_come_back(finding: pb.Finding, findings: Sequence[pb.Finding], pool: PoolSeries) -> bool:
    """Whether the old level has returned on any machine. The others may never run again."""
    if undoing(finding, findings, pool):
        return True
    # The level can also sink back by moves that are no findings. Then the newest results must agree.
    return any(
        _is_back(move, machine.trend.level, finding.noise)
        and _is_back(move, float(np.median(machine.points()[1][-_NEWEST_POINTS:])), math.inf)
        for machine, move in moves_by_machine(finding, pool)
    )


def undoing(finding: pb.Finding, findings: Sequence[pb.Finding], pool: PoolSeries) -> pb.Finding | None:
    """Returns the first later finding that ends at the old level."""
    later = [each for each in findings if each.likeliest.position > finding.latest.position]
    back = (
        each
        for machine, move in moves_by_machine(finding, pool)
        for each, level in levels_after(machine, later, pool)
        if _is_back(move, level, finding.noise)
    )
    return min(back, key=lambda each: each.likeliest.position, default=None)


def _fix_of(
    finding: pb.Finding, findings: Sequence[pb.Finding], pool: PoolSeries, line: Line
) -> pb.CommitRange | None:
    """Returns what undid the finding: a later one, or else the commits at which its results went back."""
    if later := undoing(finding, findings, pool):
        return range_of(later)
    for machine, move in moves_by_machine(finding, pool):
        positions, values = machine.points()
        start = int(positions.searchsorted(finding.likeliest.position))
        # The split that leaves the most results at the new level before it, and the fewest after it.
        lead = np.cumsum([-1 if _is_back(move, each, math.inf) else 1 for each in values[start:].tolist()])
        if len(lead) and lead.max() > 0 and (back := start + int(lead.argmax()) + 1) < len(positions):
            first, last = line.place(int(positions[back - 1]) + 1), line.place(int(positions[back]))
            return pb.CommitRange(earliest=first, likeliest=last, latest=last)
    return None


def levels_after(
    machine: MachineSeries, findings: Sequence[pb.Finding], pool: PoolSeries
) -> list[tuple[pb.Finding, float]]:
    """Returns each change with the machine's level after it, or where it would stand if another has replaced it."""
    levels = [(each, move.after) for each, move in moves_of(machine, findings)]
    since = [each for each in findings if each.likeliest.position > machine.last]
    for other in pool.machines:
        if since and other.count and other.points()[0][0] > machine.last:
            moves = moves_of(other, since)
            levels += [
                (each, carried(machine.trend.level, moves[0][1].before, move.after)) for each, move in moves
            ]
    return sorted(levels, key=lambda entry: entry[0].likeliest.position)


def moves_of(machine: MachineSeries, findings: Sequence[pb.Finding]) -> list[tuple[pb.Finding, pb.Move]]:
    """Returns the changes that the machine saw, each with its own levels."""
    changes = (each for each in findings if not is_stop(each))
    return [(each, move) for each in changes for move in each.moves if move.series_id in machine.series_ids]


def _only_repairs(improvement: pb.Finding, findings: Sequence[pb.Finding], pool: PoolSeries) -> bool:
    """Whether this is an improvement that ends where a regression before it began, on its machine or a successor."""
    if improvement.status != STATUS_IMPROVED:
        return False
    for each in findings:
        is_earlier = each.likeliest.position < improvement.likeliest.position
        if not (is_earlier and each.status == STATUS_REGRESSED and each.state == pb.FINDING_STATE_RECOVERED):
            continue
        for machine, move in moves_by_machine(each, pool):
            for (_, before), (change, after) in pairwise(levels_after(machine, findings, pool)):
                if (
                    change is improvement
                    and not _is_back(move, before, each.noise)
                    and _remainder(move, after) >= -_tolerance(move, each.noise)
                ):
                    return True
    return False


def _is_back(move: pb.Move, level: float, noise: float) -> bool:
    return _remainder(move, level) <= _tolerance(move, noise)


def _remainder(move: pb.Move, level: float) -> float:
    """Returns how much of the move is left at this level; negative beyond the old one."""
    return (level - move.before) * math.copysign(1, move.after - move.before)


def _tolerance(move: pb.Move, noise: float) -> float:
    """Returns how near the old level counts as back at it."""
    return min(abs(move.after - move.before) / 2, max(USUAL_FLOOR * abs(move.before), _NOISE_WIDTHS * noise))


def _blesses_old_level(
    place: int, signature: Signature, finding: pb.Finding, pool: PoolSeries, line: Line
) -> bool:
    """Returns whether the blessing was for the old level, and is only inside the step's unsure range."""
    stored = (each.store_time.ToMicroseconds() for each in line.submissions[finding.likeliest.position])
    if signature.time.ToMicroseconds() >= min(stored, default=0):
        return False
    measured = pool.measured_positions()
    return bool(((measured >= place) & (measured < finding.likeliest.position)).any())


def _explains_another(position: int, finding: pb.Finding, pool: PoolSeries) -> bool:
    """Returns whether the commit caused a neighbouring step, which has then used up its acknowledgement."""
    return any(
        each.earliest <= position <= each.latest
        and (each.latest < finding.earliest.position or each.earliest > finding.latest.position)
        for machine, _ in moves_by_machine(finding, pool)
        for each in machine_changes(machine)
    )
