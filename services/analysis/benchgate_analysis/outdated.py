"""A baseline older than a change that the target branch is known to have made cannot blame a pull request."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from benchgate.history.levels import carried, would_block
from benchgate.history.merged import MergedChange
from benchgate.identity import comparable, same_context
from benchgate.report.model import is_worse
from benchgate.stats.evidence import Floats, Ints
from benchgate.v1 import verdict_pb2 as pb
from benchgate.v1.records_pb2 import Environment
from benchgate_analysis.columns import columns_of
from benchgate_analysis.runs import Measure, MeasuredRun, RunReader

_LEVEL_RUNS = 3


@dataclass(frozen=True, slots=True)
class _Seen:
    """One series on one kind of machine, oldest first."""

    values: Floats
    distances: Ints

    def at(self, distance: int) -> float:
        return float(np.median(self.values[self.distances == distance]))

    def middle_at(self, distance: int) -> list[float]:
        """The one or two values that the median is made of."""
        ordered = sorted(self.values[self.distances == distance].tolist())
        return ordered[(len(ordered) - 1) // 2 : len(ordered) // 2 + 1]


def excuse_outdated(
    reader: RunReader,
    environment: Environment,
    window: Sequence[MeasuredRun],
    merged: Sequence[MergedChange],
    rows: Sequence[pb.Row],
) -> None:
    """Asks the branch's runs on other machines, its first runs after the base, and what was merged into it."""
    blamed = [
        row
        for row in rows
        if row.baseline_lag and row.HasField("baseline") and row.rule != "static" and is_worse(row)
    ]
    if not blamed:
        return
    measures = [Measure(row.name, row.metric, row.unit, row.lower_is_better) for row in blamed]
    merged_runs = reader.read([each.runs for each in reversed(merged)], samples=False)
    witnesses = [each for each in reader.environments.values() if same_context(each, environment)]
    on_branch = {each.id: _columns(reader, measures, each, window) for each in witnesses}
    proposed = {each.id: _columns(reader, measures, each, merged_runs) for each in witnesses}
    for column, row in enumerate(blamed):
        own = on_branch[environment.id][column]
        pairs = [(on_branch[each.id][column], proposed[each.id][column]) for each in witnesses]
        levels = [level for seen, _ in pairs for level in _measured_levels(row, own, seen)]
        if any(_explains(row, level) for level in (*levels, _merged_level(row, own, merged, pairs))):
            row.status, row.reason = pb.STATUS_INSUFFICIENT, pb.REASON_BASELINE_OUTDATED


def _columns(
    reader: RunReader, measures: Sequence[Measure], machine: Environment, runs: Sequence[MeasuredRun]
) -> list[_Seen]:
    timeline = columns_of(reader, measures, partial(comparable, later=machine)).timeline(runs)
    return [_Seen(each[~np.isnan(each)], timeline.distances[~np.isnan(each)]) for each in timeline.values.T]


def _measured_levels(row: pb.Row, own: _Seen, witness: _Seen) -> Iterator[float]:
    """Where the baseline would stand after the move that the witness saw on the branch."""
    older = witness.distances >= row.baseline_lag
    if older.all() or not older.any():
        return
    before = float(np.median(witness.values[older][-_LEVEL_RUNS:]))
    # The witness may be older than the baseline; what changed between the two is in the baseline.
    then = own.values[own.distances >= witness.distances[older][-1]][-_LEVEL_RUNS:]
    start = float(np.median(then)) if len(then) else row.baseline
    at_base = witness.values[witness.distances == 0]
    for value in (at_base if len(at_base) else witness.values[~older][-2:]).tolist():
        yield carried(start, before, value)


def _merged_level(
    row: pb.Row, own: _Seen, merged: Sequence[MergedChange], machines: Sequence[tuple[_Seen, _Seen]]
) -> float:
    """Where the baseline would stand after the moves that the merged changes showed in their own runs."""
    levels: dict[int, float] = defaultdict(lambda: row.baseline)  # by distance
    # Moves within the noise would add up to anything.
    least = abs(row.limit - row.baseline if row.HasField("limit") else (row.value - row.baseline) / 2)
    for change in merged:
        distance, base = change.runs.distance, change.base_distance
        for branch, proposed in machines if distance < row.baseline_lag else ():
            older = branch.distances[branch.distances >= base]
            if not len(older) or distance not in proposed.distances:
                continue
            starts = [carried(branch.at(older[-1]), levels[older[-1]], levels[base])]
            if older[-1] > base:  # nobody measured its base, which may hold what the branch showed next
                starts += map(
                    branch.at, branch.distances[(branch.distances < base) & (branch.distances > distance)][:1]
                )
            start = max(starts) if row.lower_is_better else min(starts)
            # A stacked change holds what landed before it, and one run of two may have been disturbed.
            before, after = min(
                product(
                    (start, _at_landing(row, own, branch, levels, distance)), proposed.middle_at(distance)
                ),
                key=lambda move: abs(move[1] - move[0]),
            )
            if abs(carried(row.baseline, before, after) - row.baseline) > least:
                levels |= dict.fromkeys(range(distance + 1), carried(levels[distance], before, after))
            break
    return levels[0]


def _at_landing(row: pb.Row, own: _Seen, branch: _Seen, levels: dict[int, float], distance: int) -> float:
    """Where the branch stood on that machine when the change landed."""
    seen = branch.distances[branch.distances > distance][-1]
    then = own.distances[own.distances >= seen]
    is_past = len(then) and then[-1] > row.baseline_lag
    return carried(branch.at(seen), own.at(then[-1]) if is_past else levels[seen], levels[distance])


def _explains(row: pb.Row, level: float) -> bool:
    """The branch made at least half of the move, and the rest would not block."""
    move = row.value - row.baseline
    return (level - row.baseline) * move >= move**2 / 2 and not would_block(row, level)
