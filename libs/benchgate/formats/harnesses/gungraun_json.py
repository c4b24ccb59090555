"""Gungraun's and Iai-Callgrind's `summary.json` and `--output-format=json`, schemas 1 to 7."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from benchgate.formats.document import Document, convert
from benchgate.formats.harnesses.gungraun import HARNESS, case_name
from benchgate.formats.model import Output
from benchgate.formats.results import failed
from benchgate.formats.valgrind import Counters, counter_results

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


class _Summary(Struct):
    module_path: str
    id: str | None = None
    profiles: list[dict[str, Any]] = []
    callgrind_summary: dict[str, Any] | None = None


def read(document: Document) -> Iterator[Output]:
    for value in document.objects_with("module_path", "function_name", "kind"):
        summary = convert(value, _Summary)
        name = case_name(summary.module_path, summary.id)
        profiles = summary.profiles or [summary.callgrind_summary or {}]
        by_tool = {str(profile.get("tool", "callgrind")).lower(): _counters(profile) for profile in profiles}
        results = list(counter_results(name, by_tool))
        yield Output(HARNESS, results or [failed(name, "the summary has no counters of this run")])


def _counters(profile: dict[str, Any]) -> Counters:
    table = _first_at(profile, _COUNTERS_AT)
    if not isinstance(table, dict):
        return {}
    if len(table) == 1 and not {"metrics", "values", "new"} & set(
        inner := convert(next(iter(table.values())), dict[str, Any])
    ):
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
