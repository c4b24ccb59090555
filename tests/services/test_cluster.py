"""The four services as separate processes, on a real nats-server and ClickHouse over HTTP."""

import threading
from queue import Queue

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from benchgate.client import Client
from benchgate.client.alerts import AlertClient
from benchgate.formats.model import Result
from benchgate.v1 import verdict_pb2 as pb
from benchgate.v1.alert_pb2 import CHANNEL_STREAM, CHANNEL_WEBHOOK, Subscription
from benchgate.v1.events_pb2 import RunAnalyzed
from benchgate.v1.gate_pb2 import CHECK_STATUS_FAILURE, CHECK_STATUS_PENDING
from tests.support.cluster import Cluster, eventually, plain_subscriber
from tests.support.receivers import WebReceiver
from tests.support.runs import comparison, edge, new_repository, timing, upload

pytestmark = pytest.mark.slow

STEADY = {f"steady{number}": 1.0 for number in range(8)}


def rows_of(messages, commit):
    rows = []
    while True:
        event = RunAnalyzed.FromString(messages.get(timeout=90).data)
        if event.revision.commit == commit:
            rows += event.rows
            if event.part == event.part_count:
                return rows, event.part_count


def test_nats_alone_carries_the_work(cluster):
    cluster.start_services("ingest", "analysis", "gate", "alert", BENCHGATE_SWEEP_SECONDS="0")
    repository = new_repository()
    many = {f"{'a long name ' * 20}{number}": 1.0 for number in range(5000)}  # over NATS's 1 MiB
    base = [timing(name, 1.0) for name in ("slower", "faster", "same", "failing", "unit", "skipped")]
    head = [
        timing("slower", 2.0),
        timing("faster", 0.5),
        timing("same", 1.0),
        timing("new", 1.0),
        Result("failing", "time", "s", True, None, error="it crashed"),
        Result("skipped", "time", "s", True, None, error="no GPU", skipped=True),
        Result("unit", "time", "count", True, 3.0),
        *(timing(name, seconds) for name, seconds in many.items()),
    ]
    with (
        Client(cluster.address) as client,
        plain_subscriber(cluster.nats_url, "benchgate.v1.RunAnalyzed") as messages,
    ):
        client.submit([upload(repository, "base", base)], [edge("base")])
        client.submit([upload(repository, "head", head, branch="feature")], [edge("head", "base")])

        rows, parts = rows_of(messages, "head")
        assert parts > 1
        assert len(rows) == len(head)
        assert {row.name: row.status for row in rows if row.name not in many} == {
            "slower": pb.STATUS_REGRESSED,
            "faster": pb.STATUS_IMPROVED,
            "same": pb.STATUS_STABLE,
            "new": pb.STATUS_MISSING_BASELINE,
            "failing": pb.STATUS_ERRORED,
            "skipped": pb.STATUS_INSUFFICIENT,
            "unit": pb.STATUS_NOT_COMPARABLE,
        }
        report = client.check(comparison(repository, "head"))
        assert (report.summary.status, list(report.rows)) == (CHECK_STATUS_FAILURE, rows)
        # No verdict is stored for these settings, so the gate has to wake analysis.
        assert (
            len(client.check(comparison(repository, "head", settings={"text": 'ignore = ["a *"]'})).rows) == 7
        )

        assert_team_hears_of_a_regression(client)
    with grpc.insecure_channel(f"127.0.0.1:{cluster.port('gate')}") as channel:
        health = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
        assert health.status == health_pb2.HealthCheckResponse.SERVING
        assert "benchgate.v1.GateService" in ProtoReflectionDescriptorDatabase(channel).get_services()


def test_the_sweep_does_the_work_when_every_message_is_dropped(cluster, tmp_path):
    (tmp_path / "void").mkdir()
    with Cluster(tmp_path / "void") as void:
        # Analysis has a NATS server to itself, so it hears nobody and nobody hears it.
        void.start_nats()
        cluster.start_services("analysis", BENCHGATE_SWEEP_SECONDS="0.2", BENCHGATE_NATS_URL=void.nats_url)
        cluster.start_services("ingest", "gate", "alert", BENCHGATE_SWEEP_SECONDS="0.2")
        repository = new_repository()
        with Client(cluster.address) as client:
            client.submit(
                [upload(repository, "head", {"parse": 2.0}, branch="feature")], [edge("head", "base")]
            )
            assert client.check(comparison(repository, "head")).summary.status != CHECK_STATUS_PENDING
            client.submit([upload(repository, "base", {"parse": 1.0})], [edge("base")])
            assert client.check(comparison(repository, "head")).summary.status == CHECK_STATUS_FAILURE
            assert_team_hears_of_a_regression(client)


def test_two_of_each_service_alert_once_and_a_delivery_survives_their_death(cluster):
    with WebReceiver() as receiver, Client(cluster.address) as client:
        receiver.answer = lambda post: 503
        variables = {"BENCHGATE_SWEEP_SECONDS": "0.5", "BENCHGATE_ALERT_TARGETS": receiver.url}
        cluster.start_services("ingest", "analysis", "analysis2", "alert", "alert2", **variables)
        repository = new_repository()
        alerts = AlertClient(client, repository)
        alerts.put_subscription(Subscription(name="team", channel=CHANNEL_WEBHOOK, target=receiver.url))
        submit_a_regression(client, repository)
        eventually(lambda: receiver.posts)
        cluster.kill("alert")
        cluster.kill("alert2")
        receiver.answer = lambda post: 200
        cluster.start_services("alert", "gate", **variables)
        eventually(lambda: not alerts.subscriptions()[0].pending_count)
        assert len({post.headers["webhook-id"] for post in receiver.posts}) == 1
        assert [alert.finding_count for alert in alerts.alerts(everything=True)] == [1]


def assert_team_hears_of_a_regression(client):
    repository, heard = new_repository(), Queue()
    alerts = AlertClient(client, repository)
    alerts.put_subscription(Subscription(name="team", channel=CHANNEL_STREAM))
    events = alerts.events("team", follow=True)
    threading.Thread(target=lambda: heard.put(next(events)), daemon=True).start()
    submit_a_regression(client, repository)
    alert = heard.get(timeout=90).alert
    assert (alert.likeliest.commit, [each.name for each in alert.findings]) == ("c12", ["parse"])


def submit_a_regression(client, repository):
    for number in range(16):
        results = STEADY | {"parse": 2.0 if number >= 12 else 1.0}
        client.submit(
            [upload(repository, f"c{number}", results)], [edge(f"c{number}", number and f"c{number - 1}")]
        )
