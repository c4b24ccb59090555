"""A check's report, with its worst rows drawn against their histories."""

from collections.abc import Iterator
from itertools import islice
from typing import Any
from urllib.parse import urljoin

from benchgate.client.history import HistoryClient
from benchgate.errors import BenchgateError
from benchgate.model.reports import Report, is_worse
from benchgate.pages.charts import Chart, history_chart
from benchgate.pages.histories import history_of
from benchgate.pages.rendering import render_file
from benchgate.pages.site import Site
from benchgate.report.headline import headline, notes, status_word
from benchgate.report.sections import environment_labels, sections
from benchgate.report.words import describe_move, short_commit
from benchgate.v1 import verdict_pb2 as pb
from benchgate.v1.gate_pb2 import CheckSummary
from benchgate.v1.history_pb2 import ListSeriesRequest, SeriesHistory
from benchgate.v1.trend_pb2 import Watch

_CHARTS_IN_A_FILE = 40
_STABLE_CHARTS = 2
_COMMITS_SHOWN = 60  # before the baseline: enough to see the noise, and few enough to see each point
_COMMITS_READ = 1000


def render_check_html(report: Report, client: HistoryClient) -> str:
    summary = report.summary
    site = Site(
        urljoin(summary.url, ".") if summary.url else "", summary.revision.repository, summary.history_branch
    )
    return render_file("check", site, **check_context(report, report, client, _CHARTS_IN_A_FILE, None))


def check_context(
    report: Report,
    shown: Report,
    client: HistoryClient,
    chart_count: int,
    row_limit: int | None,
    *,
    allow_stale: bool = False,
) -> dict[str, Any]:
    """`shown` is the part of the report whose rows are listed."""
    drawable = (
        row for row in shown.rows if row.HasField("value") and row.status != pb.STATUS_MISSING_BASELINE
    )
    rows = list(islice(drawable, chart_count))
    rows = [row for row in rows if row.status != pb.STATUS_STABLE] or rows[:_STABLE_CHARTS]
    remarks, charts = notes(report), []
    try:
        charts = list(_charts(report.summary, rows, client, allow_stale))
    except BenchgateError as error:  # a verdict does not depend on its illustration
        remarks.append(f"There are no charts: {error}.")
    return {
        "summary": report.summary,
        "status": status_word(report).replace("_", " "),
        "is_doubtful": report.is_doubtful,
        "headline": headline(report),
        "notes": remarks,
        "sections": list(sections(shown, row_limit)),
        "labels": environment_labels(report.summary.environments),
        "charts": charts,
    }


def _charts(
    summary: CheckSummary, rows: list[pb.Row], client: HistoryClient, allow_stale: bool
) -> Iterator[tuple[pb.Row, Chart]]:
    watch = Watch(repository=summary.revision.repository, branch=summary.history_branch)
    for row in rows:
        request = ListSeriesRequest(
            watch=watch, name=row.name, metric=row.metric, commit_limit=_COMMITS_READ, allow_stale=allow_stale
        )
        if found := history_of(client, request, row.series_id, row.unit):
            history, scan = _as_judged(found[0], row), found[1]
            chart = history_chart(history, scan, _ancestry(history, row, summary))
            chart.candidate = _candidate(row, summary)
            if chart.tracks:
                yield row, chart


def _as_judged(history: SeriesHistory, row: pb.Row) -> SeriesHistory:
    """The row's own machine alone, if the branch has it, and with the noise that the verdict states."""
    tracks = history.state.tracks
    own = next((index for index, track in enumerate(tracks) if row.series_id in track.series_ids), None)
    if own is not None:
        for column in (tracks, history.points):
            del column[own + 1 :], column[:own]
        if row.HasField("noise_percent") and row.HasField("baseline"):
            tracks[0].level, tracks[0].noise = row.baseline, abs(row.baseline) * row.noise_percent / 100
    return history


def _ancestry(history: SeriesHistory, row: pb.Row, summary: CheckSummary) -> range:
    """What the branch did after the baseline had no part in the verdict."""
    places = {
        commit: position
        for points in history.points
        for commit, position in zip(points.commits, points.positions, strict=True)
    }
    positions = sorted(places.values())
    ends = [
        places[each] + 1 for each in (row.baseline_commit, summary.revision.base_commit) if each in places
    ]
    end = ends[0] if ends else places.get(summary.revision.commit, max(positions, default=0) + 1)
    return range(min([each for each in positions if each < end][-_COMMITS_SHOWN:], default=0), end)


def _candidate(row: pb.Row, summary: CheckSummary) -> dict[str, Any]:
    has_baseline = row.HasField("baseline")
    return {
        "y": row.value,
        "commit": summary.revision.commit,
        "name": short_commit(summary.revision.commit),
        "kind": "regressed" if is_worse(row) else "improved" if row.status == pb.STATUS_IMPROVED else "text",
        "move": describe_move(row.baseline, row.value, row.unit, row.lower_is_better) if has_baseline else "",
        "baseline": row.baseline if has_baseline else None,
        "limit": row.limit if row.HasField("limit") else None,
    }
