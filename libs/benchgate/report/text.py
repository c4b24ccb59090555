"""A check's report, and tables, for a terminal. `click.echo` drops the colours where output is not one."""

from collections.abc import Mapping, Sequence
from itertools import chain
from textwrap import indent

from click import style

from benchgate.model.reports import Report
from benchgate.report.causes import CAUSES_SHOWN, UNEXPLAINED, cause_cells, profiled_rows, why_title
from benchgate.report.headline import headline, notes, status_word
from benchgate.report.sections import sections, without_empty_columns
from benchgate.report.words import printable
from benchgate.v1.records_pb2 import Cause

_ROWS_PER_SECTION = 25
_COLOURS = {"success": "green", "failure": "red"}


def render_text(report: Report, *, every_row: bool = False) -> str:
    word = status_word(report)
    colour = "yellow" if report.is_doubtful else _COLOURS.get(word, "yellow")
    blocks = [f"{style(word.replace('_', ' ').upper(), fg=colour, bold=True)}: {headline(report)}"]
    blocks += [printable(problem.message) for problem in report.summary.problems]
    for section in sections(report, None if every_row else _ROWS_PER_SECTION):
        lines = [text_table(section.rows)]
        if hidden := section.total - len(section.rows):
            lines.append(f"and {hidden:,} more; --all lists them")
        lines += map(printable, section.remarks)
        blocks.append(titled(section.title, section.total, "\n".join(lines)))
        blocks += [why_text(why_title(row), row.causes) for row in profiled_rows(section.listed)]
    url = report.summary.url
    if lines := notes(report) + ([f"Charts: {url}"] if url else []):
        blocks.append("\n".join(map(printable, lines)))
    return "\n\n".join(blocks)


def why_text(title: str, causes: Sequence[Cause]) -> str:
    table = text_table(without_empty_columns(cause_cells(causes[:CAUSES_SHOWN]))) if causes else UNEXPLAINED
    return style(printable(title), bold=True) + "\n" + indent(table, "  ")


def text_table(rows: Sequence[Mapping[str, str]]) -> str:
    """Returns left-aligned columns under ruled headings. tabulate takes five times as long for each cell."""
    columns = []
    for heading in dict.fromkeys(chain.from_iterable(rows)):
        cells = [printable(row.get(heading, "")).strip() for row in rows]
        width = max(len(heading) + 2, *map(len, cells))
        columns.append([cell.ljust(width) for cell in (heading, "-" * width, *cells)])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def titled(title: str, count: int, body: str) -> str:
    """Returns the body, indented under a bold title and count."""
    return style(f"{title} ({count:,})", bold=True) + "\n" + indent(body, "  ")
