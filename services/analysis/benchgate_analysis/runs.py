"""Reads stored runs, and lays their values out as matrices with a column for each measure."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import filterfalse, groupby
from threading import Lock
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from benchgate.history.baseline import MeasuredCommit
from benchgate.history.run_results import final_results
from benchgate.model.arrays import Floats, Ints, Repeats
from benchgate.model.identity import group_into_runs
from benchgate.model.policy_settings import AnyPolicy
from benchgate.model.results import Results, Series, SeriesIds
from benchgate.model.settings import Settings
from benchgate.stats.columns import count
from benchgate.stats.defaults import absolute_floor, tick_floor
from benchgate.store import Store
from benchgate.v1.records_pb2 import Environment, Submission

NO_COLUMN = -1
_REPOSITORIES_IN_MEMORY = 16


class Measure(NamedTuple):
    """What a series measures, wherever it was measured, under the present name and the direction that is set."""

    name: str
    metric: str
    unit: str
    lower_is_better: bool

    def turned(self) -> "Measure":
        return self._replace(lower_is_better=not self.lower_is_better)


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
        """Returns the runs of these commits, oldest first. The commits are given newest first."""
        submissions = [submission for measured in commits for submission in measured.submissions]
        stored = self._store.results.read(
            self._repository, (each.id for each in submissions), samples=samples
        )
        self.environments |= {each.id: each for submission in submissions for each in submission.environments}
        self.learn(_distinct_series(stored.values()))
        runs = []
        for measured in reversed(commits):
            for run in group_into_runs(measured.submissions):
                results = final_results(run, stored, self.series)
                runs.append(MeasuredRun(measured.commit, measured.distance, run, results))
        return runs

    def apart(self) -> "RunReader":
        """Returns a reader of the same runs, for series that this one must not learn of."""
        return RunReader(self._store, self._repository, self._settings)

    def results_of(self, submission: Submission) -> Results:
        return self._store.results.read(self._repository, [submission.id], samples=False)[submission.id]

    def series_of(self, submission: Submission) -> list[int]:
        return list(self.results_of(submission).series.tolist())

    def learn(self, ids: Iterable[int]) -> None:
        new = list(filterfalse(self.series.__contains__, ids))
        catalog = self._store.series.catalog(self._repository, new)
        measures = _measures_so_far(self._repository, self._settings)
        for key in filterfalse(measures.__contains__, new):
            measures[key] = Measure(*catalog[key].as_set_by(self._settings))
        self.series.update(zip(new, map(catalog.__getitem__, new), strict=True))
        self.measures.update(zip(new, map(measures.__getitem__, new), strict=True))


@cached(
    LRUCache(_REPOSITORIES_IN_MEMORY),
    lambda repository, settings: (repository, settings.metric, *settings.renames.items()),
    Lock(),
)
def _measures_so_far(repository: str, settings: Settings) -> dict[int, Measure]:
    """Returns the measures by series that readers have worked out under such settings, for them to add to."""
    return {}


def series_in(runs: Iterable[MeasuredRun]) -> list[int]:
    """Returns the series that any of the runs holds."""
    return _distinct_series(run.results for run in runs)


def _distinct_series(stored: Iterable[Results]) -> list[int]:
    # Most runs hold the same series as the one before.
    distinct = {series for series, _ in groupby(results.series.tobytes() for results in stored)}
    return list(np.unique(np.frombuffer(b"".join(distinct), np.uint64)).tolist())


def unix_time(submission: Submission) -> float:
    return submission.run.measure_time.seconds or submission.store_time.seconds


def chosen_floors(policy: AnyPolicy) -> tuple[float, float]:
    """Returns the policy's absolute floor, and its relative one as a fraction; NaN where it sets none."""
    return (
        math.nan if policy.min_change is None else policy.min_change,
        math.nan if policy.min_change_percent is None else policy.min_change_percent / 100,
    )


def floors_of(
    policy: AnyPolicy, measure: Measure, environment: Environment, *, whole: bool = True
) -> tuple[float, float]:
    """Returns `chosen_floors`, with the default absolute floor. `whole` says that the values are whole numbers."""
    absolute, relative = chosen_floors(policy)
    default = absolute_floor(measure.unit, measure.metric, whole=whole)
    if measure.unit == "s":
        default = max(default, tick_floor(environment.harness, environment.context))
    return default if math.isnan(absolute) else absolute, relative


