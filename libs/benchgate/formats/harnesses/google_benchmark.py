"""Google Benchmark's JSON and console table."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from benchgate.formats.document import Document, convert, starts_with_object
from benchgate.formats.logs import NUMBER, number, refuse_cut, rounding_step
from benchgate.formats.model import Output, Result, Source
from benchgate.formats.namesakes import PROGRAM, numbered
from benchgate.formats.open_units import counter_unit
from benchgate.formats.provenance import stated, stated_machine
from benchgate.formats.results import (
    BYTES,
    COUNT,
    around,
    failed,
    listed,
    measured,
    median,
    optional,
    parameterized,
    skipped,
)
from benchgate.model.units import Unit, parse_unit

HARNESS = "google-benchmark"
# Any other number in a row is a counter.
_NOT_COUNTERS = {"family_index", "per_family_instance_index", "repetitions", "repetition_index", "threads"}
_NOT_COUNTERS |= {"iterations", "real_time", "cpu_time"}
_TOTALS = ("total_allocated_bytes", "net_heap_growth")  # over an unstated number of iterations
_NOT_COUNTERS |= set(_TOTALS)
_FITS = ("BigO", "RMS")  # over several cases
_KNOWN_COUNTERS = {
    "bytes_per_second": ("throughput", parse_unit("B/s")),
    "allocs_per_iter": ("allocations", COUNT),
    "max_bytes_used": ("peak_bytes", BYTES),
}

_HEADER = re.compile(r"\nBenchmark +Time +CPU +Iterations")
_ROW = re.compile(
    rf"\n(\S++(?: \S++)*?) ++(?:({NUMBER}) ([mun]?s) +({NUMBER}) \3 +\d+\b|(ERROR OCCURRED|SKIPPED): '(.*)')"
)
_PARAMETER = re.compile(r"/([^/:]*):([^/:]*)(?![^/])")
_RUNNING = re.compile(r"\nRunning (.+)(?=\nRun on \()")
_COUNTER = re.compile(r" (\w+)=[-\d]")
_SAMPLED_LENGTH = 100_000  # of a table, to name its counters
_PROCESSORS = re.compile(r"\nRun on \((\d{1,6}) X ")


class Row(Struct):
    name: str
    run_name: str = ""
    run_type: str = ""
    aggregate_name: str = ""
    # Each registration has its own pair, so two of one name are no repetitions.
    family_index: int | None = None
    per_family_instance_index: int | None = None
    real_time: float | None = None
    cpu_time: float | None = None
    time_unit: str = "ns"
    error_occurred: bool = False
    error_message: str = ""
    skipped: bool = False
    skip_message: str = ""
    counters: dict[str, float] = {}
    printed_steps: dict[str, float] = {}  # by metric, what the console's last digit is worth


class _Context(Struct):
    executable: str | None = None
    num_cpus: int | None = None
    library_version: str | None = None
    library_build_type: str | None = None


def read_json(document: Document) -> Iterator[Output]:
    for value in document.objects_with("benchmarks"):
        if _is_own(value):
            context = convert(value.get("context") or {}, _Context)
            rows = convert(value["benchmarks"], list[Row])
            for row, fields in zip(rows, value["benchmarks"], strict=True):
                row.counters = _counters(fields)
            yield Output(
                HARNESS,
                results_of(rows, document.higher_is_better, ((PROGRAM, context.executable or ""),)),
                machine=stated_machine(None, context.num_cpus),
                toolchain=stated(
                    google_benchmark=context.library_version, build_type=context.library_build_type
                ),
                left_out=listed("fits", (row.name for row in rows if row.name.endswith(_FITS)))
                + listed("totals", (key for key in _TOTALS if rows and key in value["benchmarks"][0])),
            )


def _is_own(file: dict[str, Any]) -> bool:
    if file["benchmarks"] == []:
        return isinstance(file.get("context"), dict) and "num_cpus" in file["context"]
    return any(
        starts_with_object(file["benchmarks"], "name", key) for key in ("real_time", "cpu_time", "run_type")
    )


def read_text(document: Document) -> Iterator[Output]:
    """Reads only the table's times, since it does not say whether a counter's k is 1000."""
    log = document.log
    if not _HEADER.search(log):
        return
    refuse_cut(
        log, lambda line: re.match(r"\S+  +\d", line) and not _ROW.match(f"\n{line}") and "_RMS " not in line
    )
    processors = _PROCESSORS.search(log)
    machine = stated_machine(None, int(processors[1]) if processors else None)
    programs = _RUNNING.split(log)
    for program, text in zip(["", *programs[1::2]], programs[::2], strict=True):
        if header := _HEADER.search(text):
            rows = [_printed_row(*cells) for cells in _ROW.findall(text, header.end())]
            results = results_of(rows, document.higher_is_better, ((PROGRAM, program.strip()),))
            counters = (
                _COUNTER.findall(text, header.end(), header.end() + _SAMPLED_LENGTH)
                if "UserCounters" in text
                else ()
            )
            left_out = listed("counters, which --benchmark_out=FILE gives exactly", counters)
            yield Output(HARNESS, results, machine=machine, left_out=left_out)


def _printed_row(name: str, real_time: str, unit: str, cpu_time: str, problem: str, message: str) -> Row:
    if problem == "SKIPPED":
        return Row(name, skipped=True, skip_message=message)
    if problem:
        return Row(name, error_occurred=True, error_message=message)
    row = Row(name, real_time=number(real_time), cpu_time=number(cpu_time), time_unit=unit)
    row.printed_steps = {"time": rounding_step(real_time), "cpu_time": rounding_step(cpu_time)}
    return row


def results_of(rows: list[Row], higher_is_better: bool, source: Source = ()) -> list[Result]:
    names = {row.name for row in rows}
    cases: defaultdict[tuple[str, int, int], defaultdict[str, list[Row]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for row in rows:
        name, aggregate = _case_and_aggregate(row, names)
        if aggregate not in _FITS:
            cases[name, row.family_index or 0, row.per_family_instance_index or 0][aggregate].append(row)
    results: list[Result] = []
    # With random interleaving, the rows are in any order.
    for (name, *_), case in sorted(cases.items(), key=lambda each: each[0][1:]):
        parameters = dict(_PARAMETER.findall(name))
        results += parameterized(_case_results(name, case, higher_is_better), parameters, source)
    return numbered(results)


def _counters(fields: dict[str, Any]) -> dict[str, float]:
    numbers = {
        key: value
        for key, value in fields.items()
        if key not in _NOT_COUNTERS and type(value) in (int, float)
    }
    return numbers and convert(numbers, dict[str, float])


def _case_and_aggregate(row: Row, names: set[str]) -> tuple[str, str]:
    stem, _, suffix = row.name.rpartition("_")
    if row.run_type == "aggregate":
        return row.run_name or stem, row.aggregate_name or suffix
    # Without run_type only the suffix tells, and a benchmark may itself be called BM_mean.
    summarises = f"{stem}_stddev" in names and f"{row.name}_stddev" not in names
    if not row.run_type and (summarises or suffix in _FITS):
        return stem, suffix
    return row.name, ""


def _case_results(name: str, case: dict[str, list[Row]], higher_is_better: bool) -> Iterator[Result]:
    rows = case.get("") or case.get("median") or case.get("mean") or []
    if broken := next((row for row in rows if row.error_occurred), None):
        yield failed(name, broken.error_message)
        return
    ran = [row for row in rows if not row.skipped]
    if rows and not ran:
        yield skipped(name, rows[0].skip_message)
        return
    samples: defaultdict[tuple[str, Unit], list[float]] = defaultdict(list)
    for row in ran:
        for key, value in _numbers(row, higher_is_better).items():
            samples[key].append(value)
    deviations = _numbers(case["stddev"][0], higher_is_better) if "stddev" in case and "" not in case else {}
    for (metric, unit), values in samples.items():
        interval = around(
            median(values), deviations.get((metric, unit)), step=ran[0].printed_steps.get(metric, 0.0)
        )
        repeats = values if "" in case or len(values) > 1 else ()
        result = measured(name, metric, unit, values[0], samples=repeats, interval=interval)
        yield result if metric == "time" else optional(result)


def _numbers(row: Row, higher_is_better: bool) -> dict[tuple[str, Unit], float]:
    unit = parse_unit(row.time_unit)
    times = {("time", unit): row.real_time, ("cpu_time", unit): row.cpu_time}
    numbers = {key: value for key, value in times.items() if value is not None}
    for label, value in row.counters.items():
        counted = counter_unit(label, higher_is_better)
        prefix = "counter_" if counted.metric in ("time", "cpu_time", "throughput") else ""
        numbers[_KNOWN_COUNTERS.get(label) or (prefix + counted.metric, counted)] = value
    return numbers
