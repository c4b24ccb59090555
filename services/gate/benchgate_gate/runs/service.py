"""The RunService RPCs."""

import grpc

from benchgate.errors import InvalidInput
from benchgate.history.journal import Journal
from benchgate.history.summaries import store_order
from benchgate.identity import repository_name
from benchgate.paging import page_of
from benchgate.patterns import matches_any
from benchgate.results import group_into_runs
from benchgate.runtime.host import Host
from benchgate.store.mentions import repositories_mentioning
from benchgate.v1 import runs_pb2 as pb
from benchgate.v1.records_pb2 import Submission
from benchgate.v1.runs_pb2_grpc import RunServiceServicer, add_RunServiceServicer_to_server
from benchgate_gate.runs.listing import ResultListing

Selection = pb.ListRepositoriesRequest | pb.ListRunsRequest | pb.ListResultsRequest


def install(host: Host) -> None:
    host.serve(pb.DESCRIPTOR, add_RunServiceServicer_to_server, Runs(host))


class Runs(RunServiceServicer):
    def __init__(self, host: Host) -> None:
        self._access = host.access
        self._store = host.store

    def ListRepositories(
        self, request: pb.ListRepositoriesRequest, context: grpc.ServicerContext
    ) -> pb.ListRepositoriesResponse:
        token, wanted = self._access.caller(context), request.run_id or request.batch_id
        store = self._store
        names = (
            repositories_mentioning(store.database, wanted) if wanted else list(store.journals.repositories())
        )
        names = [name for name in names if token is None or matches_any(token.repositories, name)]
        return pb.ListRepositoriesResponse(
            repositories=[name for name in names if not wanted or self._runs_of(name, request)]
        )

    def ListRuns(self, request: pb.ListRunsRequest, context: grpc.ServicerContext) -> pb.ListRunsResponse:
        with self._store.journals.current(repository_name(request.repository)) as journal:
            runs = [
                run
                for run in _select(journal, request)
                if run[-1].run.revision.commit.startswith(request.commit)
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
        listing = ResultListing(self._store, repository, runs, request.search)
        page, token = page_of(range(len(listing)), request, listing.result)
        environments = {each.id: each for run in runs for upload in run for each in upload.environments}
        return pb.ListResultsResponse(
            results=page,
            next_page_token=token,
            total_size=len(listing),
            environments=[environments[key] for key in dict.fromkeys(each.environment_id for each in page)],
        )

    def _runs_of(self, repository: str, selection: Selection) -> list[list[Submission]]:
        with self._store.journals.current(repository) as journal:
            return _select(journal, selection)


def _select(journal: Journal, selection: Selection) -> list[list[Submission]]:
    """Each run's uploads, oldest first; the newest run first."""
    found = journal.of_run(selection.run_id) if selection.run_id else list(journal.submissions.values())
    if selection.batch_id:
        # A run is in a batch as a whole, even if only one of its uploads says so.
        run_ids = {each.run.run_id for each in found if each.run.batch_id == selection.batch_id}
        found = [each for each in found if each.run.run_id in run_ids] if run_ids else []
    return group_into_runs(sorted(found, key=store_order))[::-1]


def _describe(journal: Journal, run: list[Submission]) -> pb.StoredRun:
    newest = run[-1]
    commit = journal.graph.seen_from(newest.run.revision).get(newest.run.revision.commit)
    stored = pb.StoredRun(
        run=newest.run,
        subject=commit.subject if commit else "",
        environments={each.id: each for upload in run for each in upload.environments}.values(),
        store_time=newest.store_time,
        shard_indexes=sorted({each.run.shard.index for each in run} - {0}),
    )
    if journal.decisions.excludes(newest):
        exclusion = journal.decisions.exclusions[newest.run.run_id, newest.run.revision.commit]
        stored.exclusion.CopyFrom(exclusion.signature)
    return stored