@dataclass(frozen=True, slots=True)
class Timeline:
    """Values over commits, oldest first. A commit has as many rows as its most often measured series has runs."""

    values: Floats  # [rows, columns]
    distances: Ints
    unix_times: Floats
    failed_distance: Floats  # [columns], of the newest failed result; infinite for none

    def newest_distance(self) -> Floats:
        """Returns how far behind the base each column's newest value is; infinite for none."""
        is_known = ~np.isnan(self.values[::-1])
        if not len(is_known):
            return np.full(self.values.shape[1], np.inf)
        return np.where(is_known.any(axis=0), self.distances[::-1][is_known.argmax(axis=0)], np.inf)


class Columns:
    """Maps series ids to the columns of a matrix."""

    def __init__(self, places: Mapping[int, int], count: int) -> None:
        self.count = count
        self._places = places
        ids, columns = np.fromiter(places, np.uint64), np.fromiter(places.values(), np.int64)
        order = ids.argsort()
        self._ids = np.append(ids[order], np.uint64(np.iinfo(np.uint64).max))
        self._columns = np.append(columns[order], NO_COLUMN)
        self._last: tuple[SeriesIds, Ints] = (self._ids[:0], self._columns[:0])

    def of(self, series: SeriesIds) -> Ints:
        if not np.array_equal(series, self._last[0]):
            found = np.searchsorted(self._ids, series)
            self._last = (series, np.where(self._ids[found] == series, self._columns[found], NO_COLUMN))
        return self._last[1]

    def timeline(self, runs: Sequence[MeasuredRun]) -> Timeline:
        values = np.full((len(runs), self.count), np.nan)
        distances, times = np.zeros(len(runs), np.int64), np.zeros(len(runs))
        failed = np.full(self.count, np.inf)
        row_count, distance = 0, None
        for run in runs:
            if run.distance != distance:
                first_row, distance = row_count, run.distance
            for key in run.results.errors.keys() - run.results.skipped:
                if (column := self._places.get(key, NO_COLUMN)) != NO_COLUMN:
                    failed[column] = run.distance
            columns, own = self.of(run.results.series), run.results.values
            if not (usable := (columns != NO_COLUMN) & ~np.isnan(own)).all():
                columns, own = columns[usable], own[usable]
            rows = _free_rows(values, columns, first_row, row_count)
            values.reshape(-1)[rows * self.count + columns] = own
            if len(columns) and np.max(rows) == row_count:
                distances[row_count], times[row_count] = run.distance, unix_time(run.submissions[0])
                row_count += 1
        return Timeline(values[:row_count], distances[:row_count], times[:row_count], failed)

    def pooled(self, runs: Sequence[MeasuredRun], distances: Floats) -> tuple[Repeats, Floats]:
        """Returns each column's samples and stated interval, over the runs at that column's distance."""
        parts, owners = [], [np.empty(0, np.int64)]
        for run in runs:
            columns = self.of(run.results.series)
            wanted = (columns != NO_COLUMN) & (distances[columns] == run.distance)
            rows = np.flatnonzero(wanted & ~np.isnan(run.results.values))
            parts.append(run.results.take(rows))
            owners.append(columns[rows])
        results, owner = Results.joined(parts), np.concatenate(owners)
        counts = np.bincount(owner, results.samples.counts, self.count).astype(np.int64)
        samples = results.samples.take(np.argsort(owner, kind="stable")).values
        interval = np.full((2, self.count), np.nan)
        np.fmin.at(interval[0], owner, results.intervals[0])
        np.fmax.at(interval[1], owner, results.intervals[1])
        return Repeats(samples, np.concatenate([[0], np.cumsum(counts)])), interval


def _free_rows(values: Floats, columns: Ints, first: int, end: int) -> Ints | int:
    """Returns each column's next free row, among a commit's rows so far or just after them."""
    return first + count(values[first:end].take(columns, axis=1)) if end > first else first


def columns_of(
    reader: RunReader, measures: Sequence[Measure], accepts: Callable[[Environment], bool]
) -> Columns:
    """Maps the series of accepted environments to the places of their measures."""
    places = dict(zip(measures, range(len(measures)), strict=True))
    accepted = {key for key, environment in reader.environments.items() if accepts(environment)}
    return Columns(
        {
            key: places.get(reader.measures[key], NO_COLUMN)
            for key, series in reader.series.items()
            if series.environment_id in accepted
        },
        len(measures),
    )
