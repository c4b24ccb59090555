"""Calls about what has been stored: repositories, runs and results."""

from collections.abc import Iterator
from contextlib import contextmanager

from benchgate.client.connection import CALL_SECONDS, Client, retried
from benchgate.v1 import runs_pb2 as pb
from benchgate.v1.runs_pb2_grpc import RunServiceStub


class RunClient:
    def __init__(self, client: Client) -> None:
        self._client = client

    @retried
    def repositories(self, request: pb.ListRepositoriesRequest) -> pb.ListRepositoriesResponse:
        with self._calling() as service:
            return service.ListRepositories(request, timeout=CALL_SECONDS)

    @retried
    def runs(self, request: pb.ListRunsRequest) -> pb.ListRunsResponse:
        with self._calling() as service:
            return service.ListRuns(request, timeout=CALL_SECONDS)

    @retried
    def results(self, request: pb.ListResultsRequest) -> pb.ListResultsResponse:
        with self._calling() as service:
            return service.ListResults(request, timeout=CALL_SECONDS)

    @contextmanager
    def _calling(self) -> Iterator[RunServiceStub]:
        with self._client.calling("gate") as channel:
            yield RunServiceStub(channel)
