"""A comparison of two result files as text, Markdown and JSON."""

from collections import defaultdict

from benchgate.report.as_json import overall_json, row_json
from benchgate.report.comparing import Compared, ComparedRow, Spread
from benchgate.report.headline import describe_overall
from benchgate.report.markdown import markdown_table, prose
from benchgate.report.rows import overall
from benchgate.report.sections import NAME_COLUMN, describe_interval, without_empty_columns
from benchgate.report.text import text_table
from benchgate.report.words import amount, describe_move, enum_word, percent, printable
from benchgate.v1 import verdict_pb2 as pb

_CHANGED = (pb.STATUS_REGRESSED, pb.STATUS_IMPROVED)
_GATE_ONLY_KEYS = (
    "baseline_commit",
    "baseline_lag",
    "lag_reason",
    "runs",
    "rule",
    "report_only",
    "acknowledgement",
    "explanation",
)


def files_text(compared: Compared) -> str:
    blocks = [
        f"{printable(title)}\n{text_table(rows)}\n{summary}".rstrip()
        for title, rows, summary in _tables(compared)
    ]
    return "\n\n".join([*blocks, *map(printable, _remarks(compared))])


def files_markdown(compared: Compared) -> str:
    blocks = [
        f"**{prose(title)}**\n\n{markdown_table(rows)}\n\n{summary}"
        for title, rows, summary in _tables(compared)
    ]
    return "\n\n".join([*blocks, *map(prose, _remarks(compared))]) + "\n"


def files_json(compared: Compared) -> dict[str, object]:
    rows = [
        {key: value for key, value in row_json(each.row).items() if key not in _GATE_ONLY_KEYS}
        | {"p_value": each.p_value, "old": each.old, "new": each.new}
        for each in compared.rows
    ]
    summary = overall_json(overall([each.row for each in compared.rows]))
    return {
        **summary,
        "rows": rows,
        "vanished": compared.vanished,
        "machines_differ": compared.machines_differ,
    }


def _tables(compared: Compared) -> list[tuple[str, list[dict[str, str]], str]]:
    by_metric = defaultdict(list)
    for each in compared.rows:
        by_metric[each.row.metric].append(each)
    return [
        (
            metric,
            without_empty_columns([_cells(each) for each in rows]),
            describe_overall(overall([each.row for each in rows])),
        )
        for metric, rows in by_metric.items()
    ]


def _cells(each: ComparedRow) -> dict[str, str]:
    row = each.row
    if not row.HasField("baseline"):
        change = row.error or enum_word(pb.Reason, row.reason).replace("_", " ")
    elif row.status == pb.STATUS_STABLE:
        change = "~"
    else:
        change = describe_move(row.baseline, row.value, row.unit, row.lower_is_better)
        change += "" if row.status in _CHANGED or row.value == row.baseline else "?"
    return {
        NAME_COLUMN: row.name,
        "old": _median(row.baseline, row.unit, each.old) if row.HasField("baseline") else "",
        "new": _median(row.value, row.unit, each.new) if row.HasField("value") else "",
        "change": change,
        "95% interval": describe_interval(row),
        "p": "" if each.p_value is None else f"{each.p_value:.3f}".replace("0.000", "<0.001"),
        "n": f"{each.old.samples}+{each.new.samples}" if each.old.samples and each.new.samples else "",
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
