"""Carries a known change over to a row that has another baseline, such as one on another machine."""

import math

from benchgate.v1.verdict_pb2 import REASON_CONSTANT_MOVED, Row

# A limit may be wide only because the series was lately at another level. That room is not carried elsewhere.
_WIDEST_ROOM = 1.8
# A small count may have stood still only because it was small. A large one may jitter by this share.
_COUNT_JITTER = 0.05


def carried(level: float, before: float, after: float) -> float:
    """Where `level` stands after a change that moved `before` to `after`. Zero has no ratio, so it adds."""
    return level * (after / before) if level > 0 and before > 0 and after > 0 else level + (after - before)


def reference(row: Row) -> float:
    """The row's baseline, or the fixed limit that judged it without one."""
    return row.baseline if row.HasField("baseline") else row.limit if row.HasField("limit") else row.budget


def _is_beyond(row: Row, value: float, than: float) -> bool:
    return not math.isclose(value, than) and (value > than) == row.lower_is_better


def limit_at(row: Row, level: float) -> float:
    """The row's limit if its baseline stood at `level`."""
    limit = carried(row.limit, reference(row), level) if row.HasField("limit") else level
    if row.reason == REASON_CONSTANT_MOVED and 0 < abs(room := row.limit - row.baseline) <= 1:
        # A floor of one allocation or byte is no ratio: from 2, it would be half of any level.
        share = min(_COUNT_JITTER, abs(room / row.baseline) if row.baseline else math.inf)
        limit = level + math.copysign(max(abs(room), share * abs(level)), room)
    return limit if row.rule or level <= 0 else min(max(limit, level / _WIDEST_ROOM), level * _WIDEST_ROOM)


def would_block(row: Row, level: float) -> bool:
    """A move of exactly the floor counts."""
    return _is_beyond(row, row.value, level) and not _is_beyond(row, limit_at(row, level), row.value)


def explains(row: Row, level: float) -> bool:
    """A base at `level` has made at least half of a worse row's move, and the rest would not block."""
    move = row.value - reference(row)
    return (level - reference(row)) * move >= move**2 / 2 and not would_block(row, level)
