"""One name for each of Valgrind's counters, however a tool or a harness spells it."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from benchgate.formats.model import Result
from benchgate.formats.results import BYTES, COUNT, measured
from benchgate.model.units import metric_name, parse_unit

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


def counter_results(name: str, by_tool: Mapping[str, Counters]) -> Iterator[Result]:
    """`by_tool` is keyed by lower-case names of tools; "" is the default tool."""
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
