"""A series for a terminal: its chart, its findings, and why there are not more."""

from textwrap import indent

import plotext
from click import style

from benchgate.model.reports import is_reported
from benchgate.report.finding_words import UNJUDGED, describe_signature, describe_suspect
from benchgate.report.places import place_labels
from benchgate.report.scan_text import finding_rows
from benchgate.report.sections import NAME_COLUMN, without_empty_columns
from benchgate.report.standing_words import Today
from benchgate.report.text import text_table
from benchgate.report.words import amount, count_of, day_of, printable, short_commit
from benchgate.v1.history_pb2 import SeriesHistory
from benchgate.v1.trend_pb2 import ScanSummary

_CHART_ROWS = 16
_TICKS = 4
_MARKERS = "•x+o*#"  # one for each machine, since colour is lost in a log


def render_series(history: SeriesHistory, summary: ScanSummary, width: int, *, with_points: bool) -> str:
    state, labels = history.state, place_labels(summary.environments)
    title = style(printable(f"{state.name} ({state.metric})"), bold=True)
    today = Today.of(state)
    where = today.where(labels) if len(state.tracks) > 1 and today.standing else ""
    lines = [f"{title}: " + printable(", ".join(filter(None, [today.condition, today.sentence, where])))]
    if any(points.values for points in history.points):
        lines.append(_chart(history, width))
    for index, (track, points) in enumerate(zip(state.tracks, history.points, strict=True)):
        facts = [Today(state, index).where(labels), count_of(len(points.values), "commit")]
        if points.values:
            facts.append(f"newest {amount(points.values[-1], state.unit)}")
        if track.HasField("level"):
            facts.append(f"level {amount(track.level, state.unit)} ± {amount(track.noise, state.unit)}")
        if len(state.tracks) > 1:
            facts.append(Today(state, index).move)
        lines.append(printable(f"{_MARKERS[index % len(_MARKERS)]} {', '.join(filter(None, facts))}"))
    if with_points:
        lines += ["", indent(text_table(_point_rows(history, labels)), "  ")]
    if history.findings:
        rows = [
            {column: text for column, text in row.items() if column not in (NAME_COLUMN, "metric", "today")}
            for row in finding_rows(summary, history.findings)
        ]
        lines += ["", indent(text_table(rows), "  "), ""]
    notes = [
        f"Blessed at {short_commit(each.place.commit)} by {describe_signature(each.signature)}"
        for each in history.blessings
    ]
    if state.unjudged:
        notes.append(f"Not judged: {UNJUDGED[state.unjudged]}.")
    elif not history.findings:
        notes.append("No findings.")
    if history.HasField("suspect"):
        notes.append(f"Not reported: {describe_suspect(history.suspect, state)}.")
    return "\n".join([*lines, *map(printable, notes)]).rstrip()


def _chart(history: SeriesHistory, width: int) -> str:
    """Returns the series' chart in characters, with a vertical line at each finding."""
    figure = plotext.figure
    figure.clear()
    plotext.terminal.limit(False, False)
    figure.plot_size(width, _CHART_ROWS)
    commits = {
        position: commit
        for points in history.points
        for position, commit in zip(points.positions, points.commits, strict=True)
    }
    positions = sorted(commits)
    for finding in filter(is_reported, history.findings):
        if finding.likeliest.position >= positions[0]:
            figure.line(finding.likeliest.position, orientation="vertical")
    for index, points in enumerate(history.points):
        if points.values:
            marker = _MARKERS[index % len(_MARKERS)]
            figure.draw(figure.signal(list(points.positions), list(points.values), marker=marker))
    ticks = sorted({positions[step * (len(positions) - 1) // _TICKS] for step in range(_TICKS + 1)})
    figure.ruler("x").ticks(ticks, [printable(short_commit(commits[each]))[:12] for each in ticks])
    values = [value for points in history.points for value in points.values]
    low, high = min(values), max(values)
    levels = sorted({low + step * (high - low) / _TICKS for step in range(_TICKS + 1)})
    figure.ruler("y").ticks(levels, [printable(amount(each, history.state.unit))[:20] for each in levels])
    return "\n".join(line.rstrip() for line in figure.build().string(colorless=True).splitlines())


def _point_rows(history: SeriesHistory, labels: dict[int, str]) -> list[dict[str, str]]:
    rows = [
        (
            points.positions[index],
            {
                "commit": short_commit(points.commits[index]),
                "date": day_of(points.unix_times[index]),
                "value": amount(value, history.state.unit),
                "where": labels[track.environment_id],
                "run": points.run_ids[index]
                + (f" and {more} more" if (more := points.run_counts[index] - 1) else ""),
                "subject": points.subjects[index],
            },
        )
        for track, points in zip(history.state.tracks, history.points, strict=True)
        for index, value in enumerate(points.values)
    ]
    return without_empty_columns([row for _, row in sorted(rows, key=lambda entry: entry[0])])
