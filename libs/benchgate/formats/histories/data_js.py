"""github-action-benchmark's data.js, with each tool's results named as its own format names them."""

import math
import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from benchgate.errors import InvalidInput
from benchgate.formats.document import naming, parse_document, parse_json
from benchgate.formats.harnesses import (
    benchmarkdotnet,
    benchmarkjs,
    cargo,
    catch2,
    custom_json,
    go,
    google_benchmark,
    jmh,
    julia,
    pytest_benchmark,
)
from benchgate.formats.harnesses.custom_json import Entry, entry_result
from benchgate.formats.logs import NUMBER, number
from benchgate.formats.merging import merge_repeats
from benchgate.formats.model import Origin, Output, Result
from benchgate.formats.namesakes import numbered
from benchgate.formats.provenance import unix_time
from benchgate.formats.results import SECONDS, around, as_texts, measured, parameterized, without_addresses
from benchgate.model.directions import HIGHER, LOWER, Direction
from benchgate.model.units import is_timed, parse_unit

_GO_NAME = re.compile(r"(\S+)(?: \((\S+)\))?( - \S+)?")


class _Commit(Struct):
    id: str
    message: Any = None
    timestamp: Any = None

    @property
    def unix_time(self) -> float | None:
        return max(unix_time(str(self.timestamp)) or 0, 0) or None


class _Run(Struct):
    commit: _Commit
    date: float
    benches: list[Entry]
    tool: str = ""


class _Data(Struct, rename="camel"):
    entries: dict[str, list[_Run]]
    repo_url: str = ""


def read_data_js(text: str, higher_is_better: bool) -> list[list[Output]]:
    """Reads the object that the script assigns."""
    data: _Data = parse_json(text.rstrip().removesuffix(";"), _Data)
    outputs = []
    for suite, runs in data.entries.items():
        for run in runs:
            harness, read = _TOOLS.get(run.tool) or (run.tool, _plain)
            if run.tool.startswith("custom"):
                stated = HIGHER if "bigger" in run.tool.lower() else None if higher_is_better else LOWER
                harness = custom_json.HARNESS
                results = [entry_result(each, higher_is_better, _own(stated, each)) for each in run.benches]
            else:
                results = read(run.benches)
            run.benches.clear()  # the next run's results take their memory
            time = run.date / 1000 if math.isfinite(run.date) else None
            origin = Origin(data.repo_url, run.commit.id, tags={"suite": suite}, unix_time=time)
            origin.subject = str(run.commit.message or "").strip().partition("\n")[0].strip()
            origin.commit_unix_time = run.commit.unix_time
            with naming(f"{suite} at {run.commit.id}"):
                outputs.append(
                    (run.date, suite, Output(harness, merge_repeats(results, is_history=True), origin=origin))
                )
    _separate_parallel_suites([(suite, output) for _, suite, output in outputs])
    return [[output] for _, _, output in sorted(outputs, key=lambda each: each[0]) if output.results]


def _separate_parallel_suites(outputs: list[tuple[str, Output]]) -> None:
    """Adds the context `suite` where suites measure one benchmark at one commit, as a matrix of systems does."""
    if len({suite for suite, _ in outputs}) < 2:
        return
    measuring: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for suite, output in outputs:
        for result in output.results:
            measuring[output.origin.commit if output.origin else "", result.name].add(suite)
    parallel = {suite for suites in measuring.values() if len(suites) > 1 for suite in suites}
    for suite, output in outputs:
        if suite in parallel:
            output.context["suite"] = suite


def _own(of_suite: Direction | None, entry: Entry) -> Direction | None:
    """Returns the suite's direction for this entry. The action has one for all, so suites hold rates against it."""
    unit = parse_unit(entry.unit or "")
    return None if is_timed(unit.name) and of_suite == LOWER else of_suite


def _plain(entries: list[Entry]) -> list[Result]:
    """Reads entries without their `extra`, in which the action puts a harness's statistics."""
    return list(parameterized((entry_result(entry, False) for entry in entries), {}))


