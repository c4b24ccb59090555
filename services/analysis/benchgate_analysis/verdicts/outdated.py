"""Asks the target branch's own runs whether a row that is worse than an old baseline is the change's doing."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from benchgate.history.decisions import blessed_places
from benchgate.history.levels import carried, tolerance_at
from benchgate.history.plan import Plan
from benchgate.model.arrays import Floats, Ints
from benchgate.model.identity import comparable, same_context
from benchgate.model.reports import is_worse
from benchgate.v1 import verdict_pb2 as pb
from benchgate.v1.records_pb2 import Environment
from benchgate_analysis.runs import Measure, MeasuredRun, RunReader, Timeline, columns_of

_LEVEL_RUNS = 3


def allow_for_lag(
    plan: Plan,
    reader: RunReader,
    environment: Environment,
    window: Sequence[MeasuredRun],
    rows: Sequence[pb.Row],
) -> None:
    """Marks the rows that the target branch seems to have moved, and those for which only the base could tell.

    A run of the base on another machine settles it either way. A later run settles it only if it shows no such move.
    """
    rows = [row for row in rows if row.baseline_lag and is_worse(row) and row.rule != "static"]
    measures = [Measure(row.name, row.metric, row.unit, row.lower_is_better) for row in rows]
    timelines = {
        key: columns_of(reader, measures, partial(comparable, later=each)).timeline(window)
        for key, each in reader.environments.items()
        if rows and same_context(each, environment) and not plan.is_on_history_branch
    }
    for column, row in enumerate(rows):
        blessed = blessed_places(plan.blessings, row.name, row.metric, environment.testbed)
        seen = [
            each
            for other in timelines.values()
            for each in _levels(row, column, timelines[environment.id], other)
        ]
        at_base = [level for distance, level in seen if distance == 0]
        has_moved = any(_explains(row, level) for level in at_base or [level for _, level in seen])
        if has_moved or any(place < row.baseline_lag for place in blessed):
            row.status, row.reason = pb.STATUS_INSUFFICIENT, pb.REASON_BASELINE_OUTDATED
        is_settled = at_base or (is_worse(row) and any(distance < 0 for distance, _ in seen))
        # Where the benchmark fails on the target branch, measuring the base would show nothing.
        can_measure = not plan.is_on_history_branch and row.lag_reason != pb.LAG_REASON_FAILED
        row.base_unmeasured = can_measure and not is_settled


def _explains(row: pb.Row, level: float) -> bool:
    """Returns whether a base at `level` has made at least half of the row's move, and the rest would not block."""
    move, rest = row.value - row.baseline, (row.value - level) * (1 if row.lower_is_better else -1)
    return (level - row.baseline) * move >= move**2 / 2 and rest <= tolerance_at(row, level)


def _levels(row: pb.Row, column: int, own: Timeline, other: Timeline) -> Iterator[tuple[int, float]]:
    """Yields the distance of another machine's newest runs, and where their move would put the row's baseline."""
    values, distances = _measured(other, column)
    older = distances >= row.baseline_lag
    if older.all() or not older.any():
        return
    before = float(np.median(values[older][-_LEVEL_RUNS:]))
    # Its older runs may be older than the baseline too. What changed between the two is in the baseline.
    own_values, own_distances = _measured(own, column)
    then = own_values[own_distances >= distances[older][-1]][-_LEVEL_RUNS:]
    start = float(np.median(then)) if len(then) else row.baseline
    for distance in np.unique(distances[~older])[:2].tolist():
        yield distance, carried(start, before, float(np.median(values[distances == distance])))


def _measured(timeline: Timeline, column: int) -> tuple[Floats, Ints]:
    is_measured = ~np.isnan(timeline.values[:, column])
    return timeline.values[is_measured, column], timeline.distances[is_measured]
