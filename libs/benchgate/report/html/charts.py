"""The data of a chart: commits, lines, noise bands and marks. static/charts.js draws it."""

import json
import sys
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median
from typing import Any

from benchgate.model.addresses import commit_url
from benchgate.model.families import family_of
from benchgate.model.reports import is_stop, is_worse
from benchgate.report.finding_words import describe_signature, describe_step
from benchgate.report.places import place_labels
from benchgate.report.standing_words import Today
from benchgate.report.words import (
    amount,
    describe_move,
    enum_word,
    machine_name,
    printable,
    scale_of,
    short_commit,
)
from benchgate.v1 import trend_pb2 as pb
from benchgate.v1.history_pb2 import GetOverviewResponse, ListSeriesResponse, PlacedTag, Points, SeriesHistory
from benchgate.v1.records_pb2 import Revision
from benchgate.v1.verdict_pb2 import STATUS_IMPROVED, Row, Status

_EVERY_POSITION = range(sys.maxsize)
_COMMITS_IN_A_CHECK = 60  # enough to see the noise, and few enough to see each point
_BAND_POINTS = 60  # a longer stretch is divided, since noise also changes while the level does not
_LEAST_BAND_POINTS = 5
_FENCE = 3  # Tukey's, in interquartile ranges

Json = dict[str, Any]


@dataclass(slots=True)
class Chart:
    """Lines over a branch's commits. In a check, `candidate` is the change's own result."""

    title: str
    unit: str  # empty for a multiple of the first level
    lower_is_better: bool
    summary: pb.ScanSummary
    commits: list[tuple[Points, slice]]
    tracks: list[Json]
    marks: list[Json] = field(default_factory=list)
    tags: Sequence[PlacedTag] = ()
    reference: Json = field(default_factory=dict)  # the level that the series' standing is measured from
    candidate: Json = field(default_factory=dict)

    def drawing(self, shared: "SharedCommits | None" = None) -> Json:
        """Returns the JSON that the script reads. With `shared`, the commits go there, and no run is named."""
        values = [track["y"][-1] for track in self.tracks] + ([self.candidate["y"]] if self.candidate else [])
        size, suffix = scale_of(median(map(abs, values)), self.unit) if self.unit else (1.0, "")
        points, part = self.commits[0]
        newest, tracks = points.commits[part.stop - 1 if part.stop else -1], self.tracks
        if shared:
            shared.add(self.commits)
            tracks = [{key: each for key, each in track.items() if key != "runs"} for track in tracks]
        return {
            "size": size,
            "suffix": printable(suffix),
            "isRatio": not self.unit,
            "commits": None if shared else _commit_table(self.commits),
            "tracks": tracks,
            "marks": self.marks,
            "tags": [{"x": each.position, "name": printable(each.name)} for each in self.tags],
            "forge": commit_url(self.summary.repository, newest).removesuffix(newest),
            "scannedTo": self.summary.tip.position if self.summary.outdated else None,
            "reference": self.reference or None,
            "candidate": self.candidate or None,
        }


class SharedCommits:
    """The commits of many charts of one branch. A static site holds them once, and not in each benchmark's page."""

    def __init__(self, edition: str) -> None:
        self.edition = edition  # ends the script's address, so that no browser keeps an older one
        self._parts: list[tuple[Points, slice]] = []
        self._positions: set[int] = set()

    def add(self, parts: Sequence[tuple[Points, slice]]) -> None:
        for points, part in parts:
            if not self._positions.issuperset(positions := points.positions[part]):
                self._parts.append((points, part))
                self._positions.update(positions)

    def script(self) -> str:
        return f"const SHARED_COMMITS = {json.dumps(_commit_table(self._parts) if self._parts else None)};\n"


