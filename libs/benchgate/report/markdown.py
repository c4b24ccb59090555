"""A check's report as GitHub-flavoured Markdown. Users' text can make no link, mention or markup in it."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from benchgate.model.reports import Report
from benchgate.report.causes import (
    CAUSES_SHOWN,
    UNEXPLAINED,
    cause_cells,
    cause_url,
    profiled_rows,
    why_title,
)
from benchgate.report.headline import headline, notes, status_word
from benchgate.report.sections import NAME_COLUMN, Section, sections
from benchgate.report.words import printable
from benchgate.v1.records_pb2 import Revision
from benchgate.v1.verdict_pb2 import Row

# GitHub refuses a comment of over 65,536 characters.
MAX_CHARACTERS = 60_000
_ROWS_PER_SECTION = 100
_ICONS = {"success": "✅", "failure": "❌", "pending": "⏳"}
_WARNING = "⚠️"
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$!]")
# Forges turn these into links, mentions or emoji even when escaped, unless an invisible space splits them.
_AUTOMATIC = re.compile(r"[@#!](?=\w)|:(?=[/\w])|(?<=www)\.|(?<=GH)-", re.IGNORECASE)


def render_markdown(
    report: Report, max_characters: int = MAX_CHARACTERS, *, acks_by_comment: bool = False
) -> str:
    limit = _ROWS_PER_SECTION
    while len(text := _render(report, limit, acks_by_comment)) > max_characters and limit:
        limit //= 2
    return whole_lines(text, max_characters)


def whole_lines(text: str, max_characters: int) -> str:
    """Returns the lines that fit. One that was cut could leave a code span open, and a name would be markup."""
    return text[: text.rfind("\n", 0, max_characters) + 1]


def heading(status: str, text: str, *, is_doubtful: bool = False) -> str:
    icon = _WARNING if is_doubtful else _ICONS.get(status, _WARNING)
    return f"### {icon} benchgate {status.replace('_', ' ')}: {prose(text)}"


def _render(report: Report, limit: int, acks_by_comment: bool) -> str:
    blocks = [heading(status_word(report), headline(report), is_doubtful=report.is_doubtful)]
    blocks += charts_link(report.summary.url)
    blocks += [f"> {prose(problem.message)}" for problem in report.summary.problems]
    tables = sections(report, limit, acks_by_comment=acks_by_comment)
    blocks += [_section(each, report.summary.revision) for each in tables]
    blocks.append("\n".join(f"- {prose(note)}" for note in notes(report)))
    return "\n\n".join(filter(None, blocks)) + "\n"


def charts_link(url: str) -> list[str]:
    """Returns a link's paragraph, if there is a URL. The gate has percent-encoded users' text in it."""
    return [f"[See the charts](<{url}>)"] if url else []


def _section(section: Section, revision: Revision) -> str:
    blocks = [markdown_table(section.rows)] if section.rows else []
    if hidden := section.total - len(section.rows):
        blocks.append(f"And {hidden:,} more: `benchgate check --all` lists them.")
    whys = [_why(row, revision) for row in profiled_rows(section.listed)]
    body = "\n\n".join([*blocks, *map(prose, section.remarks), *whys])
    title = f"{section.title} ({section.total:,})"
    if section.is_urgent:
        return f"**{title}**\n\n{body}"
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"


def _why(row: Row, revision: Revision) -> str:
    causes, lines = row.causes[:CAUSES_SHOWN], []
    for cause, cells in zip(causes, cause_cells(causes), strict=True):
        url, place = cause_url(revision, cause), plain(cells["where"])
        facts = [
            f"[{place}](<{url}>)" if url else place,
            "edited" if cause.in_diff else "",
            plain(cells["how"]),
        ]
        lines.append(", ".join(filter(None, [f"- {cells['share']} {code(cells['function'])}", *facts])))
    return f"**{plain(why_title(row))}**\n\n" + ("\n".join(lines) or UNEXPLAINED)


def markdown_table(rows: Sequence[Mapping[str, str]]) -> str:
    lines = [list(rows[0]), ["---"] * len(rows[0])]
    for row in rows:
        lines.append(
            [
                code(text).replace("|", "\\|") if column == NAME_COLUMN else plain(text)
                for column, text in row.items()
            ]
        )
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def prose(text: str) -> str:
    """Returns a sentence, escaped, with its `commands` set as code."""
    return "".join(
        code(part) if index % 2 else plain(part) for index, part in enumerate(re.split("`+", text))
    )


@lru_cache(maxsize=4096)  # the cells of a long table repeat
def plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _AUTOMATIC.sub("\\g<0>\u200b", printable(text)))


def code(text: str) -> str:
    text = printable(text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if "`" in text else ""
    # A space keeps an empty span from joining its neighbour's fence.
    return f"{fence}{padding}{text or ' '}{padding}{fence}"
