"""Carries a move, or a row's limit, over to another level, such as that of another machine."""

import math

from benchgate.v1.verdict_pb2 import REASON_CONSTANT_MOVED, Row

# A change is measured once or twice, so the same code may later be this much slower.
USUAL_TOLERANCE = 0.05
# A limit may be wide only because the series was lately at another level. That width is not carried elsewhere.
WIDEST_TOLERANCE = 0.8
# A small count may have stood still only because it was small. A large one may jitter by this share.
_COUNT_JITTER = 0.05


def carried(level: float, before: float, after: float) -> float:
    """Returns where `level` stands after a change that moved `before` to `after`. Zero has no ratio, so it adds."""
    return level * (after / before) if level > 0 and before > 0 and after > 0 else level + (after - before)


def reference(row: Row) -> float:
    """Returns the row's baseline, or the fixed limit that judged it without one."""
    return row.baseline if row.HasField("baseline") else row.limit if row.HasField("limit") else row.budget


def tolerance_at(row: Row, level: float) -> float:
    """Returns how much worse than `level` the row could be without blocking, if that were its baseline."""
    if not row.HasField("limit"):
        return 0.0
    tolerance = abs(carried(row.limit, reference(row), level) - level)
    if row.reason == REASON_CONSTANT_MOVED and 0 < (floor := abs(row.limit - row.baseline)) <= 1:
        # A floor of one allocation or byte is no ratio: from 2, it would be half of any level.
        share = min(_COUNT_JITTER, floor / abs(row.baseline) if row.baseline else math.inf)
        tolerance = max(floor, share * abs(level))
    widest = WIDEST_TOLERANCE if row.lower_is_better else WIDEST_TOLERANCE / (1 + WIDEST_TOLERANCE)
    return tolerance if row.rule or level <= 0 else min(tolerance, widest * level)
