"""The tables of a check's report, before they are drawn as text, Markdown or HTML."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from benchgate.model.limits import shortened_error
from benchgate.model.reports import Report
from benchgate.report.headline import detectable_percent
from benchgate.report.places import place_labels
from benchgate.report.reasons import VANISHED, explain, rests_on
from benchgate.report.words import (
    amount,
    count_of,
    describe_move,
    digits_to_differ,
    enum_word,
    factor,
    is_rate,
    percent,
    percent_rounded_up,
)
from benchgate.stats.defaults import COUNTED_FLOOR, TIMING_FLOOR
from benchgate.v1 import verdict_pb2 as pb
from benchgate.v1.verdict_pb2 import Approval, Row

NAME_COLUMN = "benchmark"
ACK_COMMENT = "/benchgate ack"
_ERROR_CHARACTERS = 200
_NAMES_IN_COMMAND = 5
_PLAIN = 7  # the rank of rows that are not worth a look
_HEADINGS = {
    pb.STATUS_REGRESSED: (0, "Regressed"),
    pb.STATUS_ERRORED: (1, "Failed"),
    pb.STATUS_IMPROVED: (5, "Improved"),
    pb.STATUS_STABLE: (_PLAIN, "Stable"),
}


@dataclass(frozen=True, slots=True)
class Section:
    title: str
    total: int
    rows: list[dict[str, str]]  # at most the limit, all with the same columns
    remarks: list[str]
    is_urgent: bool = False
    listed: Sequence[Row] = ()  # what `rows` show


def sections(report: Report, limit: int | None, *, acks_by_comment: bool = False) -> Iterator[Section]:
    """Yields the tables, worst first. Stable and restated rows are listed only when there is no limit."""
    groups: dict[tuple[int, str], list[Row]] = defaultdict(list)
    for row in report.rows:
        heading = _heading(row)
        if limit is None or heading[0] < _PLAIN:
            groups[heading].append(row)
    labels = place_labels(report.summary.environments)
    for (rank, title), rows in sorted(groups.items()):
        cells = [_cells(row, labels, report.summary.paired) for row in rows[:limit]]
        remarks = list(dict.fromkeys(map(explain, rows[:limit])))
        if rank == 0:
            remarks.append(f"If it is intended: `{_ack_command(rows, acks_by_comment)}`")
        yield Section(title, len(rows), without_empty_columns(cells), remarks, rank <= 2, rows[:limit])
    if report.vanished:
        cells = [
            {
                NAME_COLUMN: each.name,
                "metric": each.metric,
                "suite": each.suite,
                "acknowledged": _approval(each.approval),
            }
            for each in report.vanished[:limit]
        ]
        yield Section("Vanished", len(report.vanished), without_empty_columns(cells), [VANISHED])


def _ack_command(rows: Sequence[Row], is_comment: bool) -> str:
    names = list(dict.fromkeys(row.name for row in rows))
    named, reason = shlex.join(names if len(names) <= _NAMES_IN_COMMAND else ["*"]), '--reason "..."'
    if is_comment:
        return f"{ACK_COMMENT} {named} {reason}"
    has_dash = any(name.startswith("-") for name in names)
    return f"benchgate ack {reason} -- {named}" if has_dash else f"benchgate ack {named} {reason}"


def _heading(row: Row) -> tuple[int, str]:
    """Returns the rank and the title of the row's section."""
    is_suspect = row.reason == pb.REASON_NEEDS_CONFIRMATION
    if row.restates:
        return _PLAIN, "Restated"
    if row.HasField("approval"):
        return 3, "Acknowledged"
    if row.report_only and (is_suspect or row.status in (pb.STATUS_REGRESSED, pb.STATUS_ERRORED)):
        return 4, "Report only"
    if is_suspect:
        return 2, "Unconfirmed"
    if row.reason in (pb.REASON_BASELINE_OUTDATED, pb.REASON_UNLIKE_HISTORY) and not row.report_only:
        return 2, _not_judged(row)
    if row.reason == pb.REASON_LAYOUT:
        return 6, "Slower only by the layout of its code"
    if row.reason == pb.REASON_UNAFFECTED:
        return 6, "Unaffected, and so not run"
    if (
        row.status == pb.STATUS_STABLE
        and not row.unsettled
        and row.work_change_percent <= -100 * TIMING_FLOOR
    ):
        return 6, "More instructions, at no cost in time"
    if row.unsettled and row.status == pb.STATUS_STABLE:
        return 6, "Unsettled in turns, and stable by history"
    return _HEADINGS.get(row.status) or (6, _not_judged(row))