def history_chart(
    history: SeriesHistory,
    summary: pb.ScanSummary,
    shown: range = _EVERY_POSITION,
    tags: Sequence[PlacedTag] = (),
) -> Chart:
    """Returns a chart of the series at the positions of the branch that are `shown`."""
    state, environments = history.state, {each.id: each for each in summary.environments}
    chart = Chart(
        f"{state.name}, {state.metric}", state.unit, state.lower_is_better, summary, [], [], tags=tags
    )
    for track, points in zip(state.tracks, history.points, strict=True):
        part = slice(bisect_left(points.positions, shown.start), bisect_left(points.positions, shown.stop))
        if positions := points.positions[part]:
            values = points.values[part]
            chart.commits.append((points, part))
            chart.tracks.append(
                {
                    "label": machine_name(environments[track.environment_id]),
                    "x": positions,
                    "y": values,
                    "runs": points.run_ids[part],
                    "runCounts": points.run_counts[part],
                    "bands": _bands(history, positions, values),
                }
            )
    first = min((track["x"][0] for track in chart.tracks), default=0)
    last = max((track["x"][-1] for track in chart.tracks), default=-1)
    chart.marks = [mark for mark in _marks(history) if first <= mark["x"] <= last]
    today = Today.of(state)
    if today.standing and shown == _EVERY_POSITION and len(chart.tracks) == len(state.tracks):
        since, before = today.standing.since.likeliest.position, today.standing.before
        label = printable(f"was {amount(before, state.unit)}")
        chart.reference = {"y": before, "from": since, "track": today.index, "label": label}
    return chart


def check_chart(history: SeriesHistory, summary: pb.ScanSummary, row: Row, revision: Revision) -> Chart:
    """Returns a chart of a check's row beside the history that it was judged by. It changes `history`."""
    tracks = history.state.tracks
    own = next((index for index, track in enumerate(tracks) if row.series_id in track.series_ids), None)
    has_baseline = row.HasField("baseline")
    if own is not None:  # the row's own machine alone
        for column in (tracks, history.points):
            del column[own + 1 :], column[:own]
    chart = history_chart(history, summary, _up_to_baseline(history, row, revision))
    chart.candidate = {
        "y": row.value,
        "commit": revision.commit,
        "name": short_commit(revision.commit),
        "kind": "regressed" if is_worse(row) else "improved" if row.status == STATUS_IMPROVED else "",
        "move": describe_move(row.baseline, row.value, row.unit, row.lower_is_better) if has_baseline else "",
        "baseline": row.baseline if has_baseline else None,
        "limit": row.limit if row.HasField("limit") else None,
    }
    return chart


def siblings_chart(answer: ListSeriesResponse) -> Chart | None:
    """Returns a chart with a line for each case of a parameterised benchmark, named by its parameters."""
    history = answer.series[0]
    state, family = history.state, family_of(history.state.name)
    tracks: list[Json] = [
        {
            "label": printable(each.name.removeprefix(family).lstrip("/ ")),
            "name": each.name,
            "isOther": each.name != state.name,
            "x": each.positions[:],
            "y": each.values[:],
        }
        for each in answer.siblings
        if each.positions
    ]
    if not tracks:
        return None
    points = history.points[Today.of(state).index]
    part = slice(bisect_left(points.positions, min(each["x"][0] for each in tracks)), None)
    title = f"every case of {family}, {state.metric}"
    return Chart(
        title, state.unit, state.lower_is_better, answer.summary, [(points, part)], tracks, tags=answer.tags
    )


def suite_chart(answer: GetOverviewResponse, trends: Sequence[pb.SuiteTrend]) -> Chart:
    """Returns a chart of one metric's geometric mean, with a line for each machine."""
    labels, first = place_labels(answer.summary.environments), trends[0]
    names = {each.id: labels[each.id] or machine_name(each) for each in answer.summary.environments}
    tracks = [
        {
            "label": printable(names[each.environment_id]),
            "x": each.positions[:],
            "y": [round(value, 5) for value in each.values],
        }
        for each in trends
    ]
    commits = [(answer.commits, slice(None))]
    title = f"the whole suite, {first.metric}"
    return Chart(title, "", first.lower_is_better, answer.summary, commits, tracks, tags=answer.tags)


