"""One series' history: its points, findings and blessings, what was not reported, and its siblings."""

import math
from collections.abc import Sequence

import numpy as np

from benchgate.history.suspects import describe_suspect
from benchgate.history.watch import WatchPlan
from benchgate.model.conditions import leading_track
from benchgate.model.families import family_of, natural_order
from benchgate.model.reports import is_stop
from benchgate.stats.trend import HeldBack, SeriesTrend, Suite, strongest_suspect
from benchgate.store import Store
from benchgate.v1 import history_pb2 as pb
from benchgate.v1 import trend_pb2
from benchgate_gate.query.points import LineIndex, TrackColumns
from benchgate_gate.query.scan_index import ScanIndex

# People point at recent changes, and the rank test's cost grows with the square.
_EXPLAINED_POINTS = 200
_LEAST_SUSPECT = 0.005  # nobody asks why a smaller move was not reported
_SIBLINGS, _SIBLING_COMMITS = 8, 300  # more lines than this cannot be told apart


def series_history(
    store: Store,
    line: LineIndex,
    index: ScanIndex,
    state: trend_pb2.SeriesState,
    request: pb.ListSeriesRequest,
) -> pb.SeriesHistory:
    ids = {key for track in state.tracks for key in track.series_ids}
    findings = [
        each
        for each in index.findings.get(state.name, ())
        if any(move.series_id in ids for move in each.moves)
    ]
    tracks = line.read_columns(store, [track.series_ids for track in state.tracks])
    oldest = _oldest_shown(tracks, request.commit_limit)
    history = pb.SeriesHistory(
        state=state,
        points=[line.points(each.since(oldest)) for each in tracks],
        truncated=any((each.positions[:1] < oldest).any() for each in tracks),
        findings=sorted(findings, key=lambda each: each.likeliest.position),
    )
    plan = line.plan
    testbed = next(
        each.testbed for each in index.scan.summary.environments if each.id == state.tracks[0].environment_id
    )
    for each in plan.blessings:
        if each.covers(state.name, state.metric, testbed):
            history.blessings.add(place=plan.line.place(each.place), signature=each.blessing.signature)
    if request.explain and (suspect := _largest_suspect(plan, history, tracks[0])):
        history.suspect.CopyFrom(suspect)
    return history


def add_siblings(store: Store, line: LineIndex, index: ScanIndex, response: pb.ListSeriesResponse) -> None:
    """Adds the first series and its nearest siblings, on one machine and at the newest of its own commits."""
    history = response.series[0]
    state, lead = history.state, leading_track(history.state)
    measure = (state.metric, state.unit, state.tracks[lead].environment_id)
    tracks = {
        name: track
        for name in index.families.get(family_of(state.name), ())
        for each in index.series[name]
        for track in each.tracks
        if (each.metric, each.unit, track.environment_id) == measure
        and (name == state.name or not each.long_gone)
    }
    if len(tracks) < 2:
        return
    names = sorted(tracks, key=natural_order)
    start = max(min(names.index(state.name) - _SIBLINGS // 2, len(names) - _SIBLINGS), 0)
    near, shown = names[start : start + _SIBLINGS], history.points[lead].positions[-_SIBLING_COMMITS:]
    response.sibling_count = len(names)
    for name, read in zip(
        near, line.read_columns(store, [tracks[name].series_ids for name in near]), strict=True
    ):
        kept = np.isin(read.positions, shown)
        response.siblings.add(
            name=name, positions=read.positions[kept].tolist(), values=read.values[kept].tolist()
        )


def _largest_suspect(
    plan: WatchPlan, history: pb.SeriesHistory, points: TrackColumns
) -> trend_pb2.Suspect | None:
    """Returns the largest change that is no finding: one held back, or one seen since the last finding."""
    tracks = history.state.tracks
    suspects = [track.suspect for track in tracks if track.HasField("suspect")]
    track, positions = tracks[0], points.positions
    changes = [each for each in history.findings if not is_stop(each)]
    since = max(
        [0, *(each.latest.position for each in changes), *(each.place.position for each in history.blessings)]
    )
    kept = np.flatnonzero(positions >= since)[-_EXPLAINED_POINTS:]
    if track.HasField("level") and len(kept):
        suite = Suite(
            points.values[kept, None],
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
    return max((each for each in suspects if _size(each)[1] >= _LEAST_SUSPECT), key=_size, default=None)


def _size(suspect: trend_pb2.Suspect) -> tuple[bool, float]:
    """Returns a sort key. A blessed change ranks last, since it is listed with its blessing."""
    size = abs(suspect.after / suspect.before - 1) if suspect.before else math.inf
    return suspect.reason != trend_pb2.HELD_BACK_BLESSED, size


def _oldest_shown(tracks: Sequence[TrackColumns], limit: int) -> int:
    """Returns the position from which on the tracks have so many commits, or 0 for no limit."""
    if not limit:
        return 0
    positions = sorted({position for each in tracks for position in each.positions[-limit:].tolist()})
    return min(positions[-limit:], default=0)
