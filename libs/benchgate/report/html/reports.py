"""A check's report and a scan's as HTML, with the worst rows drawn against their histories."""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any
from urllib.parse import urljoin

from benchgate.errors import BenchgateError, InvalidInput
from benchgate.model.identity import pool_of
from benchgate.model.reports import Report, ScanReport
from benchgate.report.causes import profiled_rows
from benchgate.report.headline import headline, notes
from benchgate.report.html.addresses import Site
from benchgate.report.html.charts import Chart, check_chart, history_chart
from benchgate.report.html.check_words import offers, section_blocks
from benchgate.report.html.explanations import Explanation, ReadProfile
from benchgate.report.html.rendering import render
from benchgate.report.scan_text import coverage_lines, finding_groups, scan_news
from benchgate.report.sections import sections
from benchgate.v1 import verdict_pb2 as pb
from benchgate.v1.gate_pb2 import CheckSummary
from benchgate.v1.history_pb2 import ListSeriesRequest, ListSeriesResponse, SeriesHistory
from benchgate.v1.trend_pb2 import Finding, ScanSummary, Watch

ReadSeries = Callable[[ListSeriesRequest], ListSeriesResponse]  # such as `HistoryClient.series`

_CHARTS_IN_A_FILE = 40
_MOST_FLAME_GRAPHS = 10
_STABLE_CHARTS = 2
_COMMITS_READ = 1000
_COMMITS_AROUND_FINDING = 150


def render_check_html(report: Report, read: ReadSeries, read_profile: ReadProfile) -> str:
    """Returns a check's page as one file."""
    summary = report.summary
    site = _site(summary.url, summary.revision.repository, summary.history_branch)
    context = check_context(report, report, read, read_profile, _CHARTS_IN_A_FILE, None)
    return render("check", site, is_file=True, **context)


def render_scan_html(report: ScanReport, read: ReadSeries, watch: Watch) -> str:
    """Returns a scan's page as one file."""
    summary = report.summary
    site = _site(summary.url, summary.repository, watch.branch)
    return render("scan", site, is_file=True, **scan_context(report, read, watch, _CHARTS_IN_A_FILE, None))


def _site(url: str, repository: str, branch: str) -> Site:
    """Returns where a file's links lead: to the server that has its page, if any has."""
    return Site(url and urljoin(url, "."), repository, branch)


def check_context(
    report: Report,
    shown: Report,
    read: ReadSeries,
    read_profile: ReadProfile,
    chart_count: int,
    row_limit: int | None,
) -> dict[str, Any]:
    """Returns what check.html needs. `shown` is the part of the report whose rows are listed."""
    drawable = (
        row for row in shown.rows if row.HasField("value") and row.status != pb.STATUS_MISSING_BASELINE
    )
    rows = list(islice(drawable, chart_count))
    rows = [row for row in rows if row.status != pb.STATUS_STABLE] or rows[:_STABLE_CHARTS]
    trouble, charts = [], []
    explanations = [Explanation(row) for row in profiled_rows(shown.rows)]
    try:
        for place, each in enumerate(explanations[: min(chart_count, _MOST_FLAME_GRAPHS)]):
            explanations[place] = Explanation.read(report.summary.revision.repository, each.row, read_profile)
        charts = list(_check_charts(report.summary, rows, read))
    except BenchgateError as error:  # a verdict does not depend on its illustration
        trouble.append(f"There are no charts: {error}.")
    listed = list(sections(shown, row_limit))
    return {
        "summary": report.summary,
        "is_doubtful": report.is_doubtful,
        "headline": headline(report),
        "notes": notes(report),
        "trouble": trouble,
        "blocking": [each for each in listed if section_blocks(each, report.summary)],
        "sections": [each for each in listed if not section_blocks(each, report.summary)],
        "offers": offers(shown),
        "omitted": 0,
        "explanations": explanations,
        "charts": charts,
    }


def scan_context(
    report: ScanReport, read: ReadSeries, watch: Watch, chart_count: int, row_limit: int | None
) -> dict[str, Any]:
    """Returns what scan.html needs."""
    groups = finding_groups(report)
    # One chart shows all of a series' findings.
    charted: dict[tuple[object, ...], Finding] = {}
    pools = {each.id: pool_of(each) for each in report.summary.environments}
    for each in chain(*groups.values()):
        charted.setdefault((each.name, each.metric, pools.get(each.environment.id)), each)
    charts = []
    for each in islice(charted.values(), chart_count):
        request = ListSeriesRequest(watch=watch, name=each.name, metric=each.metric, allow_stale=True)
        if found := _history_of(read, request, each.moves[0].series_id, each.unit):
            first, last = each.earliest.position, each.latest.position
            shown = range(first - _COMMITS_AROUND_FINDING, last + _COMMITS_AROUND_FINDING)
            charts.append((each, history_chart(*found, shown)))
    remarks = list(coverage_lines(report.summary))
    if left_out := len(charted) - len(charts):
        remarks.insert(0, f"The charts are of the worst {len(charts):,} series, and leave out {left_out:,}.")
    return {
        "summary": report.summary,
        "headline": scan_news(report, groups),
        "groups": groups,
        "row_limit": row_limit,
        "notes": remarks,
        "charts": charts,
    }


def _check_charts(
    summary: CheckSummary, rows: list[pb.Row], read: ReadSeries
) -> Iterator[tuple[pb.Row, Chart]]:
    watch = Watch(repository=summary.revision.repository, branch=summary.history_branch)
    for row in rows:
        request = ListSeriesRequest(watch=watch, name=row.name, metric=row.metric, commit_limit=_COMMITS_READ)
        found = _history_of(read, request, row.series_id, row.unit)
        if found and (chart := check_chart(*found, row, summary.revision)).tracks:
            yield row, chart


def _history_of(
    read: ReadSeries, request: ListSeriesRequest, series_id: int, unit: str
) -> tuple[SeriesHistory, ScanSummary] | None:
    """Returns the history that holds the series, or else the benchmark's on another machine, if any."""
    try:
        answer = read(request)
    except InvalidInput:
        return None
    alike = [each for each in answer.series if (each.state.name, each.state.unit) == (request.name, unit)]
    own = [each for each in alike if any(series_id in track.series_ids for track in each.state.tracks)]
    return ((own or alike)[0], answer.summary) if alike else None
