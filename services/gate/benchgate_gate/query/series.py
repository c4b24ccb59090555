"""One series' history, with what was found in it and what was not."""

import math
from collections.abc import Sequence

import numpy as np

from benchgate.history.suspects import describe_suspect
from benchgate.history.watch import WatchPlan
from benchgate.model.reports import is_stop
from benchgate.stats.trend import HeldBack, SeriesTrend, Suite, strongest_suspect
from benchgate.store import Store
from benchgate.v1 import trend_pb2 as pb
from benchgate.v1.history_pb2 import ListSeriesRequest, Points, SeriesHistory
from benchgate_gate.query.points import LineIndex
from benchgate_gate.query.views import ScanIndex

# People point at recent changes, and the rank test's cost grows with the square.
_EXPLAINED_POINTS = 200


def series_history(
    store: Store, line: LineIndex, index: ScanIndex, state: pb.SeriesState, request: ListSeriesRequest
) -> SeriesHistory:
    ids = {key for track in state.tracks for key in track.series_ids}
    findings = [
        each
        for each in index.findings.get(state.name, ())
        if any(move.series_id in ids for move in each.moves)
    ]
    history = SeriesHistory(
        state=state,
        points=line.read(store, [track.series_ids for track in state.tracks]),
        findings=sorted(findings, key=lambda each: each.likeliest.position),
    )
    plan = line.plan
    testbed = next(
        each.testbed for each in index.scan.summary.environments if each.id == state.tracks[0].environment_id
    )
    for each in plan.blessings:
        if each.covers(state.name, state.metric, testbed):
            history.blessings.add(place=plan.line.place(each.place), signature=each.blessing.signature)
    if request.explain and (suspect := _largest_suspect(plan, history)):
        history.suspect.CopyFrom(suspect)
    if request.commit_limit:
        _keep_newest(history.points, request.commit_limit)
    return history


def _largest_suspect(plan: WatchPlan, history: SeriesHistory) -> pb.Suspect | None:
    """What the detector held back, or else what a person would point at since the last finding."""
    tracks = history.state.tracks
    suspects = [track.suspect for track in tracks if track.HasField("suspect")]
    track, points = tracks[0], history.points[0]
    changes = [each for each in history.findings if not is_stop(each)]
    since = max(
        [0, *(each.latest.position for each in changes), *(each.place.position for each in history.blessings)]
    )
    positions = np.array(points.positions, np.int64)
    kept = np.flatnonzero(positions >= since)[-_EXPLAINED_POINTS:]
    if track.HasField("level") and len(kept):
        suite = Suite(
            np.array(points.values)[kept, None],
            np.array([history.state.lower_is_better]),
            np.array([track.absolute_floor]),
            np.array([track.relative_floor if track.HasField("relative_floor") else np.nan]),
            np.zeros(1, np.int64),
        )
        seen = strongest_suspect(suite, 0, SeriesTrend(level=track.level, noise=track.noise))
        # Where the detector has looked at the same commits, its own reason is the true one.
        if seen and (
            seen.reason == HeldBack.TOO_RECENT or all(each.place.position < since for each in suspects)
        ):
            suspects.append(describe_suspect(seen, plan.line, positions[kept]))
    return max(suspects, key=_size, default=None)


def _size(suspect: pb.Suspect) -> tuple[bool, float]:
    """A blessed change is listed with its blessing, so any other is more worth explaining."""
    size = abs(suspect.after / suspect.before - 1) if suspect.before else math.inf
    return suspect.reason != pb.HELD_BACK_BLESSED, size


def _keep_newest(tracks: Sequence[Points], limit: int) -> None:
    oldest = min(sorted({position for points in tracks for position in points.positions})[-limit:], default=0)
    for points in tracks:
        start = int(np.searchsorted(points.positions, oldest))
        for field in Points.DESCRIPTOR.fields:
            del getattr(points, field.name)[:start]
