"""What Criterion prints."""

import re
from collections.abc import Iterator

from benchgate.formats.cargo import cargo_failure, told_apart_by_target
from benchgate.formats.criterion_estimates import HARNESS
from benchgate.formats.document import Document
from benchgate.formats.logs import NUMBER, cut_short, number, unfinished_line
from benchgate.formats.model import Output, Result
from benchgate.formats.results import failed, measured
from benchgate.model.units import parse_unit

# Each of the three numbers has its own unit. Changes from the last run are percentages, and do not match.
_QUANTITY = rf"({NUMBER}) ([^\s\]]+)"
_ESTIMATE = re.compile(rf"(?:time|thrpt): +\[ *{_QUANTITY} +{_QUANTITY} +{_QUANTITY} *\]")
_STARTED = re.compile(r"Benchmarking (.+): (?:Warming up for|Collecting \d+ samples|Analyzing)")


def read(document: Document) -> Iterator[Output]:
    log = document.log
    # cargo-criterion prints this text beside its JSON, which has the same results and their samples.
    if not ("time: " in log or "Benchmarking " in log) or document.objects_with("reason", "measured_values"):
        return
    located: list[tuple[int, Result]] = []
    name, end = "", 0
    for estimate in _ESTIMATE.finditer(log):
        if estimate[0].startswith("time"):
            name = _name(log[end : estimate.start()])
            located.append((estimate.start(), _result(name, estimate)))
        elif name and (rate := _result(name, estimate)).unit in ("B/s", "1/s"):
            located.append((estimate.start(), rate))
        end = estimate.end()
    last_line = unfinished_line(log)
    if re.search(r"(?:time|thrpt): +\[[^\]]*$", last_line):
        raise cut_short(last_line)
    unfinished = _STARTED.findall(log, end)
    failure = cargo_failure(log, end)
    if unfinished and located:
        located.append((end, failed(unfinished[-1], failure or "it started but gave no result")))
    if located or (unfinished and failure):
        yield Output(HARNESS, told_apart_by_target(log, located), failure=failure)


def _name(before: str) -> str:
    """From the text since the last result. A long name has the line above its numbers to itself."""
    above, _, beside = before.rpartition("\n")
    printed = beside.strip() or above.rstrip().rpartition("\n")[2].strip()
    # Other output can come between a name and its numbers, but the progress lines repeat the name.
    started = _STARTED.match(before, max(before.rfind("Benchmarking "), 0))
    return started[1].strip() if started and not beside.strip() and f"\n{started[1]}\n" in before else printed


def _result(name: str, estimate: re.Match[str]) -> Result:
    units = [parse_unit(text) for text in estimate.groups()[1::2]]
    low, value, high = (
        number(text) * unit.scale for text, unit in zip(estimate.groups()[::2], units, strict=True)
    )
    return measured(name, units[1].metric, parse_unit(units[1].name), value, interval=(low, high))
