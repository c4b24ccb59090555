"""Says how a series stands today on each machine: what its findings come to, and what is left of each."""

import math
from collections.abc import Sequence

from benchgate.history.levels import carried
from benchgate.model.conditions import factor_of
from benchgate.model.reports import range_of, set_levels
from benchgate.stats.ranks import clears_floors
from benchgate.stats.trend.model import LOWEST_FLOOR
from benchgate.v1 import trend_pb2 as pb
from benchgate.v1.verdict_pb2 import STATUS_IMPROVED, STATUS_REGRESSED, Status
from benchgate_analysis.trends.recovery import levels_after, moves_of, undoing
from benchgate_analysis.trends.series import MachineSeries, PoolSeries

_UNDONE_SHARE = 0.1  # of a change. Less than that is the error of two estimates of one level.


def fill_standing(
    track: pb.Track, machine: MachineSeries, pool: PoolSeries, findings: Sequence[pb.Finding]
) -> None:
    """Fills in the track's standing and acceptance, and what the findings that it leads say of today."""
    if not (moves := moves_of(machine, findings)):
        return
    levels = [entry for entry in levels_after(machine, findings, pool) if not math.isnan(entry[1])]
    newest = moves[-1][0]
    if newest.status == STATUS_REGRESSED and newest.HasField("acceptance"):
        track.acceptance.CopyFrom(newest.acceptance)
    led = [each for each, move in moves if each.state == pb.FINDING_STATE_OPEN and move == each.moves[0]]
    for finding in led:
        _note_undoing(finding, levels)
    for status in (STATUS_REGRESSED, STATUS_IMPROVED):
        if standing := _standing(status, machine, pool, findings, levels):
            track.standing.CopyFrom(standing)
            for finding in led:
                if standing.change_count > 1 or standing.before != finding.before:
                    finding.standing.CopyFrom(standing)
            break


def _standing(
    status: Status.ValueType,
    machine: MachineSeries,
    pool: PoolSeries,
    findings: Sequence[pb.Finding],
    levels: Sequence[tuple[pb.Finding, float]],
) -> pb.Standing | None:
    """Returns the move from before the oldest open finding of this status to today, if that is still such a move.

    No level since then was better, or a regression would have recovered. None was blessed, or it would be closed.
    """
    moves, lower_is_better = moves_of(machine, findings), pool.measure.lower_is_better
    is_open = [each.state == pb.FINDING_STATE_OPEN and each.status == status for each, _ in moves]
    if not any(is_open):
        return None
    (oldest, first), *later = moves[is_open.index(True) :]
    before = first.before
    if status == STATUS_IMPROVED:
        # What it gained by undoing a regression that nobody accepted is no gain.
        unfixed = [move.before for each, move in moves[: is_open.index(True)] if _stood_at(each, oldest)]
        before = (min if lower_is_better else max)([before, *unfixed])
    accepted = [
        move
        for each, move in later
        if each.state == pb.FINDING_STATE_ACKNOWLEDGED and not undoing(each, findings, pool)
    ]
    for move in accepted:
        before = carried(before, move.before, move.after)
    newest, after = levels[-1]
    is_inferred = newest.in_turns or newest.against_suite or newest.likeliest.position > machine.last
    if not (is_inferred or math.isnan(machine.trend.today)):
        after = machine.trend.today
    is_worse = (after > before) == lower_is_better
    if is_worse != (status == STATUS_REGRESSED) or not clears_floors(before, after, 0.0, _floor(first)):
        return None
    standing = pb.Standing(
        status=status,
        since=range_of(oldest),
        change_count=sum(each.likeliest.position >= oldest.likeliest.position for each, _ in levels),
        estimated=is_inferred or bool(accepted),
    )
    set_levels(standing, lower_is_better, before, after)
    for each, move in later:
        is_like = (
            each.state == pb.FINDING_STATE_OPEN and each.status == status and not each.HasField("undone_to")
        )
        if is_like and factor_of(before, after) < factor_of(move.before, move.after) ** 2:
            standing.mostly.CopyFrom(range_of(each))
    return standing


def _stood_at(earlier: pb.Finding, finding: pb.Finding) -> bool:
    """Whether `earlier` is a regression that was neither accepted nor undone when the finding came."""
    is_unfixed = earlier.state == pb.FINDING_STATE_OPEN or (
        earlier.HasField("fix") and earlier.fix.latest.position >= finding.earliest.position
    )
    return earlier.status == STATUS_REGRESSED and is_unfixed


def _floor(move: pb.Move) -> float:
    """Returns the least that is worth stating. A policy may have asked for smaller moves than the detector's."""
    return min(LOWEST_FLOOR, abs(move.after / move.before - 1) / 2) if move.before else 0.0


def _note_undoing(finding: pb.Finding, levels: Sequence[tuple[pb.Finding, float]]) -> None:
    size = finding.after - finding.before
    later = [level for each, level in levels if each.likeliest.position > finding.latest.position]
    # A later regression has a finding of its own to answer for. What was gained again needs no such care.
    later = later if finding.status == STATUS_REGRESSED else later[-1:]
    nearest = min(later, key=lambda level: level * math.copysign(1, size), default=finding.after)
    if size and 0 < (nearest - finding.before) / size < 1 - _UNDONE_SHARE:
        finding.undone_to = nearest
