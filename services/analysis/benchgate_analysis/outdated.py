"""A baseline that is behind the base must neither blame a pull request for the target branch, nor hide it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from benchgate.history.levels import carried, explains, limit_at, would_block
from benchgate.history.merged import MergedChange
from benchgate.identity import comparable, same_context
from benchgate.report.model import is_worse
from benchgate.stats.evidence import Floats, Ints
from benchgate.v1 import verdict_pb2 as pb
from benchgate.v1.records_pb2 import Environment
from benchgate_analysis.columns import Timeline, columns_of
from benchgate_analysis.merged_levels import Machine, MergedLevels, merged_levels
from benchgate_analysis.runs import Measure, MeasuredRun, RunReader

_LEVEL_RUNS = 3

RowsOf = Callable[[MergedChange], Mapping[Measure, pb.Row]]  # the verdict on a merged change's own runs


def allow_for_lag(
    reader: RunReader,
    environment: Environment,
    window: Sequence[MeasuredRun],
    merged: Sequence[MergedChange],
    rows_of: RowsOf,
    rows: Sequence[pb.Row],
) -> None:
    """Asks the branch's runs on other machines, its first runs after the base, and what was merged into it."""
    rows = [
        row
        for row in rows
        if row.baseline_lag
        and row.HasField("baseline")
        and row.rule != "static"
        and (merged or is_worse(row))
    ]
    if not rows:
        return
    merged_runs = reader.read([each.runs for each in reversed(merged)], samples=False)
    witnesses = [each for each in reader.environments.values() if same_context(each, environment)]
    measures, machines = list(map(measure_of, rows)), []
    for each in sorted(witnesses, key=lambda each: each.id != environment.id):
        columns = columns_of(reader, measures, partial(comparable, later=each))
        machines.append(Machine(columns.timeline(window), columns.timeline(merged_runs)))
    claimed = merged_levels(rows, merged, machines)
    trusted = [each for each in merged if each.is_trusted]
    known = claimed if len(trusted) == len(merged) else merged_levels(rows, trusted, machines)

    for column, row in enumerate(rows):
        for levels, estimate in ((known, row.known_base), (claimed, row.claimed_base)):
            if _matters(row, levels, column, rows_of):
                estimate.CopyFrom(levels.estimate(column))
        if is_worse(row):
            own = machines[0].branch
            witnessed = (level for each in machines for level in _witnessed(row, column, own, each.branch))
            if any(explains(row, level) for level in (*witnessed, known.levels[column])):
                row.status, row.reason = pb.STATUS_INSUFFICIENT, pb.REASON_BASELINE_OUTDATED
        elif row.known_base.commits or row.claimed_base.commits:
            # It seems to undo a merged gain. That may be one lucky run, or have been given up since.
            row.status, row.reason = pb.STATUS_INSUFFICIENT, pb.REASON_BASELINE_OUTDATED


def measure_of(row: pb.Row) -> Measure:
    return Measure(row.name, row.metric, row.unit, row.lower_is_better)


def _matters(row: pb.Row, merged: MergedLevels, column: int, rows_of: RowsOf) -> bool:
    level = merged.levels[column]
    if not _is_gain(row, level):
        return is_worse(row) and bool(merged.movers(column))
    if not (row.HasField("limit") and would_block(row, level)):
        return False
    own_rows = (rows_of(each).get(measure_of(row)) for each in reversed(merged.movers(column)))
    return any(_confirms(each, row) for each in own_rows if each)


def _is_gain(row: pb.Row, level: float) -> bool:
    return level < row.baseline if row.lower_is_better else level > row.baseline


def _confirms(merged: pb.Row, row: pb.Row) -> bool:
    """A lucky run or a fast machine must not count against everybody who comes after it."""
    if merged.status in (pb.STATUS_IMPROVED, pb.STATUS_REGRESSED):
        return True
    # The repair of a fresh slowdown is no change from the level that the rule still goes by.
    is_comparable = merged.HasField("baseline") and merged.environment_id == row.environment_id
    return is_comparable and _is_gain(row, limit_at(row, merged.baseline))


def _witnessed(row: pb.Row, column: int, own: Timeline, witness: Timeline) -> Iterator[float]:
    """Where the baseline would stand after the move that the witness saw on the branch."""
    values, distances = _seen(witness, column)
    older = distances >= row.baseline_lag
    if older.all() or not older.any():
        return
    before = float(np.median(values[older][-_LEVEL_RUNS:]))
    # The witness may be older than the baseline; what changed between the two is in the baseline.
    own_values, own_distances = _seen(own, column)
    then = own_values[own_distances >= distances[older][-1]][-_LEVEL_RUNS:]
    start = float(np.median(then)) if len(then) else row.baseline
    at_base = values[distances == 0]
    for value in (at_base if len(at_base) else values[~older][-2:]).tolist():
        yield carried(start, before, value)


def _seen(timeline: Timeline, column: int) -> tuple[Floats, Ints]:
    is_measured = ~np.isnan(timeline.values[:, column])
    return timeline.values[is_measured, column], timeline.distances[is_measured]
