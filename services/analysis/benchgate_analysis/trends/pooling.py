"""Joins what the machines of a pool each saw of a change, and narrows its range of commits."""

import math
from dataclasses import dataclass

import numpy as np

from benchgate.history.levels import carried
from benchgate.stats.trend import Drift, Step
from benchgate_analysis.trends.series import MachineSeries, PoolSeries

# A step of this many noise widths is where it seems to be. The error of a smaller one grows with the square.
_CRISP_WIDTHS = 12
_SLACK_AT_ONE_WIDTH = 16
_LEAST_SLACK, _MOST_SLACK = 2, 10
# One result tells two levels apart when they are this many noise widths apart.
_DISTINCT_WIDTHS = 6
_LEVEL_POINTS = 5


@dataclass(frozen=True, slots=True)
class MachineChange:
    """A change that one machine saw, in positions of the line."""

    machine: MachineSeries
    change: Step | Drift
    earliest: int
    likeliest: int
    latest: int
    slack: int  # by how many commits later data may yet move it

    @property
    def in_turns(self) -> bool:
        return isinstance(self.change, Step) and self.change.in_turns


@dataclass(frozen=True, slots=True)
class PooledChange:
    """A change, with the range on which the machines that saw it agree."""

    parts: list[MachineChange]  # the clearest first
    earliest: int
    likeliest: int
    latest: int


def _placed(machine: MachineSeries, change: Step | Drift) -> MachineChange:
    """Returns a change with its rows turned into positions of the line."""
    rows = machine.rows
    spacing = (rows[-1] - rows[0] + 1) / machine.count
    if isinstance(change, Drift):
        first = int(rows[change.start]) + 1
        return MachineChange(
            machine, change, first, first, int(rows[change.end]), round(_MOST_SLACK * spacing)
        )
    widths = _widths(machine, change)
    is_crisp = change.in_turns or widths >= _CRISP_WIDTHS
    points = 0 if is_crisp else min(_LEAST_SLACK + _SLACK_AT_ONE_WIDTH / widths**2, _MOST_SLACK)
    earliest = int(rows[max(change.earliest - 1, 0)]) + 1
    return MachineChange(
        machine, change, earliest, int(rows[change.index]), int(rows[change.latest]), round(points * spacing)
    )


def machine_changes(machine: MachineSeries) -> list[MachineChange]:
    """Returns the machine's changes, blessed or not."""
    changes = (*machine.trend.blessed, *machine.trend.steps, *machine.trend.drifts)
    return [_placed(machine, change) for change in changes]


def pooled_changes(pool: PoolSeries) -> list[PooledChange]:
    """Returns the pool's changes, oldest first."""
    groups: list[list[MachineChange]] = []
    seen = [each for machine in pool.machines for each in machine_changes(machine)]
    # The most exact go first, so that a vague one cannot tie itself to the wrong change.
    for each in sorted(seen, key=lambda each: (each.latest - each.earliest, _clearest_first(each))):
        near = [group for group in groups if _may_join(each, group)]
        if near:
            min(near, key=lambda group: _misfit(each, group[0])).append(each)
        else:
            groups.append([each])
    pooled = (_pooled(sorted(group, key=_clearest_first), pool) for group in groups)
    return sorted(pooled, key=lambda change: change.likeliest)


def _clearest_first(seen: MachineChange) -> tuple[object, ...]:
    return not seen.in_turns, seen.change.p_value, -seen.machine.count, seen.machine.series_ids


def _may_join(seen: MachineChange, group: list[MachineChange]) -> bool:
    lead = group[0]
    gap = max(lead.earliest, seen.earliest) - min(lead.latest, seen.latest)
    return (
        gap <= max(lead.slack, seen.slack)
        and (lead.change.size > 0) == (seen.change.size > 0)
        and all(each.machine is not seen.machine for each in group)
    )


def _misfit(seen: MachineChange, lead: MachineChange) -> tuple[float, int]:
    """Ranks by overlap, then distance: a machine that runs rarely can span one step and touch the next."""
    shared = min(lead.latest, seen.latest) - max(lead.earliest, seen.earliest) + 1
    return -max(shared, 0) / (lead.latest - lead.earliest + 1), abs(lead.likeliest - seen.likeliest)


def _pooled(group: list[MachineChange], pool: PoolSeries) -> PooledChange:
    lead = group[0]
    if isinstance(lead.change, Drift) or lead.in_turns:
        return PooledChange(group, lead.earliest, lead.likeliest, lead.latest)
    steps = [each for each in group if isinstance(each.change, Step)]
    earliest, latest = max(each.earliest for each in steps), min(each.latest for each in steps)
    if earliest > latest:  # the machines disagree, so the cause is somewhere between their answers
        earliest, latest = (
            min(each.earliest for each in steps if each.latest == latest),
            min(each.latest for each in steps if each.earliest == earliest),
        )
    elif _widths(lead.machine, lead.change) >= _DISTINCT_WIDTHS:
        since = max(
            (each.latest for each in machine_changes(lead.machine) if each.latest < earliest), default=0
        )
        for machine in pool.machines:
            if all(each.machine is not machine for each in steps):
                earliest, latest = _narrowed_by(machine, lead.change, since, earliest, latest)
    inside = [each.likeliest for each in steps if earliest <= each.likeliest <= latest]
    return PooledChange(group, earliest, min(inside, default=latest), latest)


def _narrowed_by(
    machine: MachineSeries, step: Step, since: int, earliest: int, latest: int
) -> tuple[int, int]:
    """Returns the range, narrowed by the results of a machine that has too few to detect the step itself.

    The step's old level began at `since`, so results from before that say nothing about it.
    """
    positions, values = machine.points()
    positions, values = positions[positions >= since], values[positions >= since]
    start, end = np.searchsorted(positions, [earliest, latest]).tolist()
    if start == end:
        return earliest, latest
    old = float(np.median(values[: max(start, 1)][-_LEVEL_POINTS:]))
    new = carried(old, step.before, step.after)
    later = values[start : end + _LEVEL_POINTS]
    is_new = np.abs(later - new) < np.abs(later - old)
    first = start + int(is_new.argmax())
    if not first or not is_new[first - start :].all() or first > end:
        return earliest, latest  # it did not move, or not once and for all
    return max(earliest, int(positions[first - 1]) + 1), min(latest, int(positions[first]))


def _widths(machine: MachineSeries, step: Step) -> float:
    """Returns the step's size in noise widths, and at least one."""
    noise = machine.trend.noise
    return max(abs(step.after - step.before) / noise, 1.0) if noise else math.inf
