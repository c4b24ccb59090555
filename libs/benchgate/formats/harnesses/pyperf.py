"""pyperf's and pyperformance's JSON."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from benchgate.formats.document import Document, convert, starts_with_object
from benchgate.formats.model import Output
from benchgate.formats.namesakes import numbered
from benchgate.formats.provenance import platform_context, stated, stated_machine
from benchgate.formats.results import BYTES, COUNT, SECONDS, measured, skipped
from benchgate.model.units import parse_unit

_METRICS = {"second": ("time", SECONDS), "byte": ("peak_bytes", BYTES), "integer": ("count", COUNT)}
_ARCHITECTURE = re.compile(r"-(x86_64|amd64|aarch64|arm64|i[36]86|armv7l|ppc64le|s390x|riscv64)(?=-|$)")


class _Run(Struct):
    values: list[float] = []  # calibration runs have only warm-ups
    samples: list[float] = []  # the same, before 1.0
    metadata: dict[str, Any] = {}


class _Benchmark(Struct):
    runs: list[_Run]
    metadata: dict[str, Any] = {}


class _Suite(Struct):
    benchmarks: list[_Benchmark]
    metadata: dict[str, Any] = {}


class _Metadata(Struct):
    name: str
    unit: str = "second"
    platform: str = ""
    cpu_model_name: str | None = None
    cpu_count: int | None = None
    python_version: str | None = None
    python_implementation: str | None = None
    timeit_stmt: str = ""
    timeit_setup: str = ""
    command: str = ""


def read(document: Document) -> Iterator[Output]:
    for value in document.objects_with("benchmarks"):
        runs = value["benchmarks"][0]["runs"] if starts_with_object(value["benchmarks"], "runs") else None
        if not any(starts_with_object(runs, key) for key in ("values", "warmups", "samples")):
            continue
        if "metadata" not in value and "metadata" not in value["benchmarks"][0]:
            continue
        suite = convert(value, _Suite)
        outputs = [_output(benchmark, suite) for benchmark in suite.benchmarks]
        # A benchmark holds all of its runs, so one that is listed again is another.
        numbered(result for output in outputs for result in output.results)
        yield from outputs


def _output(benchmark: _Benchmark, suite: _Suite) -> Output:
    of_run = benchmark.runs[0].metadata if benchmark.runs else {}
    about = convert(suite.metadata | benchmark.metadata | of_run, _Metadata)
    metric, unit = _METRICS.get(about.unit) or ("value", parse_unit(about.unit))
    if samples := [sample for run in benchmark.runs for sample in run.values or run.samples]:
        result = measured(about.name, metric, unit, samples=samples)
    else:
        result = skipped(about.name, "it was only calibrated", metric, unit)
    # Without --name, these are all called "timeit" or "command".
    result.source = (
        ("statement", about.timeit_stmt),
        ("setup", about.timeit_setup),
        ("command", about.command),
    )
    architecture = _ARCHITECTURE.search(about.platform)
    return Output(
        "pyperf",
        [result],
        platform_context(about.platform, architecture[1] if architecture else None),
        stated_machine(about.cpu_model_name, about.cpu_count),
        stated(python=about.python_version, python_implementation=about.python_implementation),
    )
