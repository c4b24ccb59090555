"""What a list says of a series: its condition, and the machine whose figures go with that."""

import math
from collections.abc import Container, Sequence

from benchgate.v1 import trend_pb2 as pb
from benchgate.v1.verdict_pb2 import (
    STATUS_IMPROVED,
    STATUS_INSUFFICIENT,
    STATUS_REGRESSED,
    STATUS_STABLE,
    Status,
)

_CHANGES = {STATUS_REGRESSED: pb.CONDITION_REGRESSED, STATUS_IMPROVED: pb.CONDITION_IMPROVED}
_WITHOUT_NEWEST_VALUE = {
    pb.UNJUDGED_GHOST: pb.CONDITION_GONE,
    pb.UNJUDGED_FAILING: pb.CONDITION_FAILING,
    pb.UNJUDGED_IGNORED: pb.CONDITION_IGNORED,
}


def status_of(state: pb.SeriesState) -> Status.ValueType:
    """Returns the worst standing of the series' machines."""
    standings = {track.standing.status for track in state.tracks}
    quiet = STATUS_INSUFFICIENT if state.unjudged else STATUS_STABLE
    return next((each for each in _CHANGES if each in standings), quiet)


def condition_of(state: pb.SeriesState) -> pb.Condition.ValueType:
    if condition := _WITHOUT_NEWEST_VALUE.get(state.unjudged) or _CHANGES.get(state.status):
        return condition
    if any(track.HasField("acceptance") for track in state.tracks):
        return pb.CONDITION_ACCEPTED
    return pb.CONDITION_STABLE if state.status == STATUS_STABLE else pb.CONDITION_NEW


def leading_track(state: pb.SeriesState) -> int:
    """Returns the index of the track that gives the series its condition: the furthest moved, else the newest."""

    def rank(index: int) -> tuple[float, bool, bool]:
        track = state.tracks[index]
        size = _size(track.standing) if track.standing.status == state.status else -1
        return size, not track.retired, track.HasField("acceptance")

    return max(range(len(state.tracks)), key=rank) if len(state.tracks) > 1 else 0


def recent_values(state: pb.SeriesState, index: int) -> Sequence[float]:
    return state.tracks[index].recent_values if index else state.recent_values


def most_pressing_first(state: pb.SeriesState) -> tuple[pb.Condition.ValueType, float]:
    condition = condition_of(state)
    has_moved = condition in _CHANGES.values()
    return condition, -_size(state.tracks[leading_track(state)].standing) if has_moved else 0.0


def in_environments(state: pb.SeriesState, environment_ids: Container[int]) -> pb.SeriesState | None:
    """Returns the series with only its tracks in these environments, if it has any."""
    kept = [index for index, track in enumerate(state.tracks) if track.environment_id in environment_ids]
    if len(kept) in (0, len(state.tracks)):
        return state if kept else None
    part = pb.SeriesState()
    part.CopyFrom(state)
    del part.tracks[:]
    part.tracks.extend(state.tracks[index] for index in kept)
    part.recent_values[:] = recent_values(state, kept[0])
    if not (part.unjudged or part.tracks[0].HasField("level")):
        part.unjudged = pb.UNJUDGED_TOO_FEW_POINTS
    if all(each.retired and not each.standing.status for each in part.tracks):
        part.unjudged = pb.UNJUDGED_GHOST
        part.ClearField("last")
    if state.status == status_of(state):  # else a policy has set it, by the first track
        part.status = status_of(part)
    return part


def factor_of(before: float, after: float) -> float:
    """Returns the size of a move as a factor of one or more, so that a rate's compares with a time's."""
    if min(before, after) > 0:
        return max(after / before, before / after)
    return 1 + abs((after - before) / before) if before and after else 1 if before == after else math.inf


def _size(standing: pb.Standing) -> float:
    return factor_of(standing.before, standing.after)
