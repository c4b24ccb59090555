"""The RunService RPCs: repositories, their runs, a run's results, and profiles."""

import math
from collections.abc import Sequence

import grpc
import numpy as np

from benchgate.errors import InvalidInput
from benchgate.history.journal import Journal
from benchgate.history.run_results import final_results
from benchgate.history.summaries import store_order
from benchgate.model.identity import group_into_runs, repository_name
from benchgate.model.paging import page_of
from benchgate.model.patterns import matches_any, searching
from benchgate.model.results import Results
from benchgate.runtime.host import Host
from benchgate.store import Store
from benchgate.store.journals import repositories_mentioning
from benchgate.v1 import runs_pb2 as pb
from benchgate.v1.records_pb2 import Submission
from benchgate.v1.runs_pb2 import BenchmarkResult
from benchgate.v1.runs_pb2_grpc import RunServiceServicer, add_RunServiceServicer_to_server
from benchgate_gate.query.pushes import subject_of

Selection = pb.ListRepositoriesRequest | pb.ListRunsRequest | pb.ListResultsRequest

_MOST_SAMPLES = 100_000  # so that any one result fits a message


def install(host: Host) -> None:
    host.serve(pb.DESCRIPTOR, add_RunServiceServicer_to_server, Runs(host))


class Runs(RunServiceServicer):
    def __init__(self, host: Host) -> None:
        self._access = host.access
        self._store = host.store

    def ListRepositories(
        self, request: pb.ListRepositoriesRequest, context: grpc.ServicerContext
    ) -> pb.ListRepositoriesResponse:
        readable, wanted = self._access.readable(context), request.run_id or request.batch_id
        store = self._store
        names = (
            repositories_mentioning(store.database, wanted) if wanted else list(store.journals.repositories())
        )
        names = [name for name in names if matches_any(readable, name)]
        return pb.ListRepositoriesResponse(
            repositories=[name for name in names if not wanted or self._runs_of(name, request)]
        )

    def ListRuns(self, request: pb.ListRunsRequest, context: grpc.ServicerContext) -> pb.ListRunsResponse:
        with self._store.journals.current(repository_name(request.repository)) as journal:
            runs = [
                run
                for run in _select(journal, request)
                if run[-1].run.revision.commit.startswith(request.commit)
                if not request.branch or request.branch == run[-1].run.revision.branch
                if not request.machine
                or any(each.machine_key == request.machine for upload in run for each in upload.environments)
            ]
            page, token = page_of(runs, request, lambda run: _describe(journal, run))
        return pb.ListRunsResponse(runs=page, next_page_token=token, total_size=len(runs))

    def ListResults(
        self, request: pb.ListResultsRequest, context: grpc.ServicerContext
    ) -> pb.ListResultsResponse:
        if not request.run_id and not request.batch_id:
            raise InvalidInput("say whose results to list, with run_id or batch_id")
        repository = repository_name(request.repository)
        runs = self._runs_of(repository, request)
        listing = _ResultListing(self._store, repository, runs, request)
        page, token = page_of(range(len(listing)), request, listing.result)
        environments = {each.id: each for run in runs for upload in run for each in upload.environments}
        return pb.ListResultsResponse(
            results=page,
            next_page_token=token,
            total_size=len(listing),
            environments=[environments[key] for key in dict.fromkeys(each.environment_id for each in page)],
        )

    def GetProfile(
        self, request: pb.GetProfileRequest, context: grpc.ServicerContext
    ) -> pb.GetProfileResponse:
        profile = self._store.profiles.get(repository_name(request.repository), request.id)
        return pb.GetProfileResponse(profile=profile)

    def _runs_of(self, repository: str, selection: Selection) -> list[list[Submission]]:
        with self._store.journals.current(repository) as journal:
            return _select(journal, selection)


def _select(journal: Journal, selection: Selection) -> list[list[Submission]]:
    """Returns the selected runs, newest first, each as its uploads, oldest first."""
    found = journal.of_run(selection.run_id) if selection.run_id else list(journal.submissions.values())
    if selection.batch_id:
        # A run is in a batch as a whole, even if only one of its uploads says so.
        run_ids = {each.run.run_id for each in found if each.run.batch_id == selection.batch_id}
        found = [each for each in found if each.run.run_id in run_ids] if run_ids else []
    return group_into_runs(sorted(found, key=store_order))[::-1]


def _describe(journal: Journal, run: list[Submission]) -> pb.StoredRun:
    newest = run[-1]
    stored = pb.StoredRun(
        run=newest.run,
        subject=subject_of(journal, newest.run.revision),
        environments={each.id: each for upload in run for each in upload.environments}.values(),
        store_time=newest.store_time,
        shard_indexes=sorted({each.run.shard.index for each in run} - {0}),
    )
    if journal.decisions.excludes(newest):
        exclusion = journal.decisions.exclusions[newest.run.run_id, newest.run.revision.commit]
        stored.exclusion.CopyFrom(exclusion.signature)
    return stored


class _ResultListing:
    """The runs' results, failed ones first and then by name. Samples are read only for the page in hand."""

    def __init__(
        self, store: Store, repository: str, runs: Sequence[list[Submission]], request: pb.ListResultsRequest
    ) -> None:
        self._store, self._repository, self._runs = store, repository, runs
        self._with_samples: dict[int, Results] = {}
        stored = store.results.read(repository, (each.id for run in runs for each in run), samples=False)
        ids = np.unique(np.concatenate([np.empty(0, np.uint64), *(each.series for each in stored.values())]))
        self._catalog = store.series.catalog(repository, ids.tolist())
        series = [self._catalog[key] for key in ids.tolist()]
        ranks = np.argsort(sorted(range(len(series)), key=series.__getitem__))
        is_found = searching(request.search)
        is_wanted = np.array(
            [request.name in ("", each.name) and is_found(each.name) for each in series], np.bool_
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
