"""A scan's report, with the histories of its largest findings."""

from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import urljoin

from benchgate.client.history import HistoryClient
from benchgate.model.identity import pool_of
from benchgate.model.reports import ScanReport
from benchgate.pages.charts import Chart, history_chart
from benchgate.pages.histories import history_of
from benchgate.pages.rendering import render_file
from benchgate.pages.site import Site
from benchgate.report.scan_pages import coverage_lines, finding_groups, outcome_word, scan_headline
from benchgate.v1.history_pb2 import ListSeriesRequest
from benchgate.v1.trend_pb2 import Finding, Watch

_CHARTS_IN_A_FILE = 40
_COMMITS_AROUND = 150


def render_scan_html(report: ScanReport, client: HistoryClient, watch: Watch) -> str:
    summary = report.summary
    site = Site(urljoin(summary.url, ".") if summary.url else "", summary.repository, watch.branch)
    return render_file("scan", site, **scan_context(report, client, watch, _CHARTS_IN_A_FILE, None))


def scan_context(
    report: ScanReport, client: HistoryClient, watch: Watch, chart_count: int, row_limit: int | None
) -> dict[str, Any]:
    groups = {title: findings for title, findings in finding_groups(report).items() if findings}
    # One chart shows all of a series' findings.
    charted: dict[tuple[str, ...], Finding] = {}
    for findings in groups.values():
        for each in findings:
            charted.setdefault((each.name, each.metric, *pool_of(each.environment)), each)
    return {
        "summary": report.summary,
        "status": outcome_word(report).replace("_", " "),
        "headline": scan_headline(report),
        "groups": groups,
        "row_limit": row_limit,
        "notes": list(coverage_lines(report.summary)),
        "charts": list(_charts(list(charted.values())[:chart_count], client, watch)),
    }


def _charts(
    findings: Sequence[Finding], client: HistoryClient, watch: Watch
) -> Iterator[tuple[Finding, Chart]]:
    for each in findings:
        request = ListSeriesRequest(watch=watch, name=each.name, metric=each.metric, allow_stale=True)
        if found := history_of(client, request, each.moves[0].series_id, each.unit):
            shown = range(each.earliest.position - _COMMITS_AROUND, each.latest.position + _COMMITS_AROUND)
            yield each, history_chart(*found, shown)
