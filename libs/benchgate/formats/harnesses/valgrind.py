"""Valgrind's counters: from callgrind's and cachegrind's files, and from Gungraun, Iai-Callgrind and Iai.

Each counter gets one name, however a tool or a harness spells it.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from msgspec import Struct

from benchgate.errors import InvalidInput
from benchgate.formats.document import Document, convert
from benchgate.formats.harnesses.cargo import cargo_failure, told_apart_by_target
from benchgate.formats.logs import NUMBER, number, refuse_cut
from benchgate.formats.model import Output, Result
from benchgate.formats.namesakes import FILE, PROGRAM
from benchgate.formats.provenance import stated
from benchgate.formats.results import BYTES, COUNT, failed, listed, measured, parameterized, with_parameters
from benchgate.model.units import metric_name, parse_unit

_FILE_OPENING = re.compile(r"\n(?:# callgrind format|version: 1\n|desc: I1 cache:|cmd: .*\nevents: )")
_FILE_HEADER = re.compile(r"\n(cmd|events|summary|totals|creator|part|thread):(.*)")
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

_QUOTIENT = "_rate"
_Counters = dict[str, tuple[float, str]]  # a label's value, and its unit where one is stated

_GUNGRAUN_SIGN = re.compile(r"\n  [A-Z][\w +-]*: +\d[\d.]*\|(?:N/A|\d)|\n  Instructions: +\d+\b.*\n  L1 ")
_GUNGRAUN_LINE = re.compile(
    rf"""\n(?:(?P<path>\w+(?:::[\w\#]+)+)(?:[ ](?P<id>\w+)(?=:|[ ]*$)|[ :].*|$).*
    |(?P<function>\w+)(?=\n[ ][ ]Instructions:[^|\n]*\n)
    |[ |]{{2}}=+[ ](?P<tool>[A-Z-]+)[ ]=
    |[ |]{{2}}(?P<comparison>Comparison[ ]with[ ])
    |[ |]{{2}}(?P<label>[A-Za-z][\w +/-]*?)(?:[ ]\[(?P<unit>\S+)\])?:[ ]+(?P<value>{NUMBER})
        (?:(?P<columns>\|)|[ ]*$|[ ]+\())""",
    re.MULTILINE | re.VERBOSE,
)
_ONE_COLUMN_LABELS = ("Instructions", "L1 ", "L2 ", "RAM ", "Total read", "Estimated Cycles")

# Where Gungraun's schemas keep a tool's counters, newest first. Perf has no total, only parts.
_COUNTERS_AT: list[tuple[str | int, ...]] = [
    ("data", "total", "metrics"),
    ("data", "parts", 0, "metrics"),
    ("summaries", "total", "summary"),
    ("callgrind_run", "total", "summary"),
    ("summaries", 0, "events"),
]
# And this run's number in a counter. "Right" and "old" are the previous run's.
_NEW_VALUE_AT: list[tuple[str | int, ...]] = [
    ("values", "new"),
    ("metrics", "Left"),
    ("metrics", "Both", 0),
    ("new",),
]


def read_callgrind(document: Document) -> Iterator[Output]:
    log = document.log
    # Gungraun's summary has the same counts as the files beside it, under the benchmark's own name.
    if not _FILE_OPENING.match(log) or (document.path and document.path.with_name("summary.json").exists()):
        return
    headers: dict[str, list[str]] = {}
    for key, text in _FILE_HEADER.findall(log):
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
    results = _counter_results(
        _command_name(headers), {"": {event: (total, "") for event, total in totals.items()}}
    )
    source = ((PROGRAM, _BUILD_HASH.sub("", headers.get("cmd", [""])[0].partition(" ")[0])),)
    yield Output("callgrind", list(parameterized(results, {}, source)), toolchain=stated(valgrind=creator))


def _command_name(headers: dict[str, list[str]]) -> str:
    """Returns the command without the executable's folder, which differs between machines."""
    executable, _, arguments = headers.get("cmd", [""])[0].partition(" ")
    command = f"{_BUILD_HASH.sub('', executable.rpartition('/')[2])} {arguments}".strip()
    dump = {key: headers[key][0] for key in ("part", "thread") if headers.get(key, ["1"])[0] != "1"}
    return with_parameters(command, dump)


def read_gungraun_text(document: Document) -> Iterator[Output]:
    log = document.log
    if not _GUNGRAUN_SIGN.search(log):
        return
    refuse_cut(log, lambda line: re.fullmatch(r"  [A-Za-z][\w +/-]*: +[\d.]*", line))
    cases: list[tuple[int, str, defaultdict[str, _Counters]]] = []
    tool, comparing, end = "", False, 0
    for line in _GUNGRAUN_LINE.finditer(log):
        if name := line["path"] or line["function"]:
            cases.append((line.start(), _case_name(name, line["id"]), defaultdict(dict)))
            tool, comparing = "", False
        elif line["tool"]:
            tool = line["tool"].lower()
        elif line["comparison"]:
            comparing = True
        elif not comparing and (line["columns"] or line["label"].startswith(_ONE_COLUMN_LABELS)):
            if not cases:
                raise InvalidInput(
                    f"{line[0].strip()!r} has no benchmark's name above it; submit the whole output"
                )
            # The left column is this run. Where threads are listed one by one, their total comes last.
            cases[-1][2][tool][line["label"]] = (number(line["value"]), line["unit"] or "")
            end = line.end()
    located = [(offset, each) for offset, name, by_tool in cases for each in _counter_results(name, by_tool)]
    # Gungraun also exits with an error over its own regression limits, after every benchmark has run.
    finished = re.search(r"\n(?:Gungraun|Iai-Callgrind) result: ", log[end:])
    failure = None if finished else cargo_failure(log, end)
    left_out = _quotients(by_tool for _, _, by_tool in cases)
    yield Output("gungraun", told_apart_by_target(log, located), failure=failure, left_out=left_out)


def _case_name(module_path: str, case_id: str | None) -> str:
    """Returns the name without the description after the id, which is source text, often cut short."""
    return f"{module_path} {case_id}" if case_id else module_path


class _Summary(Struct):
    module_path: str
    id: str | None = None
    benchmark_file: str | None = None
    profiles: list[dict[str, Any]] = []
    callgrind_summary: dict[str, Any] | None = None


def read_gungraun_json(document: Document) -> Iterator[Output]:
    """Reads `summary.json` and `--output-format=json`, schemas 1 to 7."""
    for value in document.objects_with("module_path", "function_name", "kind"):
        summary = convert(value, _Summary)
        name = _case_name(summary.module_path, summary.id)
        profiles = summary.profiles or [summary.callgrind_summary or {}]
        by_tool = {str(profile.get("tool", "callgrind")).lower(): _counters(profile) for profile in profiles}
        results = list(_counter_results(name, by_tool)) or [
            failed(name, "the summary has no counters of this run")
        ]
        for result in results:
            result.source = ((FILE, summary.benchmark_file or ""),)
        yield Output("gungraun", results, left_out=_quotients([by_tool]))


def _counters(profile: dict[str, Any]) -> _Counters:
    table = _first_at(profile, _COUNTERS_AT)
    if not isinstance(table, dict):
        return {}
    if len(table) == 1:
        inner = convert(next(iter(table.values())), dict[str, Any])
        if inner.keys().isdisjoint(("metrics", "values", "new")):
            table = inner  # schemas 4 to 6 wrap the counters in the tool's kind
    counters: _Counters = {}
    for label, counter in table.items():
        value, unit = _first_at(counter, _NEW_VALUE_AT), ""
        if isinstance(value, dict):
            value, unit = _first_at(value, [("Int",), ("Float",), ("value",)]), str(value.get("unit") or "")
        if value is not None:
            counters[label] = (convert(value, float), unit)
    return counters


def _first_at(root: Any, paths: list[tuple[str | int, ...]]) -> Any:
    for path in paths:
        found = root
        try:
            for step in path:
                found = found[step]
        except (LookupError, TypeError):
            continue
        if found is not None and found != {}:
            return found
    return None


def _counter_results(name: str, by_tool: Mapping[str, _Counters]) -> Iterator[Result]:
    """Yields a result for each counter. `by_tool` has lower-case names of tools; "" is the default tool."""
    for tool, counters in by_tool.items():
        # These share their labels with another tool.
        is_plain = tool in ("", "callgrind", "dhat") or (tool == "cachegrind" and "callgrind" not in by_tool)
        for label, (value, printed_unit) in counters.items():
            metric = _metric(label)
            if metric.endswith(_QUOTIENT):
                continue
            unit = parse_unit(printed_unit) if printed_unit else BYTES if metric.endswith("_bytes") else COUNT
            yield measured(name, metric if is_plain else f"{tool}_{metric}", unit, value)


def _quotients(cases: Iterable[Mapping[str, _Counters]]) -> list[str]:
    labels = {label for by_tool in cases for counters in by_tool.values() for label in counters}
    return listed(
        "quotients of counters that are kept",
        sorted(each for each in labels if _metric(each).endswith(_QUOTIENT)),
    )


@lru_cache(maxsize=256)
def _metric(label: str) -> str:
    return _METRICS.get(re.sub(r"[\W_]", "", label).lower()) or metric_name(re.sub("[:/]", " ", label))
