"""The RunService RPCs: repositories, their runs, a run's results, and profiles."""

import math
from collections.abc import Callable, Sequence

import grpc
import numpy as np

from benchgate.errors import InvalidInput
from benchgate.history.columns import Lazy, among, changes, first_alike
from benchgate.history.journal import Journal
from benchgate.history.markers import Uploads
from benchgate.history.run_results import final_results
from benchgate.history.summaries import key_of
from benchgate.model.identity import repository_name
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
            repositories=[name for name in names if not wanted or self._uploads_of(name, request)]
        )

    def ListRuns(self, request: pb.ListRunsRequest, context: grpc.ServicerContext) -> pb.ListRunsResponse:
        journals, repository = self._store.journals, repository_name(request.repository)
        uploads = self._uploads_of(repository, request)
        if request.commit:
            uploads = uploads[among(uploads["id"], journals.mentioning(repository, request.commit))]
            uploads = _where(uploads, lambda each: each.run.revision.commit.startswith(request.commit))
        if request.branch:
            newest = uploads[::-1].first_of_each("run")
            uploads = _with_same("run", uploads, newest[newest["branch"] == key_of(request.branch)])
        with journals.current(repository) as journal:
            if request.machine:
                asked = {
                    key for key, each in journal.environments.items() if each.machine_key == request.machine
                }
                lanes = [key for key, lane in journal.lanes.items() if asked.intersection(lane[0])]
                uploads = _with_same(
                    "run", uploads, uploads[among(uploads["lane"], np.array(lanes, np.uint64))]
                )
            runs = _as_runs(uploads)
            page, token = page_of(runs, request, lambda run: _describe(journal, run))
        return pb.ListRunsResponse(runs=page, next_page_token=token, total_size=len(runs))

    def ListResults(
        self, request: pb.ListResultsRequest, context: grpc.ServicerContext
    ) -> pb.ListResultsResponse:
        if not request.run_id and not request.batch_id:
            raise InvalidInput("say whose results to list, with run_id or batch_id")
        repository = repository_name(request.repository)
        runs = list(_as_runs(self._uploads_of(repository, request)))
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

    def _uploads_of(self, repository: str, selection: Selection) -> Uploads:
        """Returns the uploads of the selected runs, oldest first."""
        journals, run_id = self._store.journals, key_of(selection.run_id)
        with journals.current(repository) as journal:
            uploads = journal.submissions.having("run_id", run_id) if run_id else journal.submissions.since(0)
        if not selection.batch_id:
            return uploads
        # A run is in a batch as a whole, even if only one of its uploads says so.
        saying = uploads[among(uploads["id"], journals.mentioning(repository, selection.batch_id))]
        return _with_same(
            "run_id", uploads, _where(saying, lambda each: each.run.batch_id == selection.batch_id)
        )


def _where(uploads: Uploads, holds: Callable[[Submission], bool]) -> Uploads:
    return uploads[np.fromiter(map(holds, uploads.submissions), np.bool_)]


def _with_same(column: str, uploads: Uploads, others: Uploads) -> Uploads:
    return uploads[among(uploads[column], others[column])]


def _as_runs(uploads: Uploads) -> Sequence[list[Submission]]:
    """Returns the runs, newest first, each as its uploads, oldest first."""
    first = first_alike(uploads["run"])
    order = np.argsort(first, kind="stable")
    bounds = np.append(np.flatnonzero(changes(first[order])), len(order))
    return Lazy(
        range(len(bounds) - 1)[::-1],
        lambda run: list(uploads[order[bounds[run] : bounds[run + 1]]].submissions),
    )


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
