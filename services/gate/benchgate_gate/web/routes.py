"""The JSON API, and the pages of alerts and runs. A query names the fields of a gRPC request, which the route sends."""

from collections.abc import Callable
from typing import Any

from flask import Blueprint, Response, g
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message
from werkzeug.exceptions import NotFound

from benchgate.formats.profiles.packing import unpack
from benchgate.formats.profiles.pprof import write_pprof
from benchgate.v1 import history_pb2 as pb
from benchgate.v1.alert_board_pb2 import ListAlertsRequest
from benchgate.v1.review_pb2 import ListDecisionsRequest, ListPushesRequest
from benchgate.v1.runs_pb2 import (
    GetProfileRequest,
    ListRepositoriesRequest,
    ListResultsRequest,
    ListRunsRequest,
)
from benchgate_gate.web.exchange import (
    alert_client,
    from_query,
    history_client,
    page,
    refuse_unknown_parameters,
    review_client,
    run_client,
)
from benchgate_gate.web.histories import has_history

routes = Blueprint("pages", __name__)

_SERIES_PER_ANSWER = 5  # each comes with all of its points
_ALERTS_PER_PAGE = 25

_API: dict[str, Callable[[], Message]] = {
    "repositories": lambda: run_client().repositories(from_query(ListRepositoriesRequest())),
    "benchmarks": lambda: history_client().benchmarks(from_query(pb.ListBenchmarksRequest())),
    "series": lambda: history_client().series(
        from_query(pb.ListSeriesRequest(name="*", page_size=_SERIES_PER_ANSWER))
    ),
    "findings": lambda: history_client().findings(from_query(pb.ListFindingsRequest())),
    "overview": lambda: history_client().overview(from_query(pb.GetOverviewRequest())),
    "compare": lambda: history_client().compare(from_query(pb.CompareRequest())),
    "alerts": lambda: alert_client().alerts(from_query(ListAlertsRequest())),
    "checks": lambda: review_client().pushes(from_query(ListPushesRequest())),
    "decisions": lambda: review_client().decisions(from_query(ListDecisionsRequest())),
    "runs": lambda: run_client().runs(from_query(ListRunsRequest())),
    "benchmark-results": lambda: run_client().results(from_query(ListResultsRequest())),
}


@routes.get("/api/<name>")
def api(name: str) -> dict[str, Any]:
    if name not in _API:
        raise NotFound
    answer = _API[name]()
    refuse_unknown_parameters()
    return MessageToDict(answer, preserving_proto_field_name=True, always_print_fields_with_no_presence=True)


@routes.get("/alerts")
def alerts() -> str:
    asked = from_query(ListAlertsRequest(page_size=_ALERTS_PER_PAGE))
    return page("alerts", request=asked, answer=alert_client().alerts(asked))


@routes.get("/profile")
def profile() -> Response:
    answer = run_client().profile(from_query(GetProfileRequest()))
    if not answer.HasField("profile"):
        raise NotFound("There is no such profile, or it has expired.")
    return Response(write_pprof(unpack(answer.profile)), mimetype="application/octet-stream")


@routes.get("/runs")
def runs() -> str:
    asked = from_query(ListRunsRequest())
    return page("runs", request=asked, answer=run_client().runs(asked))


@routes.get("/runs/<path:key>", defaults={"kind": "run"})
@routes.get("/batches/<path:key>", defaults={"kind": "batch"})
def results(kind: str, key: str) -> str:
    key = key.replace("%2F", "/")  # cheroot decodes all else
    asked = from_query(ListResultsRequest(run_id=key) if kind == "run" else ListResultsRequest(batch_id=key))
    found = run_client().runs(
        ListRunsRequest(repository=asked.repository, run_id=asked.run_id, batch_id=asked.batch_id)
    )
    if not found.runs:
        raise NotFound(f"{asked.repository} has no {kind} {key}.")
    answer = run_client().results(asked)
    context = {"kind": kind, "key": key, "request": asked, "answer": answer}
    if not asked.name:
        return page("results", runs=found, **context)
    if not answer.results:
        raise NotFound(f"This {kind} has no benchmark {asked.name[:200]!r}.")
    return page("samples", has_history=has_history(asked.name, g.branch), **context)
