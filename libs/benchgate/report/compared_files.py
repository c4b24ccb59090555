"""A comparison of two result files as text, Markdown and JSON."""

from collections import defaultdict
from functools import cached_property

from benchgate.model.reports import CHANGES
from benchgate.report.as_json import overall_json, row_json
from benchgate.report.comparing import Compared, ComparedRow, Spread
from benchgate.report.headline import describe_overall
from benchgate.report.markdown import markdown_table, prose
from benchgate.report.rows import overall
from benchgate.report.sections import NAME_COLUMN, describe_interval, without_empty_columns
from benchgate.report.text import text_table
from benchgate.report.words import amount, describe_move, enum_word, percent, printable
from benchgate.v1 import verdict_pb2 as pb

_GATE_ONLY_KEYS = (
    "direction_changed",
    "baseline_commit",
    "baseline_lag",
    "lag_reason",
    "runs",
    "rule",
    "report_only",
    "acknowledgement",
    "explanation",
)


class FilesReport:
    def __init__(self, compared: Compared) -> None:
        self._compared = compared

    def text(self) -> str:
        blocks = [
            f"{printable(metric)}\n{text_table(rows)}\n{summary}".rstrip()
            for metric, rows, summary in self._tables
        ]
        return "\n\n".join([*blocks, *map(printable, _remarks(self._compared))])

    def markdown(self) -> str:
        blocks = [
            f"**{prose(metric)}**\n\n{markdown_table(rows)}\n\n{summary}"
            for metric, rows, summary in self._tables
        ]
        return "\n\n".join([*blocks, *map(prose, _remarks(self._compared))]) + "\n"

    def json(self) -> dict[str, object]:
        compared = self._compared
        return {
            **overall_json(overall([each.row for each in compared.rows])),
            "rows": list(map(_row_json, compared.rows)),
            "vanished": compared.vanished,
            "machines_differ": compared.machines_differ,
        }

    @cached_property
    def _tables(self) -> list[tuple[str, list[dict[str, str]], str]]:
        """Each metric, with its rows' cells and their summary."""
        by_metric = defaultdict(list)
        for each in self._compared.rows:
            by_metric[each.row.metric].append(each)
        return [
            (
                metric,
                without_empty_columns([_cells(each) for each in rows]),
                describe_overall(overall([each.row for each in rows])),
            )
            for metric, rows in by_metric.items()
        ]


def _row_json(each: ComparedRow) -> dict[str, object]:
    document = row_json(each.row)
    for key in _GATE_ONLY_KEYS:
        del document[key]
    document.update(p_value=each.p_value, old=each.old, new=each.new)
    return document


def _cells(each: ComparedRow) -> dict[str, str]:
    row, old, new = each.row, each.old, each.new
    has_baseline, unit = row.HasField("baseline"), row.unit
    if not has_baseline:
        change = row.error or enum_word(pb.Reason, row.reason).replace("_", " ")
    elif row.status == pb.STATUS_STABLE:
        change = "~"
    else:
        change = describe_move(row.baseline, row.value, unit, row.lower_is_better)
        change += "" if row.status in CHANGES or row.value == row.baseline else "?"
    return {
        NAME_COLUMN: row.name,
        "old": _median(row.baseline, unit, old) if has_baseline else "",
        "new": _median(row.value, unit, new) if row.HasField("value") else "",
        "change": change,
        "95% interval": describe_interval(row),
        "p": "" if each.p_value is None else f"{each.p_value:.3f}".replace("0.000", "<0.001"),
        "n": f"{old.samples}+{new.samples}" if old.samples and new.samples else "",
    }


def _median(value: float, unit: str, spread: Spread) -> str:
    return amount(value, unit) + ("" if spread.percent is None else f" ±{percent(spread.percent)}")


def _remarks(compared: Compared) -> list[str]:
    remarks = []
    if any(
        each.row.status == pb.STATUS_INSUFFICIENT and each.row.HasField("baseline") for each in compared.rows
    ):
        remarks.append("? marks a move with too few repeats to test; record four or more a side.")
    if compared.vanished:
        remarks.append(f"Only in the old results: {', '.join(compared.vanished)}")
    if compared.machines_differ:
        remarks.append("The two were measured on different kinds of machine, which can explain any change.")
    return remarks
