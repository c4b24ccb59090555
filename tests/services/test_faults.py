"""Real processes that are killed, cut off and stopped, while runs keep coming."""

import asyncio
import itertools
import os
import random
import shutil
import signal
import subprocess
import threading
import time
from contextlib import contextmanager
from queue import Queue

import grpc
import nats
import pytest
import trustme
from grpc_health.v1 import health_pb2, health_pb2_grpc

from benchgate.bus.jetstream import SET_ASIDE_SUBJECT, JetStreamBus
from benchgate.client import Client
from benchgate.client.alerts import AlertClient
from benchgate.client.upload import submit_requests
from benchgate.errors import BenchgateError, Unavailable
from benchgate.v1.alert_pb2 import CHANNEL_WEBHOOK, Subscription
from benchgate.v1.events_pb2 import RunStored
from benchgate.v1.gate_pb2 import CHECK_STATUS_FAILURE
from benchgate.v1.ingest_pb2_grpc import IngestServiceStub
from tests.support.cluster import CLICKHOUSE_URL, Cluster, eventually, plain_subscriber
from tests.support.project import BENCHGATE
from tests.support.receivers import WebReceiver
from tests.support.runs import comparison, edge, new_repository, upload

pytestmark = pytest.mark.slow

SERVICES = ("ingest", "analysis", "gate", "alert")


class Load:
    """Submits slow pull requests one after another, each to whichever process answers."""

    def __init__(self, addresses, team):
        self.repository, self.addresses = new_repository(), addresses
        self.team, self.regressed = team, set()
        self.accepted, self.wrongly_green = [], []
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)

    def __enter__(self):
        with Client(self.addresses[0]) as client:
            client.submit([upload(self.repository, "base", {"parse": 1.0})], [edge("base")])
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    def wait_for_more(self, count=2):
        wanted = len(self.accepted) + count
        eventually(lambda: len(self.accepted) >= wanted, seconds=120)

    def regress_main(self):
        """Gives a new repository a lasting regression, of which the team must hear."""
        repository = new_repository()
        with Client(self.addresses[0]) as client:
            subscription = Subscription(
                name="team", channel=CHANNEL_WEBHOOK, target=f"{self.team.url}/{repository}"
            )
            AlertClient(client, repository).put_subscription(subscription)
            runs = [upload(repository, f"c{number}", {"parse": 1.0 + (number >= 12)}) for number in range(16)]
            client.submit(runs, [edge(f"c{number}", number and f"c{number - 1}") for number in range(16)])
        self.regressed.add(f"/{repository}")

    def _work(self):
        for number, address in zip(range(2000), itertools.cycle(self.addresses)):
            if self._stop.wait(0.1):
                return
            commit = f"slow{number}"
            try:
                with Client(address) as client:
                    client.submit(
                        [upload(self.repository, commit, {"parse": 2.0}, branch=commit)],
                        [edge(commit, "base")],
                    )
                    self.accepted.append(commit)
                    if client.check(comparison(self.repository, commit), wait_seconds=0).passes:
                        self.wrongly_green.append(commit)
            except BenchgateError:
                continue

    def assert_nothing_lost(self):
        assert self.wrongly_green == []
        with Client(self.addresses[0]) as client:
            for commit in self.accepted:
                report = client.check(comparison(self.repository, commit))
                assert (report.summary.status, report.rows[0].run_count) == (CHECK_STATUS_FAILURE, 1)
        eventually(lambda: {post.path for post in self.team.posts} == self.regressed, seconds=180)
        assert len({post.headers["webhook-id"] for post in self.team.posts}) == len(self.regressed)


def is_ready(cluster, name):
    with grpc.insecure_channel(f"127.0.0.1:{cluster.port(name)}") as channel:
        answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=10)
    return answer.status == health_pb2.HealthCheckResponse.SERVING


@pytest.fixture
def team():
    with WebReceiver() as receiver:
        yield receiver


def replay_backwards_and_twice(cluster):
    async def replay():
        connection = await nats.connect(cluster.nats_url)
        stream = connection.jetstream()
        state = (await stream.stream_info("benchgate")).state
        messages = [
            await stream.get_msg("benchgate", number) for number in range(state.first_seq, state.last_seq + 1)
        ]
        for message in messages[::-1][:100] * 2:
            await connection.publish(message.subject, message.data)
        await connection.drain()

    asyncio.run(replay())