def _up_to_baseline(history: SeriesHistory, row: Row, revision: Revision) -> range:
    """Returns the positions that a check shows. What the branch did after the baseline had no part in it."""
    places = {
        commit: position
        for points in history.points
        for commit, position in zip(points.commits, points.positions, strict=True)
    }
    positions = sorted(places.values())
    ends = [places[each] + 1 for each in (row.baseline_commit, revision.base_commit) if each in places]
    end = ends[0] if ends else places.get(revision.commit, max(positions, default=0) + 1)
    return range(min([each for each in positions if each < end][-_COMMITS_IN_A_CHECK:], default=0), end)


def _commit_table(parts: Sequence[tuple[Points, slice]]) -> Json:
    """Returns the commits of all these points as columns, each commit once."""
    rows = {
        row[0]: row
        for points, part in parts
        for row in zip(
            points.positions[part],
            points.commits[part],
            points.subjects[part],
            points.unix_times[part],
            strict=True,
        )
    }
    positions, ids, subjects, times = zip(*sorted(rows.values()), strict=True)
    return {
        "x": positions,
        "ids": ids,
        "names": [printable(short_commit(each)) for each in ids],
        "subjects": list(map(printable, subjects)),
        "times": times,
    }


def _bands(history: SeriesHistory, positions: list[int], values: list[float]) -> list[Json]:
    """Returns where most results lie, for each stretch between changes. A drift has no level, and so no band."""
    changes = [each for each in history.findings if not is_stop(each)]
    drifts = [
        range(each.likeliest.position, each.latest.position)
        for each in changes
        if each.kind == pb.FINDING_KIND_DRIFT
    ]
    cuts = [each.likeliest.position for each in changes] + [each.stop for each in drifts]
    cuts += [each.place.position for each in history.blessings]
    bands = []
    for start, end in pairwise(sorted({0, len(positions), *(bisect_left(positions, cut) for cut in cuts)})):
        if end - start < _LEAST_BAND_POINTS or any(positions[start] in drift for drift in drifts):
            continue
        pieces = -(-(end - start) // _BAND_POINTS)
        for first, last in pairwise(start + (end - start) * piece // pieces for piece in range(pieces + 1)):
            span = {"from": positions[first], "to": positions[min(last, end - 1)]}
            bands.append(span | _usual_range(values[first:last]))
    return bands


def _usual_range(values: list[float]) -> Json:
    """Returns the range of the values without the highest and lowest twentieth, and without far outliers."""
    ordered = sorted(values)
    lower, upper = ordered[len(ordered) // 4], ordered[-1 - len(ordered) // 4]
    fence, outside = _FENCE * (upper - lower), len(ordered) // 20
    kept = [
        each for each in ordered[outside : len(ordered) - outside] if lower - fence <= each <= upper + fence
    ]
    return {"low": kept[0], "high": kept[-1]}


def _marks(history: SeriesHistory) -> list[Json]:
    """Returns an upright line for each finding and blessing."""
    findings = [
        {
            "x": each.likeliest.position,
            "from": each.earliest.position,
            "to": each.latest.position,
            "kind": enum_word(Status, each.status),
            "isOpen": each.state == pb.FINDING_STATE_OPEN,
            "label": describe_step(each),
            "note": f"{describe_step(each)} ({enum_word(pb.FindingState, each.state)})",
        }
        for each in history.findings
    ]
    blessings = [
        {
            **dict.fromkeys(("x", "from", "to"), each.place.position),
            "kind": "blessed",
            "isOpen": True,
            "label": "blessed",
            "note": printable(f"blessed by {describe_signature(each.signature)}"),
        }
        for each in history.blessings
    ]
    return findings + blessings
