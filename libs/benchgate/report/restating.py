"""Tells when one metric only restates another's move, as a throughput does that of its benchmark's time."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from benchgate.model.identity import pool_of
from benchgate.model.reports import is_stop, is_worse
from benchgate.report.finding_words import is_apart
from benchgate.report.words import is_rate
from benchgate.v1.trend_pb2 import Finding
from benchgate.v1.verdict_pb2 import STATUS_IMPROVED, Row

# Two metrics show one move if they differ by no more than this share of it, beside what rounding does.
_SAME_MOVE, _ROUNDING = 0.1, 0.005
_UNTIMED = 3


def mark_restated(rows: Iterable[Row]) -> None:
    """Marks the rates and further timings that only repeat another move of their benchmark."""
    moves = defaultdict(list)
    for row in rows:
        if (is_worse(row) or row.status == STATUS_IMPROVED) and not row.HasField("budget"):
            moves[row.name, row.environment_id, row.status, row.report_only, row.rule].append(row)
    for alike in (each for each in moves.values() if len(each) > 1):
        timed = sorted((row for row in alike if not math.isnan(_slowdown(row))), key=_main_first)
        for row in timed[1:]:
            if _is_same_move(timed[0], row):
                row.restates = timed[0].metric


def without_restated(findings: Sequence[Finding]) -> list[Finding]:
    """Returns the findings in their order, less those that repeat another's move at the same commits."""
    leads: dict[tuple[object, ...], list[Finding]] = defaultdict(list)
    restated = set()
    metric_counts = Counter(name for name, _ in {(each.name, each.metric) for each in findings})
    shared = (entry for entry in enumerate(findings) if metric_counts[entry[1].name] > 1)
    for index, each in sorted(shared, key=lambda entry: _main_first(entry[1])):
        alike = leads[each.name, each.state, each.kind, *pool_of(each.environment)]
        if not is_stop(each) and any(
            lead.metric != each.metric and not is_apart(lead, each) and _is_same_move(lead, each)
            for lead in alike
        ):
            restated.add(index)
        else:
            alike.append(each)
    return [each for index, each in enumerate(findings) if index not in restated]


def metric_rank(move: Row | Finding) -> int:
    return rank_of_metric(move.metric, move.unit, move.lower_is_better)


def rank_of_metric(metric: str, unit: str, lower_is_better: bool) -> int:
    """Returns how well the metric stands for its benchmark: the time first, then other timings, then rates."""
    if unit == "s":
        return int(metric != "time")
    return 2 if is_rate(unit, lower_is_better) else _UNTIMED


def _main_first(move: Row | Finding) -> tuple[int, str]:
    return metric_rank(move), move.metric


def _is_same_move(lead: Row | Finding, other: Row | Finding) -> bool:
    return abs(_slowdown(other) - _slowdown(lead)) <= _SAME_MOVE * abs(_slowdown(lead)) + _ROUNDING


def _slowdown(move: Row | Finding) -> float:
    """Returns the log of the factor by which a timing or a rate got worse, and NaN for any other move."""
    before, after = (move.baseline, move.value) if isinstance(move, Row) else (move.before, move.after)
    if metric_rank(move) == _UNTIMED or min(before, after) <= 0:
        return math.nan
    return math.log(after / before) * (1 if move.lower_is_better else -1)
