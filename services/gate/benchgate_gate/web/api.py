"""The gRPC read methods as JSON. A query names the request's fields, and the answer is the response."""

from typing import Any

from flask import Blueprint
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from benchgate.client.alerts import list_alerts
from benchgate.client.history import HistoryClient, RunClient
from benchgate.v1 import alert_board_pb2, history_pb2, runs_pb2
from benchgate_gate.web.exchange import asked, client

routes = Blueprint("api", __name__, url_prefix="/api")

_SERIES_PER_PAGE = 5  # each comes with all of its points

Json = dict[str, Any]


@routes.get("/repositories")
def repositories() -> Json:
    return _json(RunClient(client()).repositories(asked(runs_pb2.ListRepositoriesRequest())))


@routes.get("/benchmarks")
def benchmarks() -> Json:
    return _json(HistoryClient(client()).benchmarks(asked(history_pb2.ListBenchmarksRequest())))


@routes.get("/series")
def series() -> Json:
    request = asked(history_pb2.ListSeriesRequest(name="*", page_size=_SERIES_PER_PAGE))
    return _json(HistoryClient(client()).series(request))


@routes.get("/findings")
def findings() -> Json:
    return _json(HistoryClient(client()).findings(asked(history_pb2.ListFindingsRequest())))


@routes.get("/alerts")
def alerts() -> Json:
    return _json(list_alerts(client(), asked(alert_board_pb2.ListAlertsRequest())))


@routes.get("/runs")
def runs() -> Json:
    return _json(RunClient(client()).runs(asked(runs_pb2.ListRunsRequest())))


@routes.get("/benchmark-results")
def results() -> Json:
    return _json(RunClient(client()).results(asked(runs_pb2.ListResultsRequest())))


def _json(response: Message) -> Json:
    return MessageToDict(
        response, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
    )
