"""The data of a chart: lines, noise bands and marks. static/charts.js draws it."""

import sys
from bisect import bisect_left
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median
from typing import Any

from benchgate.model.addresses import commit_url
from benchgate.model.reports import is_stop, is_worse
from benchgate.report.finding_words import describe_signature, describe_size
from benchgate.report.words import describe_move, enum_word, printable, scale_of, short_commit
from benchgate.v1 import trend_pb2 as pb
from benchgate.v1.history_pb2 import Points, SeriesHistory
from benchgate.v1.records_pb2 import Environment, Revision
from benchgate.v1.verdict_pb2 import STATUS_IMPROVED, Row, Status

# About 19 in 20 results of unchanged code fall this many spreads from their level.
_BAND_SPREADS = 2
_EVERY_POSITION = range(sys.maxsize)
_COMMITS_IN_A_CHECK = 60  # enough to see the noise, and few enough to see each point

Json = dict[str, Any]


@dataclass(slots=True)
class Chart:
    """A series' history as it is drawn. In a check, `candidate` is the change's own result."""

    history: SeriesHistory
    tracks: list[Json]
    marks: list[Json]
    forge: str  # a commit's address, without the hash
    candidate: Json = field(default_factory=dict)

    def drawing(self) -> Json:
        """Returns the JSON that the script reads."""
        values = [value for track in self.tracks for value in track["y"]]
        values += [self.candidate["y"]] if self.candidate else []
        size, suffix = scale_of(median(map(abs, values)) if values else 1.0, self.history.state.unit)
        return {
            "size": size,
            "suffix": printable(suffix),
            "tracks": self.tracks,
            "marks": self.marks,
            "forge": self.forge,
            "candidate": self.candidate or None,
        }


def history_chart(history: SeriesHistory, summary: pb.ScanSummary, shown: range = _EVERY_POSITION) -> Chart:
    """Returns a chart of the series at the positions of the branch that are `shown`."""
    environments = {each.id: each for each in summary.environments}
    tracks: list[Json] = []
    for track, points in zip(history.state.tracks, history.points, strict=True):
        part = slice(bisect_left(points.positions, shown.start), bisect_left(points.positions, shown.stop))
        if points.positions[part]:
            label = machine_label(environments[track.environment_id])
            tracks.append(
                _track(points, part) | {"label": label, "bands": _bands(history, track, points, part)}
            )
    first = min((track["x"][0] for track in tracks), default=0)
    last = max((track["x"][-1] for track in tracks), default=-1)
    newest = tracks[0]["commits"][-1] if tracks else ""
    return Chart(
        history,
        tracks,
        [mark for mark in _marks(history) if first <= mark["x"] <= last],
        commit_url(summary.repository, newest).removesuffix(newest),
    )


def check_chart(history: SeriesHistory, summary: pb.ScanSummary, row: Row, revision: Revision) -> Chart:
    """Returns a chart of a check's row beside the history that it was judged by. It changes `history`."""
    tracks = history.state.tracks
    own = next((index for index, track in enumerate(tracks) if row.series_id in track.series_ids), None)
    has_baseline = row.HasField("baseline")
    if own is not None:
        # The row's own machine alone, with the noise that the verdict states.
        for column in (tracks, history.points):
            del column[own + 1 :], column[:own]
        if row.HasField("noise_percent") and has_baseline and not row.rounds:  # turns have their own
            tracks[0].level, tracks[0].noise = row.baseline, abs(row.baseline) * row.noise_percent / 100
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


def machine_label(environment: Environment) -> str:
    models = ", ".join(dict.fromkeys(environment.machine.processor_models))
    key = environment.machine_key
    return printable(f"{models} ({key[:8]})" if models else f"machine {key[:24]}")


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


def _track(points: Points, part: slice) -> Json:
    commits = points.commits[part]
    return {
        "x": points.positions[part],
        "y": points.values[part],
        "commits": commits,
        "names": [printable(short_commit(commit)) for commit in commits],
        "subjects": [printable(subject) for subject in points.subjects[part]],
        "runs": points.run_ids[part],
        "runCounts": points.run_counts[part],
    }


def _bands(history: SeriesHistory, track: pb.Track, points: Points, part: slice) -> list[Json]:
    """Returns the usual noise around each stretch between changes. A drift has no level, and so no band."""
    if not track.HasField("noise"):
        return []
    changes = [each for each in history.findings if not is_stop(each)]
    drifts = [
        range(each.likeliest.position, each.latest.position)
        for each in changes
        if each.kind == pb.FINDING_KIND_DRIFT
    ]
    cuts = [each.likeliest.position for each in changes] + [each.stop for each in drifts]
    cuts += [each.place.position for each in history.blessings]
    positions, values = points.positions[part], points.values[part]
    bands = []
    for start, end in pairwise(sorted({0, len(positions), *(bisect_left(positions, cut) for cut in cuts)})):
        if not any(positions[start] in drift for drift in drifts):
            level = median(values[start:end])
            # Noise is known at the present level, and timings vary in proportion.
            spread = _BAND_SPREADS * track.noise * (abs(level / track.level) if track.level else 1)
            bands.append(
                {
                    "from": positions[start],
                    "to": positions[end - 1],
                    "low": level - spread,
                    "high": level + spread,
                }
            )
    return bands


def _marks(history: SeriesHistory) -> list[Json]:
    """Returns an upright line for each finding and blessing."""
    findings = [
        {
            "x": each.likeliest.position,
            "from": each.earliest.position,
            "to": each.latest.position,
            "kind": enum_word(Status, each.status),
            "isOpen": each.state == pb.FINDING_STATE_OPEN,
            "label": describe_size(each),
            "note": f"{describe_size(each)} ({enum_word(pb.FindingState, each.state)})",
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