def _not_judged(row: Row) -> str:
    return "Not judged: " + enum_word(pb.Reason, row.reason).replace("_", " ")


def _cells(row: Row, labels: dict[int, str], is_paired: bool) -> dict[str, str]:
    bound = row.budget if row.HasField("budget") else row.limit if row.rule == "static" else None
    digits = digits_to_differ(row.value, row.baseline if bound is None else bound, row.unit)
    detectable = None if row.rule == "static" else detectable_percent(row)
    source = rests_on(row) if is_paired else None

    def figure(field: Literal["baseline", "value", "limit", "budget"]) -> str:
        return amount(getattr(row, field), row.unit, digits) if row.HasField(field) else ""

    return {
        "change": describe_row(row),
        NAME_COLUMN: row.name,
        "renamed from": row.former_name,
        "metric": "" if row.reason == pb.REASON_UNAFFECTED else row.metric,
        "better": (
            f"{'lower' if row.lower_is_better else 'higher'} (a guess)" if row.direction_is_guessed else ""
        ),
        "where": labels[row.environment_id],
        "baseline": figure("baseline"),
        "now": figure("value"),
        "usual noise": f"±{percent(row.noise_percent)}" if row.HasField("noise_percent") else "",
        "blocks at": figure("limit") if detectable is None else percent_rounded_up(detectable),
        "budget": figure("budget"),
        "interval (95%)": describe_interval(row),
        "instructions": _describe_work(row),
        "rests on": count_of(row.rounds, "round") if row.rounds else source or "",
        "policy": row.rule,
        "message": shortened_error(row.error, _ERROR_CHARACTERS),
        "acknowledged": _approval(row.approval),
    }


def describe_row(row: Row) -> str:
    """Returns the row's change in words. One that breaks a fixed limit says so, however little it moved."""
    if row.HasField("budget") or (row.rule == "static" and row.status == pb.STATUS_REGRESSED):
        return "beyond its budget"
    has_both = row.HasField("baseline") and row.HasField("value")
    return describe_move(row.baseline, row.value, row.unit, row.lower_is_better) if has_both else ""


def describe_interval(row: Row) -> str:
    """Returns the row's interval in the terms of the change beside it: a rate's is in time per operation."""
    if not row.HasField("change_low_percent"):
        return ""
    sign = -1 if row.lower_is_better else 1
    low, high = sorted((sign * row.change_low_percent, sign * row.change_high_percent))
    if is_rate(row.unit, row.lower_is_better) and low > -100:
        low, high = (100 / (1 + end / 100) - 100 for end in (high, low))
    if low >= 100:
        return f"{factor(1 + low / 100)} to {factor(1 + high / 100)}"
    return f"{_signed(low)} to {_signed(high)}"


def _signed(number: float) -> str:
    return ("+" if number > 0 else "") + percent(number + 0.0)  # the sum is never a negative zero


def _describe_work(row: Row) -> str:
    if not row.HasField("work_change_percent"):
        return ""
    if abs(row.work_change_percent) < 100 * COUNTED_FLOOR:
        return "the same"
    return describe_move(100, 100 - row.work_change_percent, "count", lower_is_better=True)


def _approval(approval: Approval) -> str:
    if not approval.author:
        return ""
    return (
        f"{approval.author}, {approval.time.ToDatetime():%Y-%m-%d}, for {approval.change}: {approval.reason}"
    )


def without_empty_columns(rows: list[dict[str, str]]) -> list[dict[str, str]]:
    used = [column for column in rows[0] if any(row[column] for row in rows)] if rows else []
    return [{column: row[column] for column in used} for row in rows]
