"""The connection to a benchgate server, with the calls that submit, check and acknowledge."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from typing import Any, Generic, Self, TypeVar, cast

import grpc
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from benchgate.client.channel import Credentials, open_channel
from benchgate.client.upload import RunUpload, packed
from benchgate.errors import BenchgateError, Forbidden, Unauthenticated, Unavailable
from benchgate.model.addresses import service_address
from benchgate.model.paging import in_parts
from benchgate.model.reports import Report
from benchgate.status_codes import STATUS_CODES
from benchgate.v1 import ingest_pb2
from benchgate.v1.gate_pb2 import AcknowledgeRequest, CheckRequest
from benchgate.v1.gate_pb2_grpc import GateServiceStub
from benchgate.v1.ingest_pb2_grpc import IngestServiceStub
from benchgate.v1.records_pb2 import Acknowledgement, Commit, Revision, Tag
from benchgate.v1.verdict_pb2 import Comparison

CALL_SECONDS = 120.0
_UPLOAD_SECONDS = 900.0
_NO_CONNECTION = "failed to connect"  # gRPC's own words; a server that answers is UNAVAILABLE too
_ERRORS = {code: error for error, code in STATUS_CODES.items()} | {
    grpc.StatusCode.RESOURCE_EXHAUSTED: Unavailable
}

Call = TypeVar("Call", bound=Callable[..., Any])
Stub = TypeVar("Stub")
Request = TypeVar("Request")
Response = TypeVar("Response")


def retried(call: Call) -> Call:
    """Repeats a call for about eight seconds, enough for a server's restart. Every call is safe to repeat."""
    policy = Retrying(
        retry=retry_if_exception_type(Unavailable),
        stop=stop_after_attempt(6),
        wait=wait_exponential(0.25),
        reraise=True,
    )
    return cast("Call", policy.wraps(call))


class Client:
    """A connection to HOST:PORT. Services that listen apart are given as `ingest=HOST:PORT,gate=...`."""

    def __init__(self, address: str, credentials: Credentials | None = None) -> None:
        self._address = address
        self._credentials = credentials
        self._channels: dict[str, grpc.Channel] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for channel in self._channels.values():
            channel.close()

    @retried
    def submit(self, runs: Sequence[RunUpload], commits: Sequence[Commit] = ()) -> list[ingest_pb2.Receipt]:
        """Stores runs and their ancestry, and returns once they are on disk."""
        with self.calling("ingest") as channel, packed(runs, commits) as requests:
            return list(IngestServiceStub(channel).Submit(requests, timeout=_UPLOAD_SECONDS).receipts)

    @retried
    def find_missing_commits(
        self, repository: str, commits: Sequence[str]
    ) -> ingest_pb2.FindMissingCommitsResponse:
        with self.calling("ingest") as channel:
            request = ingest_pb2.FindMissingCommitsRequest(repository=repository, commits=commits)
            return IngestServiceStub(channel).FindMissingCommits(request, timeout=CALL_SECONDS)

    def record_commits(
        self, repository: str, commits: Sequence[Commit], revision: Revision | None = None
    ) -> None:
        """Stores ancestry. With a pull-request token it counts for `revision` alone, else the newest commit."""
        request = partial(ingest_pb2.RecordCommitsRequest, repository=repository, revision=revision)
        self._record([request(commits=part) for part in in_parts(commits)])

    def record_tags(self, repository: str, tags: Sequence[Tag]) -> None:
        self._record(
            [ingest_pb2.RecordCommitsRequest(repository=repository, tags=part) for part in in_parts(tags)]
        )

    @retried
    def _record(self, requests: Sequence[ingest_pb2.RecordCommitsRequest]) -> None:
        """Does nothing for a caller who may not store them, and who then goes on with what is stored."""
        with suppress(Forbidden, Unauthenticated), self.calling("ingest") as channel:
            IngestServiceStub(channel).RecordCommits(iter(requests), timeout=_UPLOAD_SECONDS)

    @retried
    def check(
        self, comparison: Comparison, *, wait_seconds: float = 60.0, wait_for_uploads: bool = False
    ) -> Report:
        with self.calling("gate") as channel:
            request = CheckRequest(
                comparison=comparison, wait_seconds=wait_seconds, wait_for_uploads=wait_for_uploads
            )
            parts = list(GateServiceStub(channel).Check(request, timeout=wait_seconds + CALL_SECONDS))
        rows = [row for part in parts for row in part.rows]
        return Report(parts[0].summary, rows, [each for part in parts for each in part.vanished], comparison)

    @retried
    def acknowledge(
        self,
        comparison: Comparison,
        names: Sequence[str],
        *,
        reason: str,
        author: str,
        metric: str = "",
        removals_only: bool = False,
    ) -> Acknowledgement:
        with self.calling("gate") as channel:
            request = AcknowledgeRequest(
                comparison=comparison,
                names=names,
                metric=metric,
                reason=reason,
                author=author,
                removals_only=removals_only,
            )
            return GateServiceStub(channel).Acknowledge(request, timeout=CALL_SECONDS).acknowledgement

    @contextmanager
    def calling(self, service: str) -> Iterator[grpc.Channel]:
        """Yields a service's channel. A failed call inside the block raises a `BenchgateError`."""
        if not (address := service_address(self._address, service)):
            raise BenchgateError(
                f"--server {self._address} has no address for {service}; add {service}=HOST:PORT"
            )
        if address not in self._channels:
            self._channels[address] = open_channel(address, self._credentials, self._address)
        try:
            yield self._channels[address]
        except grpc.RpcError as error:
            code, details = error.code(), error.details() or ""
            if code == grpc.StatusCode.UNIMPLEMENTED:
                details = f"{address} does not serve {service}; give --server {service}=HOST:PORT for it"
            elif details.startswith(_NO_CONNECTION):
                details = (
                    f"cannot connect to {address}; check that `benchgate serve` has its gRPC port there and, "
                    f"if it uses TLS, that the address has https:// and BENCHGATE_CA_FILE is right ({details})"
                )
            elif _ERRORS.get(code, Unavailable) is Unavailable:
                details = f"the server at {address} is not answering as it should: {details}"
            raise _ERRORS.get(code, BenchgateError)(details) from error


class ServiceClient(Generic[Stub]):
    """The base of the clients for one gRPC service each."""

    _host: str  # the benchgate service that serves it
    _stub_class: Callable[[grpc.Channel], Stub]
    _seconds = CALL_SECONDS

    def __init__(self, client: Client) -> None:
        self._client = client

    @cached_property
    def _stub(self) -> Stub:
        with self._client.calling(self._host) as channel:
            return self._stub_class(channel)

    @retried
    def _call(
        self, method: "grpc.UnaryUnaryMultiCallable[Request, Response]", request: Request, wait: float = 0
    ) -> Response:
        with self._client.calling(self._host):
            return method(request, timeout=self._seconds + wait)
