"""Callgrind's and cachegrind's files, and one name for each of Valgrind's counters however it is spelled."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from benchgate.errors import InvalidInput
from benchgate.formats.document import Document
from benchgate.formats.model import Output, Result
from benchgate.formats.results import BYTES, COUNT, measured, with_parameters
from benchgate.model.units import metric_name, parse_unit

_HARNESS = "callgrind"
_OPENING = re.compile(r"\n(?:# callgrind format|version: 1\n|desc: I1 cache:|cmd: .*\nevents: )")
_HEADER = re.compile(r"\n(cmd|events|summary|totals|creator|part|thread):(.*)")
_BUILD_HASH = re.compile(r"-[0-9a-f]{16}$")  # Cargo's, after an executable's name

_SPELLINGS = {
    "instructions": "ir",
    "data_reads": "dr",
    "data_writes": "dw",
    "l1_instruction_misses": "i1mr",
    "l1_read_misses": "d1mr",
    "l1_write_misses": "d1mw",
    "ll_instruction_misses": "ilmr",
    "ll_read_misses": "dlmr",
    "ll_write_misses": "dlmw",
    "l1_hits": "l1hits l1accesses",
    "ll_hits": "llhits l2hits l2accesses",
    "ram_hits": "ramhits ramaccesses",
    "memory_accesses": "totalrw totalreadwrite",
    "conditional_branches": "bc",
    "conditional_branch_misses": "bcm",
    "indirect_branches": "bi",
    "indirect_branch_misses": "bim",
    "bus_events": "ge",
    "allocated_bytes": "totalbytes",
    "allocations": "totalblocks",
    "peak_bytes": "attgmaxbytes",
    "peak_blocks": "attgmaxblocks",
    "final_bytes": "attendbytes",
    "final_blocks": "attendblocks",
}
_METRICS = {spelling: metric for metric, spellings in _SPELLINGS.items() for spelling in spellings.split()}

Counters = dict[str, tuple[float, str]]  # a label's value, and its unit where one is stated


def read_callgrind(document: Document) -> Iterator[Output]:
    log = document.log
    # Gungraun's summary has the same counts as the files beside it, under the benchmark's own name.
    if not _OPENING.match(log) or (document.path and document.path.with_name("summary.json").exists()):
        return
    headers: dict[str, list[str]] = {}
    for key, text in _HEADER.findall(log):
        headers.setdefault(key, []).append(text.strip())
    if "events" not in headers and "creator" not in headers:
        return
    creator = headers.get("creator", [""])[0]
    # Callgrind ends each part with its totals, and cachegrind the file with its summary.
    closing = headers.get("totals" if creator.startswith("callgrind") else "summary", [])
    if not (closing and len(closing) == len(headers.get("events", [])) and log.endswith("\n")):
        raise InvalidInput("is truncated: its totals are missing; let Valgrind finish")
    totals = dict.fromkeys(headers["events"][0].split(), 0.0)
    for line in closing:
        if not re.fullmatch(r"[0-9 ]+", line):
            raise InvalidInput(f"the totals {line!r} are not numbers; run Valgrind again")
        for event, count in zip(list(totals), line.split(), strict=False):  # trailing zeros are left out
            totals[event] += float(count)
    results = counter_results(_name(headers), {"": {event: (total, "") for event, total in totals.items()}})
    yield Output(_HARNESS, list(results), toolchain={"valgrind": creator} if creator else {})


def _name(headers: dict[str, list[str]]) -> str:
    """Returns the command without the executable's folder, which differs between machines."""
    executable, _, arguments = headers.get("cmd", [""])[0].partition(" ")
    command = f"{_BUILD_HASH.sub('', executable.rpartition('/')[2])} {arguments}".strip()
    dump = {key: headers[key][0] for key in ("part", "thread") if headers.get(key, ["1"])[0] != "1"}
    return with_parameters(command, dump)


def counter_results(name: str, by_tool: Mapping[str, Counters]) -> Iterator[Result]:
    """Yields a result for each counter. `by_tool` has lower-case names of tools; "" is the default tool."""
    for tool, counters in by_tool.items():
        # These share their labels with another tool.
        is_plain = tool in ("", "callgrind", "dhat") or (tool == "cachegrind" and "callgrind" not in by_tool)
        for label, (value, printed_unit) in counters.items():
            metric = _metric(label)
            if metric.endswith("_rate"):
                continue  # a quotient of two counters that are kept
            unit = parse_unit(printed_unit) if printed_unit else BYTES if metric.endswith("_bytes") else COUNT
            yield measured(name, metric if is_plain else f"{tool}_{metric}", unit, value)


@lru_cache(maxsize=256)
def _metric(label: str) -> str:
    return _METRICS.get(re.sub(r"[\W_]", "", label).lower()) or metric_name(re.sub("[:/]", " ", label))
