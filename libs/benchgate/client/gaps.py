"""The calls of `backfill` and `bisect`."""

from collections.abc import Sequence

from benchgate.client.connection import Client, retried
from benchgate.v1.gaps_pb2 import AttachCulpritRequest, ListCommitRunsRequest
from benchgate.v1.gaps_pb2_grpc import GapServiceStub
from benchgate.v1.records_pb2 import Submission

_CALL_SECONDS = 120.0


@retried
def commit_runs(client: Client, repository: str, commits: Sequence[str]) -> list[Submission]:
    with client.calling("analysis") as channel:
        request = ListCommitRunsRequest(repository=repository, commits=commits)
        parts = GapServiceStub(channel).ListCommitRuns(request, timeout=_CALL_SECONDS)
        return [each for part in parts for each in part.submissions]


@retried
def attach_culprit(client: Client, repository: str, finding_id: str, commit: str, author: str) -> None:
    with client.calling("analysis") as channel:
        request = AttachCulpritRequest(
            repository=repository, finding_id=finding_id, commit=commit, author=author
        )
        GapServiceStub(channel).AttachCulprit(request, timeout=_CALL_SECONDS)
