"""The pages about a history: how it is doing, a benchmark's charts, what changed, and two versions compared."""

from flask import Blueprint, Response, g

from benchgate.client.history import HistoryClient
from benchgate.errors import BenchgateError, InvalidInput
from benchgate.model.reports import ScanReport
from benchgate.report.comparison_text import render_comparison_markdown
from benchgate.report.html.charts import history_chart, siblings_chart, suite_chart
from benchgate.report.html.comparisons import comparison_context
from benchgate.report.html.reports import scan_context
from benchgate.v1 import history_pb2 as pb
from benchgate.v1.trend_pb2 import Watch
from benchgate_gate.web.exchange import (
    argument,
    from_query,
    history_client,
    may_wait,
    page,
    refuse_unknown_parameters,
)

histories = Blueprint("histories", __name__)

_BENCHMARKS_PER_PAGE = 50
_USUAL_COMMITS = 1000  # about one for each column of pixels
_CHARTS_PER_PAGE = 10
_CHARTS_PER_REPORT = 2
_FINDINGS_PER_SECTION = 100


@histories.get("/")
def benchmarks() -> str:
    asked = from_query(pb.ListBenchmarksRequest(allow_stale=True, page_size=_BENCHMARKS_PER_PAGE))
    wanted = argument("metric")
    answer = history_client().benchmarks(asked)
    if asked.search or asked.status or asked.condition or asked.page_token or not answer.conditions:
        return page("benchmarks", request=asked, answer=answer, overview=None)
    overview = history_client().overview(from_query(pb.GetOverviewRequest(allow_stale=True)))
    metrics = list(dict.fromkeys(each.metric for each in overview.trends))
    lead = next((each for each in overview.trends if each.metric == wanted or wanted not in metrics), None)
    trends = [
        each for each in overview.trends if lead and (each.metric, each.unit) == (lead.metric, lead.unit)
    ]
    charts = [suite_chart(overview, trends)] if trends else []
    context = {"overview": overview, "metrics": metrics, "trends": trends, "charts": charts}
    return page("benchmarks", request=asked, answer=answer, **context)


@histories.get("/benchmark")
def benchmark() -> str:
    asked = pb.ListSeriesRequest(
        allow_stale=True, commit_limit=_USUAL_COMMITS, page_size=_CHARTS_PER_PAGE, explain=True, siblings=True
    )
    from_query(asked)
    try:
        answer = history_client().series(asked)
    except InvalidInput:
        if not ((asked.machine or asked.watch.branch) and has_history(asked.name, branch="")):
            raise
        return page("elsewhere", name=asked.name)  # a switch has led here
    charts = [history_chart(history, answer.summary, tags=answer.tags) for history in answer.series]
    siblings = siblings_chart(answer) if answer.siblings else None
    return page("benchmark", request=asked, answer=answer, charts=charts, siblings=siblings)


@histories.get("/changes")
def changes() -> str:
    asked = from_query(pb.ListFindingsRequest(allow_stale=True))
    pages = HistoryClient.pages(history_client().findings, asked)
    report = ScanReport(pages[0].summary, [each for part in pages for each in part.findings])

    def read_own(wanted: pb.ListSeriesRequest) -> pb.ListSeriesResponse:
        wanted.machine = asked.machine
        return read_series(wanted)

    context = scan_context(report, read_own, asked.watch, _CHARTS_PER_REPORT, _FINDINGS_PER_SECTION)
    return page("scan", **context)


@histories.get("/compare")
def compare() -> tuple[str, int]:
    asked = from_query(pb.CompareRequest(allow_stale=True))
    form = {"request": asked, "refs": history_client().refs(asked.watch.repository)}
    if not asked.old:
        return page("compare", answer=None, problem="", **form), 200
    try:
        answer = history_client().compare(asked)
    except InvalidInput as error:  # the form stays, to try other names
        return page("compare", answer=None, problem=str(error), **form), 400
    return page("compare", answer=answer, problem="", **form, **comparison_context(answer)), 200


@histories.get("/release-notes")
def release_notes() -> Response:
    asked = from_query(pb.CompareRequest(allow_stale=True))
    refuse_unknown_parameters()
    answer = history_client().compare_all(asked)
    return Response(
        render_comparison_markdown(answer, asked.watch.repository, every_row=False), mimetype="text/plain"
    )


def read_series(asked: pb.ListSeriesRequest) -> pb.ListSeriesResponse:
    """Reads a chart's history from the last scan. A page does not wait for a newer one."""
    asked.allow_stale, asked.no_wait = True, not may_wait()
    return history_client().series(asked)


def has_history(name: str, branch: str) -> bool:
    """Returns whether the benchmark has a page. One that only a change has measured has none yet."""
    watch = Watch(repository=g.repository, branch=branch)
    try:
        found = read_series(pb.ListSeriesRequest(watch=watch, name=name, commit_limit=1, page_size=1))
    except BenchgateError:
        return False
    return found.series[0].state.name == name
