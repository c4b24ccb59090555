"""No token or repository can hold a server's threads, upload slots or upload bytes against the others."""

from contextlib import ExitStack
from queue import SimpleQueue
from unittest.mock import Mock

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from benchgate.bus.local import LocalBus
from benchgate.client import Client, Credentials
from benchgate.client.upload import submit_requests
from benchgate.runtime.host import Host
from benchgate.runtime.interceptor import Interceptor
from benchgate.runtime.shares import UploadBudget
from benchgate.store import Store
from benchgate.store.tokens import secret_hash
from benchgate.v1 import tokens_pb2
from benchgate.v1.gate_pb2 import CheckRequest
from benchgate.v1.gate_pb2_grpc import GateServiceStub
from benchgate.v1.ingest_pb2 import RecordCommitsRequest
from benchgate.v1.ingest_pb2_grpc import IngestServiceStub
from benchgate.v1.records_pb2 import Shard
from benchgate_cli.services import install_services
from tests.support.cluster import eventually
from tests.support.runs import comparison, edge, new_repository, upload

CALLS, SPARE, UPLOADS, BYTES = 8, 2, 4, 100_000
Code = grpc.StatusCode


class Server:
    """Small limits on the worker's store. Its tokens are its own, so that the store stays open to other tests."""

    def __init__(self, host, interceptor, stack):
        self.host, self.interceptor, self.stack, self.tokens = host, interceptor, stack, {}
        self.address = f"127.0.0.1:{host.listen('127.0.0.1:0')}"

    def client(self, name):
        token = tokens_pb2.Token(id=name, name=name, roles=[tokens_pb2.ROLE_ADMIN], repositories=["*"])
        self.tokens.setdefault(secret_hash(name), token)
        return self.stack.enter_context(Client(self.address, Credentials(name)))

    def channel(self, name):
        return self.stack.enter_context(self.client(name).calling("gate"))

    def stream(self, method, *requests):
        """A call that has sent these, and a queue for more."""
        queue = SimpleQueue()
        for request in requests:
            queue.put(request)
        self.stack.callback(queue.put, None)
        return method.future(iter(queue.get, None), timeout=60), queue

    def idle_upload(self, name, repository, size=0):
        request = RecordCommitsRequest(repository=repository, commits=[edge("a")])
        request.commits.extend(edge(f"{number:040x}") for number in range(size // 44))
        before = self.host.uploads._bytes.used
        opened = self.stream(IngestServiceStub(self.channel(name)).RecordCommits, request)
        eventually(lambda: self.host.uploads._bytes.used > before)
        return opened

    def waiting_check(self, name, repository):
        request = CheckRequest(
            comparison=comparison(repository, "a"), wait_seconds=600, wait_for_uploads=True
        )
        return GateServiceStub(self.channel(name)).Check(request, timeout=700)

    def calls(self):
        return list(self.interceptor._calls._held)


@pytest.fixture
def server(host, monkeypatch):
    made = []
    monkeypatch.setattr("benchgate.runtime.interceptor._MAX_CALLS", CALLS)
    monkeypatch.setattr("benchgate.runtime.interceptor._SPARE_THREADS", SPARE)
    monkeypatch.setattr("benchgate.runtime.calls._WATCH_SECONDS", 0.02)
    monkeypatch.setattr("benchgate.runtime.host.UploadBudget", lambda: UploadBudget(UPLOADS, BYTES))
    monkeypatch.setattr(
        "benchgate.runtime.host.Interceptor", lambda *parts: made.append(Interceptor(*parts)) or made[0]
    )
    store = Store(host.store.database)
    store.close = Mock()
    small = Host(store, LocalBus(), sweep_seconds=0)
    install_services(small)
    with ExitStack() as stack:
        stack.callback(small.stop)
        server = Server(small, made[0], stack)
        small.tokens.by_hash = lambda **_: server.tokens
        small.start()
        yield server


def submit_once(client, repository, results=1, **run):
    """Without the client's retries, which would hide a refusal."""
    levels = {f"case{number}": 1.0 for number in range(results)}
    assert Client.submit.__wrapped__(client, [upload(repository, "a", levels, **run)])


def ended(calls):
    return [call.code() for call in calls if call.done()]


@pytest.mark.parametrize("shared", ["token", "repository", "both"])
def test_whoever_holds_every_upload_slot_gives_one_up(server, shared):
    repository = new_repository()
    held = [
        server.idle_upload(
            f"hog{number}" if shared == "repository" else "hog",
            new_repository() if shared == "token" else repository,
        )[0]
        for number in range(UPLOADS)
    ]
    submit_once(server.client("hog" if shared == "both" else "other"), new_repository())
    assert eventually(lambda: ended(held)) == [Code.UNAVAILABLE]


def test_an_upload_counts_for_its_repository_although_commits_come_first(server):
    requests = submit_requests([upload(repository := new_repository(), "a", {"case": 1.0})], [edge("a")])
    call, _ = server.stream(IngestServiceStub(server.channel("one")).Submit, *requests)
    eventually(lambda: [each.repository for each in server.calls()] == [repository])
    assert not call.done()


def test_whoever_holds_the_most_cannot_push_another_out(server):
    repository = new_repository()
    small, more = server.idle_upload("other", new_repository())
    held = [server.idle_upload("hog", repository)[0] for _ in range(UPLOADS - 1)]
    record = IngestServiceStub(server.channel("hog")).RecordCommits
    held.append(server.stream(record, RecordCommitsRequest(repository=repository))[0])
    assert eventually(lambda: ended(held)) == [Code.UNAVAILABLE]
    more.put(None)
    assert small.code() == Code.OK


def test_whoever_holds_the_bytes_gives_them_up(server):
    held, _ = server.idle_upload("hog", new_repository(), size=BYTES - 1000)
    submit_once(server.client("other"), new_repository(), results=200)
    assert held.code() == Code.UNAVAILABLE
    assert (server.host.uploads._bytes.used, server.host.uploads._uploads.used) == (0, 0)


@pytest.mark.parametrize("trickles", [False, True])
def test_a_slow_upload_times_out(server, monkeypatch, trickles):
    call, more = server.idle_upload("slow", repository := new_repository())
    monkeypatch.setattr("benchgate.runtime.calls._PATIENCE_SECONDS", 0.5)
    eventually(lambda: (trickles and more.put(RecordCommitsRequest(repository=repository))) or call.done())
    assert (call.code(), "too slowly" in call.details()) == (Code.UNAVAILABLE, True)


@pytest.mark.parametrize("method", ["/benchgate.v1.GateService/Acknowledge", "/grpc.health.v1.Health/Check"])
def test_a_call_whose_request_never_comes_times_out(server, monkeypatch, method):
    monkeypatch.setattr("benchgate.runtime.calls._PATIENCE_SECONDS", 0.1)
    call, _ = server.stream(server.channel("slow").stream_unary(method))
    assert call.code() == Code.CANCELLED


def test_calls_whose_requests_never_come_give_their_threads_up(server):
    method = server.channel("hog").stream_unary("/benchgate.v1.GateService/Acknowledge")
    held = [server.stream(method)[0] for _ in range(CALLS + SPARE)]
    eventually(lambda: server.interceptor._threads.used == len(held))
    submit_once(server.client("other"), new_repository())
    assert len(eventually(lambda: ended(held))) == 1


def test_a_stranger_is_refused_before_its_request_is_waited_for(server):
    server.client("known")
    with grpc.insecure_channel(server.address) as channel:
        call, _ = server.stream(channel.stream_unary("/benchgate.v1.GateService/Acknowledge"))
        assert call.code() == Code.UNAUTHENTICATED


def test_a_revoked_token_s_idle_upload_and_waiting_check_end(server):
    submit_once(
        server.client("gone"), repository := new_repository(), branch="topic", shard=Shard(index=1, count=2)
    )
    calls = [server.idle_upload("gone", repository)[0], server.waiting_check("gone", repository)]
    eventually(lambda: [each.repository for each in server.calls()] == [repository] * 2)
    server.tokens[secret_hash("gone")].revoked = True
    assert [call.code() for call in calls] == [Code.UNAUTHENTICATED] * 2


def test_waiting_checks_give_way_and_end_with_their_callers(server):
    submit_once(
        server.client("hog"), repository := new_repository(), branch="topic", shard=Shard(index=1, count=2)
    )
    held = [server.waiting_check("hog", repository) for _ in range(CALLS)]
    eventually(lambda: [each.repository for each in server.calls()] == [repository] * CALLS)
    assert server.waiting_check("hog", repository).code() == Code.UNAVAILABLE
    submit_once(server.client("other"), new_repository())
    eventually(lambda: len(server.calls()) == CALLS - 1)
    for call in held:
        call.cancel()
    eventually(lambda: not server.calls())


def test_watching_the_health_without_a_token_blocks_nobody(server):
    with grpc.insecure_channel(server.address) as channel:
        watch = health_pb2_grpc.HealthStub(channel).Watch
        held = [watch(health_pb2.HealthCheckRequest(), timeout=60) for _ in range(CALLS)]
        assert {next(each).status for each in held} == {health_pb2.HealthCheckResponse.SERVING}
        submit_once(server.client("other"), new_repository())
