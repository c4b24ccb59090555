"""Reads a track's points along a branch: one query, and no Python object per stored value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchgate.history.run_results import final_results
from benchgate.history.watch import WatchPlan
from benchgate.model.arrays import Floats, Ints, Repeats
from benchgate.model.identity import group_into_runs
from benchgate.store import Store
from benchgate.store.results import StoredPoints, read_points
from benchgate.v1.history_pb2 import PlacedTag, Points
from benchgate.v1.records_pb2 import Submission, Tag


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


class TrackColumns(NamedTuple):
    """A track at each commit that measured it."""

    positions: Ints
    values: Floats
    first_runs: Ints
    run_counts: Ints


@dataclass(frozen=True)
class LineIndex:
    """A branch's commits, indexed to turn stored values into points."""

    plan: WatchPlan
    _tags: Mapping[str, Tag]

    @cached_property
    def tags(self) -> list[PlacedTag]:
        """The tags of the branch's commits, oldest first."""
        positions = self.plan.line.positions
        placed = sorted(
            (positions[tag.commit], name) for name, tag in self._tags.items() if tag.commit in positions
        )
        return [PlacedTag(name=name, position=position) for position, name in placed]

    def commits_at(self, positions: Sequence[int]) -> Points:
        """Returns points that as yet only describe their commits."""
        line = self.plan.line
        return Points(
            positions=positions,
            commits=[line.commits[position] for position in positions],
            subjects=[line.subjects[position] for position in positions],
            unix_times=[line.line_commits[position].unix_time for position in positions],
        )

    def read(self, store: Store, tracks: Sequence[Sequence[int]]) -> list[Points]:
        """Returns the points of each track, which is given as its series' ids."""
        read = []
        for positions, values, runs, counts in self.read_columns(store, tracks):
            read.append(points := self.commits_at(positions.tolist()))
            points.values.extend(values.tolist())
            points.run_ids.extend([self._counted.run_ids[run] for run in runs.tolist()])
            points.run_counts.extend(counts.tolist())
        return read

    def read_columns(self, store: Store, tracks: Sequence[Sequence[int]]) -> list[TrackColumns]:
        stored = read_points(store.database, self.plan.repository, [key for track in tracks for key in track])
        return [self._columns(store, stored, track) for track in tracks]

    def _columns(self, store: Store, stored: StoredPoints, track: Sequence[int]) -> TrackColumns:
        counted = self._counted
        rows = np.flatnonzero(np.isin(stored.series, np.array(track, np.uint64)))
        if not len(counted.ids):
            return TrackColumns(rows[:0], np.empty(0), rows[:0], rows[:0])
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
        medians = Repeats(values, np.append(starts, len(values))).medians()
        return TrackColumns(positions, medians, runs[starts], counts)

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
