"""The IngestService RPCs."""

from collections.abc import Iterator
from threading import Lock

import grpc

from benchgate.model.identity import repository_name
from benchgate.runtime.host import Host
from benchgate.v1 import ingest_pb2 as pb
from benchgate.v1.events_pb2 import RunStored
from benchgate.v1.ingest_pb2_grpc import IngestServiceServicer, add_IngestServiceServicer_to_server
from benchgate_ingest.ancestry import commit_entries, is_missing, tag_entries
from benchgate_ingest.upload import read_upload
from benchgate_ingest.validation import check_lengths, tidy_commit
from benchgate_ingest.writer import store_upload

_RUN_LOCKS = 64


def install(host: Host) -> None:
    host.serve(pb.DESCRIPTOR, add_IngestServiceServicer_to_server, Ingest(host))


class Ingest(IngestServiceServicer):
    def __init__(self, host: Host) -> None:
        self._store = host.store
        self._bus = host.bus
        # Calls that begin with the same run take turns, so a collision is refused. Readers settle any other race.
        self._run_locks = [Lock() for _ in range(_RUN_LOCKS)]

    def Submit(
        self, request_iterator: Iterator[pb.SubmitRequest], context: grpc.ServicerContext
    ) -> pb.SubmitResponse:
        upload = read_upload(request_iterator)
        with self._run_locks[hash(upload.runs[0].header.run.run_id) % _RUN_LOCKS]:
            receipts, added = store_upload(self._store, upload)
        for submission in added:
            if not submission.run.imported:
                self._bus.publish(RunStored(repository=upload.repository, submission_id=submission.id))
        return pb.SubmitResponse(receipts=receipts)

    def FindMissingCommits(
        self, request: pb.FindMissingCommitsRequest, context: grpc.ServicerContext
    ) -> pb.FindMissingCommitsResponse:
        with self._store.journals.current(repository_name(request.repository)) as journal:
            missing = [commit for commit in request.commits if is_missing(journal.graph, commit)]
            return pb.FindMissingCommitsResponse(
                commits=missing, default_branch=journal.stated_default_branch
            )

    def RecordCommits(
        self, request_iterator: Iterator[pb.RecordCommitsRequest], context: grpc.ServicerContext
    ) -> pb.RecordCommitsResponse:
        for request in request_iterator:
            repository = repository_name(request.repository)
            for commit in request.commits:
                tidy_commit(commit)
            senders = [request.revision] if request.revision.commit else []
            check_lengths("a commit or pipeline", [request.revision.commit, request.revision.pipeline])
            with self._store.journals.current(repository) as journal:
                entries = commit_entries(journal, request.commits, senders) + tag_entries(
                    journal, request.tags
                )
            self._store.journals.append(repository, entries)
        return pb.RecordCommitsResponse()
