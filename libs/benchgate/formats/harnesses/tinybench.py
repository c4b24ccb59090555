"""What `console.table(bench.table())` prints for Tinybench."""

import re
from collections.abc import Iterator

from benchgate.formats.document import Document
from benchgate.formats.logs import NUMBER, number, refuse_cut
from benchgate.formats.model import Output, Result
from benchgate.formats.namesakes import Block, numbered, under_headings
from benchgate.formats.results import NANOSECONDS, around, failed, measured, on_basis

_TABLE = re.compile(r"\n *(│.*│ +Task [Nn]ame +│.*)\n *├.*((?:\n *│.*)*)")
_FRAME = re.compile(r"^ *[┌└]")
_AMOUNT = re.compile(rf"({NUMBER})(?: ± ({NUMBER})(%?))?")
_MEDIANS = ("latency med (ns)", "latency median (ns)")
_MEANS = ("latency avg (ns)", "latency average (ns)", "average time (ns)")
_MEAN = on_basis(NANOSECONDS, "mean")


def read(document: Document) -> Iterator[Output]:
    log, blocks = document.log, []
    for table in _TABLE.finditer(log):
        titles = [title.strip().lower() for title in table[1].split("│")]
        if table.end() == len(log):
            refuse_cut(log, lambda line, header=table[1]: line.count("│") < header.count("│"))  # type: ignore[misc]
        if not set(titles).isdisjoint(_MEDIANS + _MEANS):
            results = (_result(_cells(titles, line)) for line in table[2].split("\n")[1:])
            blocks.append(Block(table.start(), table.end(), numbered(results)))
    if blocks:
        yield Output("tinybench", under_headings(log, blocks, _FRAME))


def _cells(titles: list[str], line: str) -> dict[str, str]:
    cells, at = line.split("│"), titles.index("task name")
    end = at + 1 + max(len(cells) - len(titles), 0)  # a name may hold the frame's own character
    cells[at:end] = ["│".join(cells[at:end])]
    return {title: _unquoted(cell.strip()) for title, cell in zip(titles, cells, strict=False)}


def _unquoted(cell: str) -> str:
    return cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"`" else cell


def _result(cells: dict[str, str]) -> Result:
    name = cells["task name"]
    title = next((each for each in _MEDIANS + _MEANS if each in cells), "")
    if cells.get("error") or not (amount := _AMOUNT.fullmatch(cells.get(title, ""))):
        return failed(name, cells.get("error") or "it gave no result")
    value, margin = number(amount[1]), number(amount[2] or "0")
    if apart := re.fullmatch(rf"± ?({NUMBER})%", cells.get("margin", "")):  # before version 3
        margin = value * number(apart[1]) / 100
    interval = around(value, value * margin / 100 if amount[3] else margin)
    return measured(name, "time", NANOSECONDS if title in _MEDIANS else _MEAN, value, interval=interval)
