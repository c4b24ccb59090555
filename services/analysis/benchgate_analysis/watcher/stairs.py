"""Keeps two steps apart that came so close together that the detector fits them as one.

Once the first has been reported or blessed, the second must not hide behind it: nobody has heard of that one.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from benchgate.stats.trend import HeldBack, Step
from benchgate.stats.trend.judging import SIGNIFICANT
from benchgate.stats.trend.model import USUAL_FLOOR
from benchgate.v1 import trend_pb2 as pb
from benchgate_analysis.watcher.layout import Track, Watched

# A stair may be a single result, so it must be this many noise widths from the levels on both sides.
_DISTINCT_WIDTHS = 5


def split_stairs(watched: Watched, known: Sequence[pb.Finding]) -> None:
    """Cuts each track's steps at the blessing and at the known findings, where the results show a stair."""
    starts = {
        each.likeliest.position
        for each in known
        if each.kind == pb.FINDING_KIND_STEP and each.state != pb.FINDING_STATE_TRANSIENT
    }
    if watched.blessed > 0:
        starts.add(watched.blessed)
    for track in watched.tracks:
        # The detector holds back the whole of a step that reaches the blessing.
        blessed = [
            each.change
            for each in track.trend.suspects
            if each.reason == HeldBack.BLESSED and isinstance(each.change, Step)
            if each.change.p_value < SIGNIFICANT
        ]
        if not (steps := sorted([*blessed, *track.trend.steps], key=lambda step: step.index)):
            continue
        for start in sorted(starts):
            if (index := bisect_left(steps, start, key=lambda step: track.rows[step.index])) < len(steps):
                steps[index : index + 1] = _split(watched, track, steps[index], start)
        accepted = watched.level_start(track)
        track.trend = replace(
            track.trend, steps=tuple(step for step in steps if step.index > accepted and step not in blessed)
        )


def _split(watched: Watched, track: Track, step: Step, start: int) -> tuple[Step, ...]:
    rows = np.flatnonzero(~np.isnan(track.cells))
    values = track.cells[rows]
    first, index = int(track.rows[rows].searchsorted(start)), int(rows.searchsorted(step.index))
    if not first:
        return (step,)
    has_arrived = np.abs(values[first:] - step.after) < np.abs(values[first:] - values[first])
    end = first + int(has_arrived.argmax())
    is_lasting = has_arrived[end - first :][:2].tolist() == [True, True]  # one spike is never a finding
    if end == first or end < index or not is_lasting:
        return (step,)
    stair = float(np.median(values[first:end]))
    is_between = min(step.before, step.after) < stair < max(step.before, step.after)
    if not is_between or not all(_differ(watched, track, stair, each) for each in (step.before, step.after)):
        return (step,)
    return (
        Step.at(rows, first, step.before, stair, step.p_value),
        Step.at(rows, end, stair, step.after, step.p_value),
    )


def _differ(watched: Watched, track: Track, one: float, other: float) -> bool:
    absolute, relative = watched.floors
    level, trend = min(abs(one), abs(other)), track.trend
    noise = trend.noise * level / abs(trend.level) if trend.level else trend.noise
    floor = level * (USUAL_FLOOR if math.isnan(relative) else relative)
    return abs(one - other) > max(absolute, floor, _DISTINCT_WIDTHS * noise)
