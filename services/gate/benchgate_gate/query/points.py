"""Reads a track's points along a branch: one query, and no Python object per stored value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchgate.history.columns import changes, first_alike, stable_order
from benchgate.history.run_results import final_results
from benchgate.history.watch import WatchPlan
from benchgate.model.arrays import Floats, Ints, Repeats
from benchgate.store import Store
from benchgate.store.results import StoredPoints, read_points
from benchgate.v1.history_pb2 import PlacedTag, Points
from benchgate.v1.records_pb2 import Tag


@dataclass(frozen=True, slots=True)
class _Counted:
    """The branch's submissions, ranked oldest commit first, and within a run in the order in which they count."""

    ids: NDArray[np.uint64]  # ascending
    ranks: NDArray[np.int32]  # of those
    runs: NDArray[np.int32]  # by rank
    firsts: NDArray[np.int32]  # by run: its first upload in the line's history


class TrackColumns(NamedTuple):
    """A track at each commit that measured it."""

    positions: Ints
    values: Floats
    first_runs: Ints
    run_counts: Ints

    def since(self, position: int) -> "TrackColumns":
        kept = slice(self.positions.searchsorted(position), None)
        return TrackColumns(
            self.positions[kept], self.values[kept], self.first_runs[kept], self.run_counts[kept]
        )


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
        line, places = self.plan.line, np.array(positions, np.int64)
        return Points(
            positions=positions,
            commits=line.chain.commits_at(places),
            subjects=line.subjects_at(places),
            unix_times=line.unix_times_at(places).tolist(),
        )

    def points(self, track: TrackColumns) -> Points:
        points = self.commits_at(track.positions.tolist())
        points.values.extend(track.values.tolist())
        points.run_ids.extend(self.plan.line.run_ids(self._counted.firsts[track.first_runs].astype(np.int64)))
        points.run_counts.extend(track.run_counts.tolist())
        return points

    def read_columns(self, store: Store, tracks: Sequence[Sequence[int]]) -> list[TrackColumns]:
        """Returns the columns of each track, which is given as its series' ids."""
        stored = read_points(store.database, self.plan.repository, [key for track in tracks for key in track])
        return [self._columns(store, stored, track) for track in tracks]

    def _columns(self, store: Store, stored: StoredPoints, track: Sequence[int]) -> TrackColumns:
        counted = self._counted
        rows = np.flatnonzero(np.isin(stored.series, np.array(track, np.uint64)))
        if not len(counted.ids):
            return TrackColumns(rows[:0], np.empty(0), rows[:0], rows[:0])
        found = np.minimum(counted.ids.searchsorted(stored.submissions[rows]), len(counted.ids) - 1)
        on_line = counted.ids[found] == stored.submissions[rows]
        row_of = np.full(len(counted.ids), -1)  # by rank. Of two rows of one upload, the first counts.
        row_of[counted.ranks[found[on_line]][::-1]] = rows[on_line][::-1]
        del rows, found
        ranks = np.flatnonzero(row_of >= 0)
        ranks = ranks[changes(counted.runs[ranks])]
        runs, values = counted.runs[ranks].astype(np.int64), stored.values[row_of[ranks]]
        del row_of, ranks
        self._merge_sketches(store, track, runs, values)
        runs, values = runs[~np.isnan(values)], values[~np.isnan(values)]

        positions = self.plan.line.history.places[counted.firsts[runs]]
        starts = np.flatnonzero(changes(positions))
        at_commits = Repeats(values, np.append(starts, len(values)))
        return TrackColumns(
            positions[starts].astype(np.int64), at_commits.medians(), runs[starts], at_commits.counts
        )

    def _merge_sketches(self, store: Store, track: Sequence[int], runs: Ints, values: Floats) -> None:
        """Sets each percentile that several shards measured from their merged sketches."""
        repository, history = self.plan.repository, self.plan.line.history
        firsts = history[self._counted.firsts[runs]]
        sharded = np.flatnonzero(firsts["is_sharded"]).tolist()
        if not (sharded and any(store.series.catalog(repository, track)[key].quantile for key in track)):
            return
        wanted, run_keys = {}, firsts["run"]
        for index in sharded:
            uploads = history.at(firsts.places[index])
            wanted[index] = list(uploads[uploads["run"] == run_keys[index]].submissions)
        stored = store.results.read(
            repository, (each.id for run in wanted.values() for each in run), samples=False
        )
        catalog = store.series.catalog(repository, {key for each in stored.values() for key in each.sketches})
        for index, run in wanted.items():
            results = final_results(run, stored, catalog)
            values[index] = results.values[np.isin(results.series, np.array(track, np.uint64))][0]

    @cached_property
    def _counted(self) -> _Counted:
        history = self.plan.line.history
        first, own = first_alike(history["run"]), np.arange(len(history))
        # As `in_order_of_precedence` has it: the newest overwrite first, else the first upload.
        order = np.lexsort((np.where(history["overwrites"], ~own, own), first))
        ids, starts = history["id"][order], changes(first[order])
        by_id = stable_order(ids)
        numbers = (by_id, starts.cumsum() - 1, first[order][starts])
        return _Counted(ids[by_id], *(each.astype(np.int32) for each in numbers))
