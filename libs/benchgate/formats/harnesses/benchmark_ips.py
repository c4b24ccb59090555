"""Ruby's benchmark-ips: what `x.json!` writes, and the console."""

import re
from collections.abc import Iterator

from msgspec import Struct

from benchgate.formats.document import Document, convert
from benchgate.formats.logs import NUMBER, number, refuse_cut, rounding_step, stretches
from benchgate.formats.model import Output, Result
from benchgate.formats.namesakes import Block, numbered, under_headings
from benchgate.formats.results import PER_SECOND, around, measured

_HARNESS = "benchmark-ips"
_OPENING = re.compile(
    r"\nWarming up -+(?:\n(?!Calculating -|Warming up -).*)*+\nCalculating -+|\nCalculating -+"
)
_RATE = re.compile(rf"(?<= )({NUMBER})([kMBTQ]?) +\([^\d\s]* *({NUMBER})%\) i/s.*")
_SCALES = {"": 1.0, "k": 1e3, "M": 1e6, "B": 1e9, "T": 1e12, "Q": 1e15}
_OWN_LINE = re.compile(r" i/s|^Comparison:|^j?ruby \d|^truffleruby |^ +with [\d.]+% confidence")


class _Entry(Struct):
    name: str
    ips: float | None
    stddev: float | None = None


def read_json(document: Document) -> Iterator[Output]:
    for value in document.arrays_with("name", "ips"):
        if "iterations" in value[0] or "stddev" in value[0]:
            entries = convert(value, list[_Entry])
            yield Output(_HARNESS, numbered(_result(each.name, each.ips, each.stddev) for each in entries))


def read_text(document: Document) -> Iterator[Output]:
    log, blocks = document.log, []
    refuse_cut(log, lambda line: re.search(r"  \d[\d.]*\w? *(\(.*)?$", line) and " i/s" not in line)
    for opening, limit in stretches(_OPENING, log):
        end, results = opening.end(), []
        for rate in _RATE.finditer(log, end, limit):
            # A long label has the line above to itself.
            name = log[end : rate.start()].rstrip().rpartition("\n")[2].strip()
            value, step = (each * _SCALES[rate[2]] for each in (number(rate[1]), rounding_step(rate[1])))
            results.append(_result(name, value, value * number(rate[3]) / 100, step))
            end = rate.end()
        # With `iterations`, it goes through the list several times.
        blocks.append(Block(opening.start(), end, results))
    yield Output(_HARNESS, under_headings(log, blocks, _OWN_LINE))


def _result(name: str, rate: float | None, margin: float | None, step: float = 0.0) -> Result:
    interval = None if rate is None else around(rate, margin, step=step)
    return measured(name, PER_SECOND.metric, PER_SECOND, rate, interval=interval)
