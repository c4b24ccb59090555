"""What an OTLP collector is sent while a regression travels from the command line to a team."""

import json
from collections import defaultdict

from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from benchgate.client import Client
from benchgate.client.alerts import AlertClient
from benchgate.v1.alert_pb2 import CHANNEL_WEBHOOK, Subscription
from tests.support.cluster import Cluster, eventually
from tests.support.project import Project
from tests.support.receivers import WebReceiver


def traces(collector):
    names = defaultdict(set)
    for post in list(collector.posts):
        for resource in (
            ExportTraceServiceRequest.FromString(post.body).resource_spans
            if post.path == "/v1/traces"
            else ()
        ):
            for span in (span for scope in resource.scope_spans for span in scope.spans):
                names[span.trace_id].add(span.name)
    return list(names.values())


def metrics(collector):
    return {
        metric.name
        for post in list(collector.posts)
        if post.path == "/v1/metrics"
        for resource in ExportMetricsServiceRequest.FromString(post.body).resource_metrics
        for scope in resource.scope_metrics
        for metric in scope.metrics
    }


def test_one_trace_runs_from_the_command_to_the_alert(tmp_path):
    with Cluster(tmp_path) as cluster, WebReceiver() as collector, WebReceiver() as team:
        cluster.start_nats()
        cluster.start_clickhouse()
        exporting = {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url}
        promptly = {"OTEL_BSP_SCHEDULE_DELAY": "200", "OTEL_METRIC_EXPORT_INTERVAL": "500"}
        settings = {"BENCHGATE_SWEEP_SECONDS": "0", "BENCHGATE_ALERT_TARGETS": team.url}
        cluster.start_services("ingest", "analysis", "gate", "alert", **exporting, **promptly, **settings)
        project = Project.create(tmp_path / "project", cluster.address)
        with Client(cluster.address) as client:
            subscription = Subscription(name="team", channel=CHANNEL_WEBHOOK, target=team.url)
            AlertClient(client, project.repository).put_subscription(subscription)
        project.history(12)

        # From here each command is a process of its own, as in CI.
        project.server, project.env = None, exporting | {"BENCHGATE_SERVER": cluster.address}
        project.history(3, Parse=300)
        eventually(lambda: team.posts, seconds=120)

        path = {
            "benchgate submit",
            "/benchgate.v1.IngestService/Submit",
            "analysis RunStored",
            "scan",
            "deliver alert",
        }
        eventually(lambda: any(path <= names for names in traces(collector)))
        wanted = {"rpc.duration", "event.duration", "consumer.lag", "alert.deliveries"}
        eventually(lambda: {f"benchgate.{name}" for name in wanted} <= metrics(collector))

        cluster.kill("nats")
        lines = eventually(lambda: [line for line in cluster.log("gate").splitlines() if "not ready" in line])
        assert json.loads(lines[0]).keys() >= {"timestamp", "level", "logger", "event"}
