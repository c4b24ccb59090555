"""Reads two commits and their neighbours into matrices whose columns match."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from benchgate.history.run_results import final_results
from benchgate.history.watch import WatchPlan
from benchgate.model.arrays import Floats
from benchgate.model.identity import comparable, group_into_runs
from benchgate.model.results import Results
from benchgate.stats import columns
from benchgate.stats.neighbours import Neighbourhood
from benchgate.store import Store
from benchgate.v1.records_pb2 import Environment
from benchgate_gate.query.refs import Side
from benchgate_gate.query.scan_index import environments_on


class _Key(NamedTuple):
    """A series under its present name. An import and the runs that continue it have one environment."""

    name: str
    metric: str
    unit: str
    lower_is_better: bool
    environment_id: int


class ComparedValues:
    """Both sides' values as matrices, with a column for each series of the new commit that is not ignored."""

    def __init__(self, store: Store, plan: WatchPlan, sides: Sequence[Side], machine_key: str) -> None:
        self.plan, self.sides, self.machine_key = plan, sides, machine_key
        submissions = [each for side in sides for commit in side.around for each in commit.submissions]
        stored = store.results.read(plan.repository, (each.id for each in submissions), samples=False)
        distinct = {each.series.tobytes(): each.series for each in stored.values()}
        self._ids = np.unique(np.concatenate(list(distinct.values())))
        catalog = store.series.catalog(plan.repository, self._ids.tolist())
        runs = [
            [
                [final_results(run, stored, catalog) for run in group_into_runs(each.submissions)]
                for each in side.around
            ]
            for side in sides
        ]
        self.environments = {each.id: each for submission in submissions for each in submission.environments}
        wanted = (
            environments_on(machine_key, list(self.environments.values()))
            if machine_key
            else self.environments
        )
        leads = _leads(list(self.environments.values()))
        keys = {
            key: _Key(*series.as_set_by(plan.settings), leads[series.environment_id])
            for key in self._ids.tolist()
            if (series := catalog[key]).environment_id in wanted
        }
        if plan.settings.ignore:
            keys = {
                key: each for key, each in keys.items() if not plan.settings.ignores(each.name, each.metric)
            }
        own = [each[side.row] for each, side in zip(runs, sides, strict=True)]
        # By side: the id of each series that the commit itself has a result for, usable or not.
        self.present = [
            {
                keys[key]: key
                for results in each
                for key in results.series.tolist()
                if key in keys and key not in results.skipped
            }
            for each in own
        ]
        self.errors = {key: text for results in own[1] for key, text in results.errors.items()}
        self.keys = list(self.present[1])
        places: dict[_Key | None, int] = {key: column for column, key in enumerate(self.keys)}
        self._columns = np.array([places.get(keys.get(key), -1) for key in self._ids.tolist()], np.int64)
        self.old, self.new = (
            Neighbourhood(np.array(list(map(self._medians, each))), side.row)
            for each, side in zip(runs, sides, strict=True)
        )

    def nearest_to_old(self) -> str:
        """Returns the old commit's nearest neighbour that shares a series with the new commit, if any does."""
        side, rows = self.sides[0], np.flatnonzero(columns.count(self.old.values.T)).tolist()
        others = [row for row in rows if side.commits[row] != self.sides[1].commit]
        return side.commits[min(others, key=lambda row: abs(row - side.row))] if others else ""

    def _medians(self, runs: Sequence[Results]) -> Floats:
        values = np.full((len(runs), len(self.keys) + 1), np.nan)  # the last column takes what is not wanted
        for row, results in zip(values, runs, strict=True):
            is_all = np.array_equal(results.series, self._ids)
            row[self._columns if is_all else self._columns[self._ids.searchsorted(results.series)]] = (
                results.values
            )
        return (values[0] if len(runs) == 1 else columns.median(values))[:-1]


def _leads(environments: Sequence[Environment]) -> dict[int, int]:
    """Maps each environment to the one that continues it, if just one does, and else to itself."""
    later = {
        each.id: [
            other.id for other in environments if comparable(each, other) and not comparable(other, each)
        ]
        for each in environments
    }
    return {key: others[0] if len(others) == 1 else key for key, others in later.items()}
