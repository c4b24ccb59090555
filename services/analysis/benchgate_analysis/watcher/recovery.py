"""Whether the level from before a finding has come back."""

import math
from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np

from benchgate.history.levels import carried
from benchgate.stats.evidence import Bools, Floats
from benchgate.stats.trend.model import USUAL_FLOOR
from benchgate.v1 import trend_pb2 as pb
from benchgate.v1.verdict_pb2 import STATUS_IMPROVED, STATUS_REGRESSED
from benchgate_analysis.watcher.layout import Track, Watched
from benchgate_analysis.watcher.pooling import sightings

Level = TypeVar("Level", float, Floats)

_NOISE_WIDTHS = 2
_NEWEST_POINTS = 3


def moves_by_track(finding: pb.Finding, watched: Watched) -> Iterator[tuple[Track, pb.Move]]:
    return (
        (track, move)
        for move in finding.moves
        for track in watched.tracks
        if move.series_id in track.series_ids
    )


def is_undone(finding: pb.Finding) -> bool:
    return finding.state in (pb.FINDING_STATE_RECOVERED, pb.FINDING_STATE_TRANSIENT)


def has_come_back(finding: pb.Finding, watched: Watched) -> bool:
    """One machine is enough: the others may not have run since, and may never run again."""
    for track, move in moves_by_track(finding, watched):
        if track.trend.unjudged:
            continue
        later = [each.change.after for each in sightings(track) if each.likeliest > finding.latest.position]
        if any(_is_back(move, level, finding.noise) for level in [*later, *_levels_after(track, watched)]):
            return True
        # A young step can slip out of the fit for a commit or two, so the newest results must agree.
        newest = float(np.median(track.points()[1][-_NEWEST_POINTS:]))
        if _is_back(move, track.trend.level, finding.noise) and _is_back(move, newest, math.inf):
            return True
    return False


def _levels_after(track: Track, watched: Watched) -> Iterator[float]:
    """Where the track would stand after each change on the machines that have replaced its own."""
    for other in watched.tracks:
        if other.count and other.points()[0][0] > track.last:
            seen = sorted(sightings(other), key=lambda each: each.likeliest)
            yield from (carried(track.trend.level, seen[0].change.before, each.change.after) for each in seen)


def only_repairs(improvement: pb.Finding, others: Sequence[pb.Finding]) -> bool:
    """True for an improvement that ends where a regression before it began."""
    repaired = (
        each
        for each in others
        if each.status == STATUS_REGRESSED and is_undone(each)
        if each.likeliest.position < improvement.likeliest.position
    )
    return improvement.status == STATUS_IMPROVED and any(
        own.series_id == move.series_id
        and not _is_back(move, own.before, each.noise)
        and _remainder(move, own.after) >= -_tolerance(move, each.noise)
        for each in repaired
        for move in each.moves
        for own in improvement.moves
    )


def are_back(move: pb.Move, values: Floats, noise: float) -> Bools:
    return _remainder(move, values) <= _tolerance(move, noise)


def _remainder(move: pb.Move, level: Level) -> Level:
    """How much of the move is left at this level; negative beyond the old one."""
    return (level - move.before) * math.copysign(1, move.after - move.before)


def _is_back(move: pb.Move, level: float, noise: float) -> bool:
    return _remainder(move, level) <= _tolerance(move, noise)


def _tolerance(move: pb.Move, noise: float) -> float:
    return min(abs(move.after - move.before) / 2, max(USUAL_FLOOR * abs(move.before), _NOISE_WIDTHS * noise))
