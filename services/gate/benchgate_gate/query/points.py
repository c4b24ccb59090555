"""Reads a track's points along a branch: one query, and no Python object per stored value."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from benchgate.history.run_results import final_results
from benchgate.history.watch import WatchPlan
from benchgate.model.arrays import Floats, Ints, Repeats
from benchgate.model.identity import group_into_runs
from benchgate.store import Store
from benchgate.store.results import StoredPoints, read_points
from benchgate.v1.history_pb2 import Points
from benchgate.v1.records_pb2 import Submission


@dataclass(frozen=True, slots=True)
class _Counted:
    """The branch's submissions, oldest commit first, and within a run in the order in which they count."""

    ids: NDArray[np.uint64]
    by_id: Ints
    runs: Ints
    # By run.
    positions: Ints
    run_ids: list[str]
    sharded: dict[int, list[Submission]]


@dataclass(frozen=True)
class LineIndex:
    """A branch's commits, indexed to turn stored values into points."""

    plan: WatchPlan

    def read(self, store: Store, tracks: Sequence[Sequence[int]]) -> list[Points]:
        """Returns the points of each track, which is given as its series' ids."""
        stored = read_points(store.database, self.plan.repository, [key for track in tracks for key in track])
        return [self._points(store, stored, track) for track in tracks]

    def _points(self, store: Store, stored: StoredPoints, track: Sequence[int]) -> Points:
        counted, line = self._counted, self.plan.line
        rows = np.flatnonzero(np.isin(stored.series, np.array(track, np.uint64)))
        if not len(counted.ids):
            return Points()
        found = counted.ids.searchsorted(stored.submissions[rows], sorter=counted.by_id)
        ranks = counted.by_id[np.minimum(found, len(counted.ids) - 1)]
        on_line = counted.ids[ranks] == stored.submissions[rows]
        order = np.argsort(ranks[on_line])
        runs, first = np.unique(counted.runs[ranks[on_line][order]], return_index=True)
        values = stored.values[rows[on_line][order][first]]
        if counted.sharded:
            self._merge_sketches(store, track, runs, values)
        runs, values = runs[~np.isnan(values)], values[~np.isnan(values)]

        positions, starts, counts = np.unique(counted.positions[runs], return_index=True, return_counts=True)
        places = positions.tolist()
        return Points(
            positions=places,
            commits=[line.commits[position] for position in places],
            subjects=[line.subjects[position] for position in places],
            values=Repeats(values, np.append(starts, len(values))).medians().tolist(),
            run_ids=[counted.run_ids[run] for run in runs[starts].tolist()],
            run_counts=counts.tolist(),
        )

    def _merge_sketches(self, store: Store, track: Sequence[int], runs: Ints, values: Floats) -> None:
        """Sets each percentile that several shards measured from their merged sketches."""
        repository, sharded = self.plan.repository, self._counted.sharded
        if not any(store.series.catalog(repository, track)[key].quantile for key in track):
            return
        wanted = {index: sharded[run] for index, run in enumerate(runs.tolist()) if run in sharded}
        stored = store.results.read(
            repository, (each.id for run in wanted.values() for each in run), samples=False
        )
        catalog = store.series.catalog(repository, {key for each in stored.values() for key in each.sketches})
        for index, run in wanted.items():
            results = final_results(run, stored, catalog)
            values[index] = results.values[np.isin(results.series, np.array(track, np.uint64))][0]

    @cached_property
    def _counted(self) -> _Counted:
        line = self.plan.line
        runs = [(position, run) for position in range(len(line)) for run in line.runs(position)]
        ids = np.array([each.id for _, run in runs for each in run], np.uint64)
        in_store_order = (run for submissions in line.submissions for run in group_into_runs(submissions))
        return _Counted(
            ids=ids,
            by_id=np.argsort(ids),
            runs=np.repeat(np.arange(len(runs)), [len(run) for _, run in runs]),
            positions=np.array([position for position, _ in runs], np.int64),
            run_ids=[run[0].run.run_id for _, run in runs],
            sharded={index: run for index, run in enumerate(in_store_order) if run[0].run.shard.count > 1},
        )
