"""The pages about a branch's history. They show the last scan, and do not wait for a newer one."""

from flask import Blueprint

from benchgate.client.alerts import list_alerts
from benchgate.client.history import HistoryClient
from benchgate.model.reports import ScanReport
from benchgate.pages.charts import history_chart
from benchgate.pages.scan import scan_context
from benchgate.v1 import history_pb2 as pb
from benchgate.v1.alert_board_pb2 import ListAlertsRequest
from benchgate_gate.web.exchange import asked, client, page

routes = Blueprint("history", __name__)

_USUAL_COMMITS = 1000  # about one for each column of pixels
_CHARTS_PER_PAGE = 10
_CHARTED_FINDINGS = 4
_ALERTS_PER_PAGE = 25
_FINDINGS_PER_SECTION = 200


@routes.get("/")
def benchmarks() -> str:
    request = asked(pb.ListBenchmarksRequest(allow_stale=True))
    return page("benchmarks", request=request, answer=HistoryClient(client()).benchmarks(request))


@routes.get("/benchmark")
def benchmark() -> str:
    request = asked(
        pb.ListSeriesRequest(
            allow_stale=True, commit_limit=_USUAL_COMMITS, page_size=_CHARTS_PER_PAGE, explain=True
        )
    )
    answer = HistoryClient(client()).series(request)
    charts = [history_chart(history, answer.summary) for history in answer.series]
    return page("benchmark", request=request, answer=answer, charts=charts)


@routes.get("/changes")
def changes() -> str:
    history = HistoryClient(client())
    request = asked(pb.ListFindingsRequest(allow_stale=True))
    pages = history.pages(history.findings, request)
    report = ScanReport(pages[0].summary, [each for part in pages for each in part.findings])
    return page(
        "scan", **scan_context(report, history, request.watch, _CHARTED_FINDINGS, _FINDINGS_PER_SECTION)
    )


@routes.get("/alerts")
def alerts() -> str:
    request = asked(ListAlertsRequest(page_size=_ALERTS_PER_PAGE))
    return page("alerts", request=request, answer=list_alerts(client(), request))
