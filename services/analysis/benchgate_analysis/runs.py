"""Reads stored runs, and remembers what they measure."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from benchgate.history.baseline import MeasuredCommit
from benchgate.history.run_results import final_results
from benchgate.model.results import (
    Results,
    Series,
    group_into_runs,
)
from benchgate.model.settings import Settings
from benchgate.store import Store
from benchgate.v1.records_pb2 import Environment, Submission


class Measure(NamedTuple):
    """What a series measures, wherever it was measured, under the benchmark's present name."""

    name: str
    metric: str
    unit: str
    lower_is_better: bool


@dataclass(frozen=True, slots=True)
class MeasuredRun:
    commit: str
    distance: int
    submissions: list[Submission]
    results: Results


class RunReader:
    """Reads one repository's runs, and remembers the series and environments that they hold."""

    def __init__(self, store: Store, repository: str, settings: Settings) -> None:
        self._store = store
        self._repository = repository
        self._settings = settings
        self.series: dict[int, Series] = {}
        self.measures: dict[int, Measure] = {}
        self.environments: dict[int, Environment] = {}

    def read(self, commits: Sequence[MeasuredCommit], *, samples: bool) -> list[MeasuredRun]:
        """The runs of commits that are given newest first, oldest first."""
        submissions = [submission for measured in commits for submission in measured.submissions]
        stored = self._store.results.read(
            self._repository, (each.id for each in submissions), samples=samples
        )
        self.environments |= {each.id: each for submission in submissions for each in submission.environments}
        self._learn_from(stored.values())
        runs = []
        for measured in reversed(commits):
            for run in group_into_runs(measured.submissions):
                results = final_results(run, stored, self.series)
                runs.append(MeasuredRun(measured.commit, measured.distance, run, results))
        return runs

    def results_of(self, submission: Submission) -> Results:
        return self._store.results.read(self._repository, [submission.id], samples=False)[submission.id]

    def series_of(self, submission: Submission) -> list[int]:
        return list(self.results_of(submission).series.tolist())

    def _learn_from(self, stored: Iterable[Results]) -> None:
        # Most runs hold the same series as the one before.
        distinct = {results.series.tobytes(): results.series for results in stored}
        self.learn(np.unique(np.concatenate([np.empty(0, np.uint64), *distinct.values()])).tolist())

    def learn(self, ids: Iterable[int]) -> None:
        new = [key for key in ids if key not in self.series]
        catalog = self._store.series.catalog(self._repository, new)
        for key in new:
            self.series[key] = series = catalog[key]
            self.measures[key] = Measure(self._settings.current_name(series.name), *series[1:4])


def unix_time(submission: Submission) -> float:
    return submission.run.measure_time.seconds or submission.store_time.seconds
