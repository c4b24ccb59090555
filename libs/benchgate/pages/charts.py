"""What a chart shows. static/charts.js draws it."""

from bisect import bisect_left
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median
from typing import Any

from benchgate.model.addresses import commit_url
from benchgate.model.reports import is_stop
from benchgate.report.finding_words import describe_signature, describe_size
from benchgate.report.words import enum_word, printable, scale_of, short_commit
from benchgate.v1 import trend_pb2 as pb
from benchgate.v1.history_pb2 import Points, SeriesHistory
from benchgate.v1.records_pb2 import Environment
from benchgate.v1.verdict_pb2 import Status

# About 19 in 20 results of unchanged code fall this many spreads from their level.
_BAND_SPREADS = 2

Json = dict[str, Any]


@dataclass(slots=True)
class Chart:
    history: SeriesHistory
    tracks: list[Json]
    marks: list[Json]
    forge: str  # a commit's address, without the hash
    candidate: Json = field(default_factory=dict)

    def drawing(self) -> Json:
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


def history_chart(history: SeriesHistory, summary: pb.ScanSummary, shown: range | None = None) -> Chart:
    """`shown` limits it to those positions of the branch."""
    environments = {each.id: each for each in summary.environments}
    tracks: list[Json] = []
    for track, points in zip(history.state.tracks, history.points, strict=True):
        part = _within(points, shown)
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


def machine_label(environment: Environment) -> str:
    models = ", ".join(dict.fromkeys(environment.machine.processor_models))
    key = environment.machine_key
    return printable(f"{models} ({key[:8]})" if models else f"machine {key[:24]}")


def _within(points: Points, shown: range | None) -> slice:
    if shown is None:
        return slice(None)
    return slice(bisect_left(points.positions, shown.start), bisect_left(points.positions, shown.stop))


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
    """The usual noise around each stretch between changes. A drift has no level to put it around."""
    if not track.HasField("noise"):
        return []
    changes = [
        each for each in history.findings if not is_stop(each) and each.state != pb.FINDING_STATE_TRANSIENT
    ]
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
