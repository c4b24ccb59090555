"""Gungraun, and before it Iai-Callgrind and Iai: console text and JSON."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from benchgate.errors import InvalidInput
from benchgate.formats.document import Document, convert
from benchgate.formats.harnesses.cargo import cargo_failure
from benchgate.formats.harnesses.valgrind import Counters, counter_results
from benchgate.formats.logs import NUMBER, number, refuse_cut
from benchgate.formats.model import Output
from benchgate.formats.results import failed

_HARNESS = "gungraun"
_TELLTALE = re.compile(r"\n  [A-Z][\w +-]*: +\d[\d.]*\|(?:N/A|\d)|\n  Instructions: +\d+\b.*\n  L1 ")
_LINE = re.compile(
    rf"""\n(?:(?P<path>\w+(?:::[\w\#]+)+)(?:[ ](?P<id>\w+)(?=:|[ ]*$)|[ :].*|$).*
    |(?P<function>\w+)(?=\n[ ][ ]Instructions:[^|\n]*\n)
    |[ |]{{2}}=+[ ](?P<tool>[A-Z-]+)[ ]=
    |[ |]{{2}}(?P<comparison>Comparison[ ]with[ ])
    |[ |]{{2}}(?P<label>[A-Za-z][\w +/-]*?)(?:[ ]\[(?P<unit>\S+)\])?:[ ]+(?P<value>{NUMBER})
        (?:(?P<columns>\|)|[ ]*$|[ ]+\())""",
    re.MULTILINE | re.VERBOSE,
)
_ONE_COLUMN_LABELS = ("Instructions", "L1 ", "L2 ", "RAM ", "Total read", "Estimated Cycles")

# Where the schemas keep a tool's counters, newest first. Perf has no total, only parts.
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


def read_text(document: Document) -> Iterator[Output]:
    log = document.log
    if not _TELLTALE.search(log):
        return
    refuse_cut(log, lambda line: re.fullmatch(r"  [A-Za-z][\w +/-]*: +[\d.]*", line))
    cases: list[tuple[str, defaultdict[str, Counters]]] = []
    tool, comparing, end = "", False, 0
    for line in _LINE.finditer(log):
        if name := line["path"] or line["function"]:
            cases.append((_case_name(name, line["id"]), defaultdict(dict)))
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
            cases[-1][1][tool][line["label"]] = (number(line["value"]), line["unit"] or "")
            end = line.end()
    results = [result for name, by_tool in cases for result in counter_results(name, by_tool)]
    # Gungraun also exits with an error over its own regression limits, after every benchmark has run.
    finished = re.search(r"\n(?:Gungraun|Iai-Callgrind) result: ", log[end:])
    yield Output(_HARNESS, results, failure=None if finished else cargo_failure(log, end))


def _case_name(module_path: str, case_id: str | None) -> str:
    """Returns the name without the description after the id, which is source text, often cut short."""
    return f"{module_path} {case_id}" if case_id else module_path


class _Summary(Struct):
    module_path: str
    id: str | None = None
    profiles: list[dict[str, Any]] = []
    callgrind_summary: dict[str, Any] | None = None


def read_json(document: Document) -> Iterator[Output]:
    """Reads `summary.json` and `--output-format=json`, schemas 1 to 7."""
    for value in document.objects_with("module_path", "function_name", "kind"):
        summary = convert(value, _Summary)
        name = _case_name(summary.module_path, summary.id)
        profiles = summary.profiles or [summary.callgrind_summary or {}]
        by_tool = {str(profile.get("tool", "callgrind")).lower(): _counters(profile) for profile in profiles}
        results = list(counter_results(name, by_tool))
        yield Output(_HARNESS, results or [failed(name, "the summary has no counters of this run")])


def _counters(profile: dict[str, Any]) -> Counters:
    table = _first_at(profile, _COUNTERS_AT)
    if not isinstance(table, dict):
        return {}
    if len(table) == 1:
        inner = convert(next(iter(table.values())), dict[str, Any])
        if inner.keys().isdisjoint(("metrics", "values", "new")):
            table = inner  # schemas 4 to 6 wrap the counters in the tool's kind
    counters: Counters = {}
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
