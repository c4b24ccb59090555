"""The tree that Divan prints."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from benchgate.formats.document import Document
from benchgate.formats.harnesses.cargo import cargo_failure, told_apart_by_target
from benchgate.formats.logs import NUMBER, number, printed_unit, refuse_cut
from benchgate.formats.model import Output, Result
from benchgate.formats.results import (
    BYTES,
    COUNT,
    SECONDS,
    around,
    failed,
    listed,
    measured,
    skipped,
    unfinished,
)
from benchgate.model.units import Unit

_HEADER = re.compile(r"(\S+) +fastest +│ slowest +│ median +│ mean +│ samples +│ iters")
_NODE = re.compile(r"([│ ]*)[├╰]─ (.*)")
_QUANTITY = re.compile(rf"(?<!\S)({NUMBER})(?: (\S+))? *$")
_COLUMNS = 6
# AllocProfiler's tallies each have a count and a size. It prints none that is zero.
_TALLIES = {
    ("alloc:", "count"): "allocations",
    ("alloc:", "B"): "allocated_bytes",
    ("max alloc:", "B"): "peak_bytes",
}


@dataclass(slots=True)
class _Leaf:
    offset: int
    name: str
    results: list[Result] = field(default_factory=list)  # none while it runs
    tally: str = ""  # that the next rows belong to
    is_whole: bool = False  # another node or the end of the tree follows


def read(document: Document) -> Iterator[Output]:
    log = document.log
    leaves: list[_Leaf] = []
    path: list[str] = []
    tallies: set[str] = set()
    offset = 0
    for line in log.split("\n"):
        offset += len(line) + 1
        cells = line.rsplit("│", _COLUMNS - 1)
        is_row, node, last = len(cells) == _COLUMNS, _NODE.match(line), leaves[-1] if leaves else None
        if last and last.results and (node or not line.strip()) and offset <= len(log):
            last.is_whole = True
        if is_row and (header := _HEADER.match(line)):
            path = [header[1]]
        elif node and path:
            label = cells[0][node.start(2) :].rstrip() if is_row else node[2]
            path[len(node[1]) // 3 + 1 :] = [label.partition("  ")[0]]
            if not is_row or cells[2].strip() or label.endswith("(ignored)"):
                leaves.append(leaf := _Leaf(offset - 1, "::".join(path)))
                leaf.results += _timing(leaf.name, label, cells) if is_row else ()
        elif is_row and last and not last.results:  # the benchmark printed between its name and its numbers
            last.results += _timing(last.name, cells[0], cells) if cells[2].strip() else ()
        elif is_row and last and not last.is_whole:
            if (label := cells[0].strip("│ ")).endswith(":"):
                tallies.add(label)
                last.tally = label
            else:
                last.results += _further(last, cells[2])
    refuse_cut(log, lambda line: line.strip() and line[0] in " │├╰" and not _is_whole_row(line))
    if leaves:
        failure = cargo_failure(log, leaves[-1].offset - 1 if leaves[-1].results else 0)
        located = [(leaf.offset, each) for leaf in leaves for each in _completed(leaf, tallies, failure)]
        others = sorted(each[:-1] for each in tallies - {tally for tally, _ in _TALLIES})
        results = told_apart_by_target(log, located)
        yield Output("divan", results, failure=failure, left_out=listed("tallies", others))


def _is_whole_row(line: str) -> bool:
    return line.lstrip("│ ").count("│") >= _COLUMNS - 1


def _amount(cell: str) -> tuple[float | None, Unit]:
    if not (found := _QUANTITY.search(cell)):
        return None, SECONDS
    return number(found[1]), printed_unit(found[2]) if found[2] else COUNT


def _timing(name: str, first: str, cells: list[str]) -> list[Result]:
    if first.endswith("(ignored)"):
        return [skipped(name, "ignored")]
    (fastest, fastest_unit), (typical, unit) = _amount(first), _amount(cells[2])
    if typical is None or fastest is None or unit.name != "s":
        return [failed(name, f"{cells[2].strip()!r} is no time")]
    interval = around(typical, typical - fastest * fastest_unit.scale / unit.scale)
    return [measured(name, "time", unit, typical, interval=interval)]


def _further(leaf: _Leaf, cell: str) -> list[Result]:
    value, unit = _amount(cell)
    if leaf.tally:
        metric = _TALLIES.get((leaf.tally, unit.name), "")
    else:
        metric = "cycles_per_second" if cell.rstrip().endswith("Hz") else unit.metric
    return [measured(leaf.name, metric, unit, value)] if metric and value is not None else []


def _completed(leaf: _Leaf, tallies: set[str], failure: str | None) -> list[Result]:
    if not leaf.results:
        return [unfinished(leaf.name, failure)]
    given = {each.metric for each in leaf.results}
    return leaf.results + [
        measured(leaf.name, metric, BYTES if unit == "B" else COUNT, 0.0)
        for (tally, unit), metric in _TALLIES.items()
        if tally in tallies and metric not in given and leaf.is_whole and not leaf.results[0].error
    ]
