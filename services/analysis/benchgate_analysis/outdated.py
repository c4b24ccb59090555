"""A baseline older than a change that the target branch is known to have made cannot blame a pull request."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from benchgate.history.levels import carried, would_block
from benchgate.identity import comparable, same_context
from benchgate.stats.evidence import Floats, Ints
from benchgate.v1 import verdict_pb2 as pb
from benchgate.v1.records_pb2 import Environment
from benchgate_analysis.runs import Measure, MeasuredRun, RunReader

_LEVEL_RUNS = 3


def excuse_outdated(
    reader: RunReader, environment: Environment, window: Sequence[MeasuredRun], rows: Sequence[pb.Row]
) -> None:
    """Looks at the branch's runs on other machines, and at its first runs after the base."""
    blamed = [
        row
        for row in rows
        if row.baseline_lag and row.HasField("baseline") and row.rule != "static"
        if row.status == pb.STATUS_REGRESSED or row.reason == pb.REASON_NEEDS_CONFIRMATION
    ]
    if not blamed:
        return
    measures = [Measure(row.name, row.metric, row.unit, row.lower_is_better) for row in blamed]
    own = reader.columns(measures, partial(comparable, later=environment)).timeline(window)
    for witness in reader.environments.values():
        if not same_context(witness, environment):
            continue
        seen = reader.columns(measures, partial(comparable, later=witness)).timeline(window)
        for column, row in enumerate(blamed):
            values, distances = _known(seen.values[:, column], seen.distances)
            older = distances >= row.baseline_lag
            if older.all() or not older.any():
                continue
            before = float(np.median(values[older][-_LEVEL_RUNS:]))
            # The witness may be older than the baseline; what changed between the two is in the baseline.
            own_values, own_distances = _known(own.values[:, column], own.distances)
            then = own_values[own_distances >= distances[older][-1]][-_LEVEL_RUNS:]
            start = float(np.median(then)) if len(then) else row.baseline
            after = values[distances == 0] if 0 in distances else values[~older][-2:]
            if any(_explains(row, carried(start, before, value)) for value in after.tolist()):
                row.status, row.reason = pb.STATUS_INSUFFICIENT, pb.REASON_BASELINE_OUTDATED


def _known(values: Floats, distances: Ints) -> tuple[Floats, Ints]:
    return values[~np.isnan(values)], distances[~np.isnan(values)]


def _explains(row: pb.Row, level: float) -> bool:
    """The branch made at least half of the move, and the rest would not block."""
    move = row.value - row.baseline
    return (level - row.baseline) * move >= move**2 / 2 and not would_block(row, level)
