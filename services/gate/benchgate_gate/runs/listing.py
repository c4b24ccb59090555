"""Puts runs' results in order, and reads samples only for the runs that a page reaches."""

import math
from collections.abc import Sequence

import numpy as np

from benchgate.history.run_results import final_results
from benchgate.patterns import matches
from benchgate.results import Results
from benchgate.store import Store
from benchgate.v1.records_pb2 import Submission
from benchgate.v1.runs_pb2 import BenchmarkResult

_MOST_SAMPLES = 100_000  # so that any one result fits a message


class ResultListing:
    def __init__(self, store: Store, repository: str, runs: Sequence[list[Submission]], search: str) -> None:
        self._store, self._repository, self._runs = store, repository, runs
        self._with_samples: dict[int, Results] = {}
        stored = store.results.read(repository, (each.id for run in runs for each in run), samples=False)
        ids = np.unique(np.concatenate([np.empty(0, np.uint64), *(each.series for each in stored.values())]))
        self._catalog = store.series.catalog(repository, ids.tolist())
        series = [self._catalog[key] for key in ids.tolist()]
        ranks = np.argsort(sorted(range(len(series)), key=series.__getitem__))
        pattern = f"*{search.casefold()}*"
        is_wanted = np.array(
            [not search or matches(pattern, each.name.casefold()) for each in series], np.bool_
        )

        self._orders = []  # for each run, the positions of its wanted results
        for run in runs:
            results = final_results(run, stored, self._catalog)
            known = ids.searchsorted(results.series)
            order = np.lexsort((ranks[known], ~np.isnan(results.values)))
            self._orders.append(order[is_wanted[known[order]]])
        self._starts = np.cumsum([0, *map(len, self._orders)])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def result(self, index: int) -> BenchmarkResult:
        number = int(self._starts.searchsorted(index, "right")) - 1
        run, results = self._runs[number][-1].run, self._read(number)
        position = int(self._orders[number][index - self._starts[number]])
        key, samples = int(results.series[position]), results.samples.of(position)
        series = self._catalog[key]
        value, low, high = (
            None if math.isnan(each) else float(each)
            for each in (results.values[position], *results.intervals[:, position])
        )
        return BenchmarkResult(
            run_id=run.run_id,
            batch_id=run.batch_id,
            commit=run.revision.commit,
            paired_side=run.paired_side,
            series_id=key,
            name=series.name,
            parameters=series.parameters,
            metric=series.metric,
            unit=series.unit,
            lower_is_better=series.lower_is_better,
            environment_id=series.environment_id,
            value=value,
            interval_low=low,
            interval_high=high,
            samples=samples[:_MOST_SAMPLES].tolist(),
            sample_count=len(samples),
            error=results.errors.get(key, ""),
            skipped=key in results.skipped,
        )

    def _read(self, number: int) -> Results:
        if number not in self._with_samples:
            run = self._runs[number]
            stored = self._store.results.read(self._repository, (each.id for each in run), samples=True)
            self._with_samples[number] = final_results(run, stored, self._catalog)
        return self._with_samples[number]
