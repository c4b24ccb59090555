"""The pages, and the JSON API. A query names the fields of a gRPC request, which the route sends."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from flask import Blueprint, Response, request
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message
from werkzeug.exceptions import NotFound

from benchgate.client.alerts import list_alerts
from benchgate.errors import InvalidInput
from benchgate.formats.profiles.packing import unpack
from benchgate.formats.profiles.pprof import write_pprof
from benchgate.model.patterns import matches
from benchgate.report.html.reports import check_context
from benchgate.v1 import history_pb2 as pb
from benchgate.v1.alert_board_pb2 import ListAlertsRequest
from benchgate.v1.records_pb2 import Revision
from benchgate.v1.runs_pb2 import (
    GetProfileRequest,
    ListRepositoriesRequest,
    ListResultsRequest,
    ListRunsRequest,
)
from benchgate.v1.verdict_pb2 import Comparison
from benchgate_gate.web.exchange import client, from_query, history_client, may_wait, page, run_client
from benchgate_gate.web.histories import read_series

routes = Blueprint("pages", __name__)

_CHARTS_PER_REPORT = 4
_SERIES_PER_ANSWER = 5  # each comes with all of its points
_ALERTS_PER_PAGE = 25
_ROWS_PER_SECTION = 100
_ROWS_LISTED_IN_FULL = 300
_VERDICT_SECONDS = 10.0  # an old verdict has been dropped, and is worked out again
_SHORT_HASH = re.compile(r"[0-9a-f]{7,39}")

_API: dict[str, Callable[[], Message]] = {
    "repositories": lambda: run_client().repositories(from_query(ListRepositoriesRequest())),
    "benchmarks": lambda: history_client().benchmarks(from_query(pb.ListBenchmarksRequest())),
    "series": lambda: history_client().series(
        from_query(pb.ListSeriesRequest(name="*", page_size=_SERIES_PER_ANSWER))
    ),
    "findings": lambda: history_client().findings(from_query(pb.ListFindingsRequest())),
    "alerts": lambda: list_alerts(client(), from_query(ListAlertsRequest())),
    "runs": lambda: run_client().runs(from_query(ListRunsRequest())),
    "benchmark-results": lambda: run_client().results(from_query(ListResultsRequest())),
}


@routes.get("/api/<name>")
def api(name: str) -> dict[str, Any]:
    if name not in _API:
        raise NotFound
    return MessageToDict(
        _API[name](), preserving_proto_field_name=True, always_print_fields_with_no_presence=True
    )


@routes.get("/alerts")
def alerts() -> str:
    asked = from_query(ListAlertsRequest(page_size=_ALERTS_PER_PAGE))
    return page("alerts", request=asked, answer=list_alerts(client(), asked))


@routes.get("/check")
def check() -> str:
    comparison = from_query(Comparison())
    comparison.unrecorded = True  # an address can name any branch, pull request or base
    _complete_hash(comparison.revision)
    report = shown = client().check(comparison, wait_seconds=_VERDICT_SECONDS if may_wait() else 0)
    if name := request.args.get("name", ""):
        pattern = f"*{name.casefold()}*"
        rows = [row for row in report.rows if row.name == name]
        rows = rows or [row for row in report.rows if matches(pattern, row.name.casefold())]
        shown = replace(report, rows=rows[:_ROWS_LISTED_IN_FULL], vanished=[])
    limit = _ROWS_PER_SECTION if len(shown.rows) > _ROWS_LISTED_IN_FULL else None
    context = check_context(report, shown, read_series, run_client().profile, _CHARTS_PER_REPORT, limit)
    return page("check", name=name, found=len(rows) if name else 0, **context)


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
    return page("results", kind=kind, key=key, runs=found, request=asked, answer=run_client().results(asked))


def _complete_hash(revision: Revision) -> None:
    """Replaces the start of a hash, which is all that reports show, with the whole."""
    if not _SHORT_HASH.fullmatch(revision.commit):
        return
    answer = run_client().runs(ListRunsRequest(repository=revision.repository, commit=revision.commit))
    commits = {each.run.revision.commit for each in answer.runs}
    if len(commits) == 1:
        revision.commit = commits.pop()
    elif commits and revision.commit not in commits:
        raise InvalidInput(f"several commits start with {revision.commit}; give more of the hash")
