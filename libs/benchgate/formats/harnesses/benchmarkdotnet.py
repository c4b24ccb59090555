"""BenchmarkDotNet's JSON exporters, brief and full."""

import re
from collections.abc import Iterator

from msgspec import Struct

from benchgate.formats.document import Document, convert, starts_with_object
from benchgate.formats.model import Output, Result
from benchgate.formats.namesakes import numbered
from benchgate.formats.provenance import platform_context, stated, stated_machine
from benchgate.formats.results import (
    BYTES,
    NANOSECONDS,
    around_events,
    failed,
    measured,
    parameterized,
    told_apart,
)
from benchgate.model.directions import Direction
from benchgate.model.units import counts_collections, metric_name, parse_unit

HARNESS = "benchmarkdotnet"
_GENERATED_JOB_ID = re.compile(r"Job-[A-Z]{6}")  # not the same from one version to the next
_COLLECTIONS_PER = 1000  # operations

_Number = float | str | None  # the exporter writes NaN as ""


class _Statistics(Struct, rename="pascal"):
    original_values: list[float] | None = None
    median: _Number = None
    mean: _Number = None
    q1: _Number = None
    q3: _Number = None


class _Measurement(Struct, rename="pascal"):
    operations: float
    nanoseconds: float
    iteration_mode: str | int = ""
    iteration_stage: str | int = ""


class _Memory(Struct, rename="pascal"):
    bytes_allocated_per_operation: _Number = None
    total_operations: float | None = None


class _Descriptor(Struct, rename="pascal"):
    id: str
    unit: str | None = None
    the_greater_the_better: bool = False


class _Metric(Struct, rename="pascal"):
    descriptor: _Descriptor
    value: _Number = None


class _Benchmark(Struct, rename="pascal"):
    full_name: str | None = None
    display_info: str | None = None
    namespace: str | None = None
    type: str | None = None
    method: str | None = None
    parameters: str | None = None
    statistics: _Statistics | None = None
    memory: _Memory | None = None
    measurements: list[_Measurement] | None = None
    metrics: list[_Metric] | None = None


class _Host(Struct, rename="pascal"):
    benchmark_dot_net_version: str | None = None
    os_version: str | None = None
    architecture: str | None = None
    processor_name: str | None = None
    logical_core_count: int | None = None
    runtime_version: str | None = None


class _Report(Struct, rename="pascal"):
    benchmarks: list[_Benchmark]
    host_environment_info: _Host | None = None


def read(document: Document) -> Iterator[Output]:
    for value in document.objects_with("Benchmarks"):
        if "HostEnvironmentInfo" not in value and not starts_with_object(value["Benchmarks"], "Statistics"):
            continue
        report = convert(value, _Report)
        host = report.host_environment_info or _Host()
        results: list[Result] = []
        for name, case in told_apart(report.benchmarks, _full_name, _name_with_job):
            results += parameterized(_results(name, case), _parameters(case), (("job", _job(case)),))
        # Old versions give only "64bit" for the architecture.
        architecture = None if (host.architecture or "").endswith("bit") else host.architecture
        yield Output(
            HARNESS,
            numbered(results),
            platform_context(host.os_version, architecture),
            stated_machine(host.processor_name, host.logical_core_count),
            stated(benchmarkdotnet=host.benchmark_dot_net_version, dotnet=host.runtime_version),
        )


def _full_name(benchmark: _Benchmark) -> str:
    path = ".".join(filter(None, (benchmark.namespace, benchmark.type, benchmark.method)))
    return benchmark.full_name or (f"{path}({benchmark.parameters})" if benchmark.parameters else path)


def _name_with_job(benchmark: _Benchmark) -> str:
    return f"{_full_name(benchmark)} [{_job(benchmark)}]"


def _job(benchmark: _Benchmark) -> str:
    """Returns the job, which the file shows as "Type.Method: Job(settings) [parameters]"."""
    job = (benchmark.display_info or "").partition(": ")[2]
    return _GENERATED_JOB_ID.sub("Job", job.partition(" [")[0] if benchmark.parameters else job)


def _parameters(benchmark: _Benchmark) -> dict[str, str]:
    pairs = (pair.partition("=") for pair in (benchmark.parameters or "").split("&"))
    return {key: value for key, equals, value in pairs if equals}


def _results(name: str, benchmark: _Benchmark) -> Iterator[Result]:
    statistics = benchmark.statistics
    if statistics is None:
        yield failed(name, "it failed to build or to run; see BenchmarkDotNet's log")
        return
    samples = statistics.original_values or [
        row.nanoseconds / row.operations
        for row in benchmark.measurements or []
        if "Result" in (row.iteration_stage, row.iteration_mode) and row.operations
    ]
    value = _known(statistics.mean if statistics.median is None else statistics.median)
    interval = (_known(statistics.q1), _known(statistics.q3))
    yield measured(name, "time", NANOSECONDS, value, samples=samples, interval=interval)
    memory = benchmark.memory or _Memory()
    allocated = _known(memory.bytes_allocated_per_operation)
    if allocated is not None and memory.total_operations != 0:
        yield measured(name, "allocated_bytes", BYTES, allocated)
    for metric in benchmark.metrics or []:
        about = metric.descriptor
        if (amount := _known(metric.value)) is not None and about.id != "Allocated Memory":
            unit = parse_unit(about.unit or "count").directed(Direction(not about.the_greater_the_better))
            label, spread = metric_name(about.id), None
            if counts_collections(label) and memory.total_operations:
                spread = around_events(amount, _COLLECTIONS_PER / memory.total_operations)
            yield measured(name, label, unit, amount, interval=spread)


def _known(number: _Number) -> float | None:
    return None if isinstance(number, str) else number
