"""The `*-benchmarkData.json` of androidx.benchmark, for micro- and macrobenchmarks."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from benchgate.formats.document import Document, convert, starts_with_object
from benchgate.formats.model import Output, Result
from benchgate.formats.open_units import counter_unit
from benchgate.formats.provenance import stated_machine
from benchgate.formats.results import COUNT, as_texts, listed, measured, optional, parameterized
from benchgate.model.units import Unit, metric_name, parse_unit

_UNITS = {"Ns": "ns", "Us": "us", "Ms": "ms", "Kb": "KiB"}  # a metric's name ends in its unit
_PERCENTILE = re.compile(r"P\d+")
# The first follows from how long the test runs. The second is a frame's duration less its deadline, so it has no ratio.
_LEFT_OUT = ("frameCount", "frameOverrunMs")


class _Metric(Struct):
    median: float | None = None
    runs: list[float] = []


class _Benchmark(Struct, rename="camel"):
    name: str
    class_name: str
    params: dict[str, Any] = {}
    metrics: dict[str, _Metric] = {}
    sampled_metrics: dict[str, dict[str, Any]] = {}


class _Build(Struct):
    model: str = ""
    version: dict[str, Any] = {}


class _Context(Struct, rename="camel"):
    build: _Build = field(default_factory=_Build)
    cpu_core_count: int | None = None


def read(document: Document) -> Iterator[Output]:
    for value in document.objects_with("benchmarks"):
        if not starts_with_object(value["benchmarks"], "className", "metrics"):
            continue
        context = convert(value.get("context") or {}, _Context)
        benchmarks = convert(value["benchmarks"], list[_Benchmark])
        results: list[Result] = []
        for each in benchmarks:
            parameters = as_texts(each.params)
            results += parameterized(
                _results(each, document.higher_is_better), parameters, tuple(parameters.items())
            )
        # The device measured them, and not the machine that submits.
        device = (
            f"{context.build.model} API {context.build.version.get('sdk', '')}" if context.build.model else ""
        )
        found = (
            key for each in benchmarks for key in (*each.metrics, *each.sampled_metrics) if key in _LEFT_OUT
        )
        machine = stated_machine(device, context.cpu_core_count)
        yield Output("androidx", results, {"os": "android"}, machine, left_out=listed("metrics", found))


def _results(benchmark: _Benchmark, higher_is_better: bool) -> Iterator[Result]:
    name = f"{benchmark.class_name}.{benchmark.name}"
    for key, each in benchmark.metrics.items():
        if key not in _LEFT_OUT:
            metric, unit = _metric_and_unit(key, higher_is_better)
            result = measured(name, metric, unit, each.median, samples=each.runs)
            yield result if metric == "time" else optional(result)
    for key, fields in benchmark.sampled_metrics.items():
        metric, unit = _metric_and_unit(key, higher_is_better)
        for label in filter(_PERCENTILE.fullmatch, () if key in _LEFT_OUT else fields):
            yield optional(measured(name, f"{metric}_{label.lower()}", unit, convert(fields[label], float)))


def _metric_and_unit(key: str, higher_is_better: bool) -> tuple[str, Unit]:
    if key == "allocationCount":
        return "allocations", COUNT
    if key[-2:] in _UNITS:
        return metric_name(key[:-2]), parse_unit(_UNITS[key[-2:]])
    return metric_name(key), counter_unit(key, higher_is_better)