def test_nothing_is_lost_when_every_process_is_killed_in_turn(cluster, team):
    variables = {"BENCHGATE_SWEEP_SECONDS": "0.5", "BENCHGATE_ALERT_TARGETS": team.url}
    cluster.start_services(*SERVICES, *(f"{name}2" for name in SERVICES), **variables)
    second = ",".join(f"{name}=127.0.0.1:{cluster.port(name + '2')}" for name in SERVICES)
    with Load([cluster.address, second], team) as load:
        for name in SERVICES:
            load.regress_main()
            cluster.kill(name)
            cluster.start_services(name, **variables)
            load.wait_for_more()
        replay_backwards_and_twice(cluster)

        cluster.kill("nats")
        eventually(lambda: not is_ready(cluster, "gate"))
        load.regress_main()  # uploads need only the store
        shutil.rmtree(cluster.folder / "nats")
        cluster.start_nats()
        eventually(lambda: is_ready(cluster, "gate"))

        if not CLICKHOUSE_URL:  # a server that was given to the tests is not theirs to kill
            load.regress_main()
            cluster.kill("clickhouse")
            eventually(lambda: not is_ready(cluster, "ingest"))
            with Client(cluster.address) as client, pytest.raises(Unavailable, match="ClickHouse"):
                client.check(comparison(load.repository, "base"))
            cluster.start_clickhouse()
            eventually(lambda: is_ready(cluster, "ingest"))
        load.wait_for_more()
    load.assert_nothing_lost()


@contextmanager
def embedded_server(folder, port, team=None):
    command = [*BENCHGATE, "serve", "--listen", f"127.0.0.1:{port}", "--data", folder]
    variables = {"BENCHGATE_SWEEP_SECONDS": "0.5", "BENCHGATE_ALERT_TARGETS": team.url if team else ""}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | variables) as process:
        try:
            assert process.stdout.readline().startswith(b"Serving")
            yield process
        finally:
            process.kill()


def test_nothing_is_lost_when_the_embedded_process_is_killed(tmp_path, team):
    port, rng = Cluster(tmp_path).port("serve"), random.Random(0)
    load = Load([f"127.0.0.1:{port}"], team)
    with embedded_server(tmp_path / "data", port, team):
        load.__enter__()
    for _ in range(3):
        with embedded_server(tmp_path / "data", port, team):
            load.wait_for_more()
            load.regress_main()
            time.sleep(0.1 + rng.random() / 20)  # into the next upload
    with embedded_server(tmp_path / "data", port, team):
        load.__exit__()
        load.assert_nothing_lost()


def test_sigterm_lets_a_running_upload_finish(tmp_path):
    cluster, repository = Cluster(tmp_path), new_repository()
    address = f"127.0.0.1:{cluster.port('serve')}"
    with embedded_server(tmp_path / "data", cluster.port("serve")) as process, Client(address) as client:

        def slowly():
            commits, results = submit_requests([upload(repository, "a", {"parse": 1.0})], [edge("a")])
            yield commits
            client.find_missing_commits(repository, [])  # by its answer, the server has the first call too
            process.send_signal(signal.SIGTERM)
            time.sleep(1)
            yield results

        with client.calling("ingest") as channel:
            assert IngestServiceStub(channel).Submit(slowly()).receipts[0].stored_count == 1
        assert process.wait(60) == 0


def test_message_that_always_fails_is_set_aside_with_its_reason(tmp_path):
    def handler(event):
        if event.submission_id == 1:
            raise ValueError("it cannot\nbe judged")
        handled.put(event.submission_id)

    with Cluster(tmp_path) as cluster:
        cluster.start_nats()
        bus, handled = JetStreamBus(cluster.nats_url), Queue()
        with plain_subscriber(cluster.nats_url, f"{SET_ASIDE_SUBJECT}.>") as set_aside:
            bus.consume(RunStored, "analysis", handler)
            for number in (1, 2):
                bus.publish(RunStored(submission_id=number))
            assert handled.get(timeout=30) == 2
            message = set_aside.get(timeout=30)
        bus.close()
    assert RunStored.FromString(message.data).submission_id == 1
    assert "it cannot" in message.headers["Benchgate-Reason"]


def test_nats_with_tls_and_a_password(tmp_path, caplog, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(ca_file := tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        pem := tmp_path / "nats.pem"
    )
    with Cluster(tmp_path) as cluster:
        cluster.start_nats(
            "--tls", "--tlscert", pem, "--tlskey", pem, "--user", "benchgate", "--pass", "right-secret"
        )
        url = f"tls://benchgate:right-secret@127.0.0.1:{cluster.port('nats')}"
        bus, handled = JetStreamBus(url, ca_file), Queue()
        bus.consume(RunStored, "analysis", handled.put)
        bus.publish(RunStored(submission_id=1))
        assert handled.get(timeout=30).submission_id == 1
        bus.close()

        monkeypatch.setattr("benchgate.bus.jetstream._CONNECT_SECONDS", 1)
        for wrong in [(url.replace("right", "wrong"), ca_file), (url, None)]:
            with pytest.raises(Unavailable, match="BENCHGATE_NATS_URL") as refusal:
                JetStreamBus(*wrong)
            assert "-secret" not in caplog.text + str(refusal.value)
