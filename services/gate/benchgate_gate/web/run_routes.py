"""The pages of runs and batches."""

from flask import Blueprint
from werkzeug.exceptions import NotFound

from benchgate.client.history import RunClient
from benchgate.report.sections import environment_labels
from benchgate.v1 import runs_pb2 as pb
from benchgate_gate.web.exchange import asked, client, page

routes = Blueprint("runs", __name__)


@routes.get("/runs")
def runs() -> str:
    request = asked(pb.ListRunsRequest())
    return page("runs", request=request, answer=RunClient(client()).runs(request))


@routes.get("/runs/<path:key>")
def run(key: str) -> str:
    return _results("run", pb.ListResultsRequest(run_id=_decoded(key)))


@routes.get("/batches/<path:key>")
def batch(key: str) -> str:
    return _results("batch", pb.ListResultsRequest(batch_id=_decoded(key)))


def _decoded(key: str) -> str:
    return key.replace("%2F", "/")  # cheroot decodes all else


def _results(kind: str, request: pb.ListResultsRequest) -> str:
    service, request = RunClient(client()), asked(request)
    key = request.run_id or request.batch_id
    found = service.runs(
        pb.ListRunsRequest(repository=request.repository, run_id=request.run_id, batch_id=request.batch_id)
    )
    if not found.runs:
        raise NotFound(f"{request.repository} has no {kind} {key}.")
    answer = service.results(request)
    labels = environment_labels(answer.environments)
    return page("results", kind=kind, key=key, runs=found, request=request, answer=answer, labels=labels)
