"""Reads two commits and their neighbours into matrices whose columns match."""

from collections.abc import Sequence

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

# A series under its present name: that, its metric and unit, whether lower is better, and its environment's id.
# An import and the runs that continue it have one environment. A named tuple is too slow to make.
Key = tuple[str, str, str, bool, int]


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
        leads, settings = _leads(list(self.environments.values())), plan.settings
        numbers: dict[Key, int] = {}
        self._numbers = np.array(
            [
                numbers.setdefault((*each.as_set_by(settings), leads[each.environment_id]), len(numbers))
                if each.environment_id in wanted
                else -1
                for each in map(catalog.__getitem__, self._ids.tolist())
            ],
            np.int64,
        )
        keys = list(numbers)
        if settings.ignore:
            ignored = [number for key, number in numbers.items() if settings.ignores(*key[:2])]
            self._numbers[np.isin(self._numbers, ignored)] = -1
        own = [each[side.row] for each, side in zip(runs, sides, strict=True)]
        at_old, at_new = map(self._present, own)
        self.errors = {key: text for results in own[1] for key, text in results.errors.items()}
        self.old_keys, self.keys = ([keys[number] for number in each] for each in (at_old, at_new))
        self.series_ids = list(at_new.values())
        self.is_at_old = np.isin(list(at_new), list(at_old))
        places = np.full(len(keys) + 1, -1)
        places[list(at_new)] = np.arange(len(at_new))
        self._columns = places[self._numbers]
        self.old, self.new = (
            Neighbourhood(np.array(list(map(self._medians, each))), side.row)
            for each, side in zip(runs, sides, strict=True)
        )

    def nearest_to_old(self) -> str:
        """Returns the old commit's nearest neighbour that shares a series with the new commit, if any does."""
        side, rows = self.sides[0], np.flatnonzero(columns.count(self.old.values.T)).tolist()
        others = [row for row in rows if side.commits[row] != self.sides[1].commit]
        return side.commits[min(others, key=lambda row: abs(row - side.row))] if others else ""

    def _present(self, runs: Sequence[Results]) -> dict[int, int]:
        """Returns by its key's number the id of each series that the runs have a result for, usable or not."""
        present: dict[int, int] = {}
        for results in runs:
            ids = results.series[~np.isin(results.series, np.array(list(results.skipped), np.uint64))]
            present.update(
                zip(self._numbers[self._ids.searchsorted(ids)].tolist(), ids.tolist(), strict=True)
            )
        present.pop(-1, None)
        return present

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
