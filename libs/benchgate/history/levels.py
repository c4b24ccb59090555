"""Carries a known change over to a row that has another baseline, such as one on another machine."""

import math

from benchgate.v1.verdict_pb2 import Row


def carried(level: float, before: float, after: float) -> float:
    """Where `level` stands after a change that moved `before` to `after`. Zero has no ratio, so it adds."""
    return level * (after / before) if level > 0 and before > 0 and after > 0 else level + (after - before)


def reference(row: Row) -> float:
    """The row's baseline, or its budget where a budget alone judged it."""
    return row.baseline if row.HasField("baseline") else row.limit


def _is_beyond(row: Row, value: float, than: float) -> bool:
    return not math.isclose(value, than) and (value > than) == row.lower_is_better


def would_block(row: Row, level: float) -> bool:
    """Whether a regressed row would still be one if its baseline stood at `level`."""
    limit = carried(row.limit, reference(row), level) if row.HasField("limit") else level
    return _is_beyond(row, row.value, level) and _is_beyond(row, row.value, limit)
