"""Streams a branch's results, commit by commit, without excluded or overwritten ones."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from benchgate.history.run_results import final_results
from benchgate.history.watch import WatchPlan
from benchgate.model.arrays import Ints
from benchgate.model.identity import group_into_runs
from benchgate.model.paging import in_parts
from benchgate.model.results import Results, Series, SeriesIds
from benchgate.store import Store
from benchgate.v1.history_pb2 import ExportResponse
from benchgate.v1.ingest_pb2 import ResultBatch
from benchgate_gate.query.decisions import benchmarks_named

_COMMITS_PER_READ = 50
_BYTES_PER_RESULT = 64  # besides its name


def export(store: Store, plan: WatchPlan, wanted: Sequence[str]) -> Iterator[ExportResponse]:
    line, catalog = plan.line, store.series.catalog(plan.repository)
    known = {plan.settings.current_name(each.name) for each in catalog.values()}
    names = {name for each in wanted for name in benchmarks_named(each, known)} or known
    series, batches = np.empty(0, np.uint64), list[tuple[Ints, ResultBatch]]()
    for start in range(0, len(line), _COMMITS_PER_READ):
        runs = [
            run
            for each in line.submissions[start : start + _COMMITS_PER_READ]
            for run in group_into_runs(each)
        ]
        stored = store.results.read(plan.repository, (each.id for run in runs for each in run), samples=False)
        for run in runs:
            results = final_results(run, stored, catalog)
            if not np.array_equal(series, results.series):  # most runs hold the same as the one before
                series, batches = results.series, _empty_batches(plan, catalog, results.series, names)
            for rows, batch in batches:
                own = run[0].run
                response = ExportResponse(
                    commit=own.revision.commit,
                    run_id=own.run_id,
                    measure_time=own.measure_time,
                    results=batch,
                )
                _add_values(response.results, results, rows)
                yield response


def _empty_batches(
    plan: WatchPlan, catalog: Mapping[int, Series], series: SeriesIds, names: Collection[str]
) -> list[tuple[Ints, ResultBatch]]:
    """Returns batches without values, each with the rows that it is to hold."""
    by_environment: dict[int, list[tuple[str, Series, int]]] = defaultdict(list)
    for row, key in enumerate(series.tolist()):
        name = plan.settings.current_name(catalog[key].name)
        if name in names:
            by_environment[catalog[key].environment_id].append((name, catalog[key], row))
    return [
        (
            np.array([row for _, _, row in part]),
            ResultBatch(
                environment=plan.line.environments[environment],
                names=[name for name, _, _ in part],
                metrics=[each.metric for _, each, _ in part],
                units=[each.unit for _, each, _ in part],
                lower_is_better=[each.lower_is_better for _, each, _ in part],
            ),
        )
        for environment, members in sorted(by_environment.items())
        for part in in_parts(sorted(members), lambda member: len(member[0]) + _BYTES_PER_RESULT)
    ]


def _add_values(batch: ResultBatch, results: Results, rows: Ints) -> None:
    batch.values.extend(results.values[rows].tolist())
    if results.errors:
        keys = results.series[rows].tolist()
        batch.errors.extend([results.errors.get(key, "") for key in keys])
        batch.skipped.extend([key in results.skipped for key in keys])
