"""The pages about a branch's history: its benchmarks, one benchmark's charts, and what changed."""

from flask import Blueprint

from benchgate.client.history import HistoryClient
from benchgate.model.reports import ScanReport
from benchgate.report.html.charts import history_chart
from benchgate.report.html.reports import scan_context
from benchgate.v1 import history_pb2 as pb
from benchgate_gate.web.exchange import from_query, history_client, may_wait, page

histories = Blueprint("histories", __name__)

_USUAL_COMMITS = 1000  # about one for each column of pixels
_CHARTS_PER_PAGE = 10
_CHARTS_PER_REPORT = 4
_FINDINGS_PER_SECTION = 200


@histories.get("/")
def benchmarks() -> str:
    asked = from_query(pb.ListBenchmarksRequest(allow_stale=True))
    return page("benchmarks", request=asked, answer=history_client().benchmarks(asked))


@histories.get("/benchmark")
def benchmark() -> str:
    asked = pb.ListSeriesRequest(
        allow_stale=True, commit_limit=_USUAL_COMMITS, page_size=_CHARTS_PER_PAGE, explain=True
    )
    answer = history_client().series(from_query(asked))
    charts = [history_chart(history, answer.summary) for history in answer.series]
    return page("benchmark", request=asked, answer=answer, charts=charts)


@histories.get("/changes")
def changes() -> str:
    asked = from_query(pb.ListFindingsRequest(allow_stale=True))
    pages = HistoryClient.pages(history_client().findings, asked)
    report = ScanReport(pages[0].summary, [each for part in pages for each in part.findings])
    context = scan_context(report, read_series, asked.watch, _CHARTS_PER_REPORT, _FINDINGS_PER_SECTION)
    return page("scan", **context)


def read_series(asked: pb.ListSeriesRequest) -> pb.ListSeriesResponse:
    """Reads a chart's history from the last scan. A page does not wait for a newer one."""
    asked.allow_stale, asked.no_wait = True, not may_wait()
    return history_client().series(asked)
