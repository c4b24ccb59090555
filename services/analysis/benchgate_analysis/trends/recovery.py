"""Follows a series' levels after a finding: whether the old one came back, and what brought it back."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from benchgate.history.levels import carried
from benchgate.history.line import Line
from benchgate.model.reports import is_stop, range_of
from benchgate.stats.trend.model import USUAL_FLOOR
from benchgate.v1 import trend_pb2 as pb
from benchgate.v1.verdict_pb2 import STATUS_IMPROVED, STATUS_REGRESSED
from benchgate_analysis.trends.series import MachineSeries, PoolSeries, moves_by_machine

_NOISE_WIDTHS = 2
_NEWEST_POINTS = 3


def has_come_back(finding: pb.Finding, findings: Sequence[pb.Finding], pool: PoolSeries) -> bool:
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


def fix_of(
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


def only_repairs(improvement: pb.Finding, findings: Sequence[pb.Finding], pool: PoolSeries) -> bool:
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