def _one_pass(entries: list[Entry]) -> list[Result]:
    """Reads entries that are never repeats, and that lack what told them apart, such as BenchmarkDotNet's job."""
    return numbered(_plain(entries))


def _julia(entries: list[Entry]) -> list[Result]:
    results: list[Result] = []
    for entry in entries:
        extra = dict(re.findall(r"^(memory|allocs)=(\d{1,20})$", str(entry.extra), re.MULTILINE))
        memory, allocations = (float(extra[key]) if key in extra else None for key in ("memory", "allocs"))
        results += [entry_result(entry, False), *julia.allocation_results(entry.name, memory, allocations)]
    return results


def _pytest(entries: list[Entry]) -> list[Result]:
    """Reads pytest's entries, which hold the reciprocal of the mean, and the deviation in seconds."""
    results = []
    for entry in entries:
        mean = 1 / entry.value if entry.value else math.inf
        deviation = re.fullmatch(rf"stddev: ({NUMBER})", str(entry.range))
        interval = around(mean, number(deviation[1])) if deviation else None
        results.append(measured(without_addresses(entry.name), "time", SECONDS, mean, interval=interval))
    return results


def _jmh(entries: list[Entry]) -> list[Result]:
    """Reads JMH's entries. They lack the mode, so a time is taken for `avgt`, the usual one."""
    results = _plain(entries)
    for result in results:
        benchmark, _, listed = result.name.partition(" ( ")
        try:
            parameters = as_texts(parse_json(listed.removesuffix(" )") or "{}", dict[str, Any]))
        except InvalidInput:
            continue
        result.name = jmh.case_name(benchmark, "avgt" if result.lower_is_better else "thrpt", parameters)
        result.parameters = parameters or None
    return numbered(results)


def _google_benchmark(entries: list[Entry]) -> list[Result]:
    rows = []
    for entry in entries:
        cpu = re.search(rf"cpu: ({NUMBER})", str(entry.extra))
        row = google_benchmark.Row(
            entry.name, real_time=entry.value, time_unit=(entry.unit or "ns").partition("/")[0]
        )
        row.cpu_time = number(cpu[1]) if cpu else None
        row.skipped = entry.value == 0  # all that is left of an error or a skip
        rows.append(row)
    return google_benchmark.results_of(rows, higher_is_better=False)


def _go(entries: list[Entry]) -> list[Result]:
    """Reads Go's entries by rebuilding its lines. Later metrics are in the unit, and again as `NAME - UNIT`."""
    names = [_GO_NAME.fullmatch(entry.name) for entry in entries]
    whole = {(name[1], name[2]) for name in names if name and not name[3]}
    lines = []
    for entry, name in zip(entries, names, strict=True):
        if name and entry.value is not None and not (name[3] and (name[1], name[2]) in whole):
            processors = re.search(r"(\d+) procs", str(entry.extra))
            suffix = f"-{processors[1]}" if processors else ""
            lines.append(f"pkg: {name[2] or ''}\n{name[1]}{suffix} 1 {entry.value!r} {entry.unit}\n")
    return [
        result for output in go.read(parse_document("".join(lines), None, False)) for result in output.results
    ]


_TOOLS: dict[str, tuple[str, Callable[[list[Entry]], list[Result]]]] = {
    "pytest": (pytest_benchmark.HARNESS, _pytest),
    "go": (go.HARNESS, _go),
    "jmh": (jmh.HARNESS, _jmh),
    "googlecpp": (google_benchmark.HARNESS, _google_benchmark),
    "julia": (julia.HARNESS, _julia),
    "cargo": (cargo.HARNESS, _plain),
    "benchmarkjs": (benchmarkjs.HARNESS, _plain),
    "benchmarkdotnet": (benchmarkdotnet.HARNESS, _one_pass),
    "catch2": (catch2.HARNESS, _one_pass),
}
