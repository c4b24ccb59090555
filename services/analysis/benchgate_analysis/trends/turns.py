"""Reads what commits of a line measured in turns with their parents."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from msgspec import structs

from benchgate.history.baseline import MeasuredCommit
from benchgate.history.line import Line
from benchgate.model.units import is_timed
from benchgate.report.doubt import floor_of
from benchgate.stats.call import Call
from benchgate.stats.sequential import Estimate, is_settled
from benchgate.stats.trend import PairedMove
from benchgate.v1.verdict_pb2 import Row
from benchgate_analysis.runs import RunReader
from benchgate_analysis.trends.series import MachineSeries, PoolSeries
from benchgate_analysis.verdicts.turns import Turns, attempts

MovesByPosition = dict[int, PairedMove]


def read_moves(
    reader: RunReader, line: Line, commits: Sequence[MeasuredCommit], pools: Sequence[PoolSeries]
) -> dict[MachineSeries, MovesByPosition]:
    """Returns the timings' settled moves at these commits, as yet without rows. A later attempt wins, as in a check."""
    taken = [
        replace(each, submissions=sides)
        for each in commits
        if (sides := line.turns_with_parent(len(line) - 1 - each.distance))
    ]
    if not taken:
        return {}
    owners = {
        key: (pool, machine)
        for pool in pools
        if is_timed(pool.measure.unit)
        for machine in pool.machines
        for key in machine.series_ids
    }
    moves: dict[MachineSeries, MovesByPosition] = defaultdict(dict)
    for turns in attempts(reader.read(taken, samples=True)):
        position, same_work = len(line) - 1 - turns.head.distance, turns.base.submissions[0].run.same_work
        for key, move in _settled(turns, owners):
            _, machine = owners[key]
            if reader.series[key].name in same_work:  # only the layout of its code differs
                moves[machine].pop(position, None)
            else:
                moves[machine][position] = move
    return moves


def at_rows(machine: MachineSeries, moves: MovesByPosition) -> list[PairedMove]:
    """Returns the moves at the commits where the series has a value, each with its row."""
    measured = set(machine.points()[0].tolist())
    return [
        structs.replace(moves[position], row=int(machine.rows.searchsorted(position)))
        for position in sorted(measured.intersection(moves))
    ]


def _settled(
    turns: Turns, owners: Mapping[int, tuple[PoolSeries, MachineSeries]]
) -> Iterator[tuple[int, PairedMove]]:
    rounds = turns.rounds()
    compared = sum(bool(head) for _, head in rounds.values())
    for key, (base, head) in rounds.items():
        if key not in owners or not (len(base) == len(head) > 1 and min(*base, *head) > 0):
            continue
        pool, _ = owners[key]
        _, metric, unit, lower_is_better = pool.measure
        estimate, policy = Estimate.of(base, head, lower_is_better), pool.policy
        row = Row(
            metric=metric,
            unit=unit,
            value=estimate.level,
            min_change=policy.min_change,
            min_change_percent=policy.min_change_percent,
        )
        if is_settled(call := estimate.call(floor_of(row), compared)):
            sign = 1 if lower_is_better else -1
            low, ratio, high = sorted(math.exp(sign * each) for each in (estimate.move, *estimate.interval))
            yield key, PairedMove(0, ratio, low, high, estimate.p_value, is_confirmed=call != Call.STABLE)
