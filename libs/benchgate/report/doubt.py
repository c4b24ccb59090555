"""Which rows measuring in turns should settle, and the floor to which it holds them. Runner and analysis agree."""

import math

from benchgate.model.reports import is_worse
from benchgate.model.units import is_timed
from benchgate.report.headline import detectable_percent
from benchgate.stats.defaults import TIMING_FLOOR, absolute_floor
from benchgate.v1 import verdict_pb2 as pb

# History vouches for a row if a slowdown of this many floors would have blocked.
_SHARP_FLOORS = 4 / 3
_PASSED = (pb.REASON_WITHIN_NOISE, pb.REASON_BELOW_FLOOR)


def is_sequential(row: pb.Row) -> bool:
    """Returns whether the sequential test judges the row's turns. Counts and policies keep their own rules."""
    return is_timed(row.unit) and not row.rule and row.value > 0


def floor_of(row: pb.Row) -> float:
    """Returns a timing's smallest move that counts, as a logarithm."""
    relative = row.min_change_percent / 100 if row.HasField("min_change_percent") else TIMING_FLOOR
    absolute = row.min_change if row.HasField("min_change") else absolute_floor(row.unit, row.metric)
    return math.log1p(max(relative, absolute / row.value))


def needs_base(row: pb.Row) -> bool:
    """Returns whether history has nothing to judge the row by that is sure to stand for the base."""
    if row.rule == "static":
        return False
    unknown = (pb.REASON_UNLIKE_HISTORY, pb.REASON_BASELINE_OUTDATED, pb.REASON_TOO_LITTLE_HISTORY)
    return not row.HasField("baseline") or bool(row.baseline_lag) or row.reason in unknown


def has_passed(row: pb.Row) -> bool:
    """Returns whether history has seen no move from the base itself."""
    return row.status == pb.STATUS_STABLE and not needs_base(row)


def is_in_doubt(row: pb.Row) -> bool:
    """Returns whether a change might have moved the row by its floor, or might not have though it seems to."""
    if needs_base(row):
        return True
    if not is_sequential(row):
        return is_varying_count_worse(row)
    sharpest = 100 * math.expm1(_SHARP_FLOORS * floor_of(row))
    return row.reason not in _PASSED or (detectable_percent(row) or math.inf) > sharpest


def is_varying_count_worse(row: pb.Row) -> bool:
    """Returns whether a count that is not exact looks worse. A busy machine can do that, as it can to a time."""
    # Peak memory may repeat for months, and then move with the machine's libraries or its load.
    is_exact = row.reason == pb.REASON_CONSTANT_MOVED and row.metric != "peak_bytes"
    return is_worse(row) and not row.rule and not is_exact


def looks_worse(row: pb.Row) -> bool:
    return is_worse(row) or row.reason in (pb.REASON_UNLIKE_HISTORY, pb.REASON_BASELINE_OUTDATED)
