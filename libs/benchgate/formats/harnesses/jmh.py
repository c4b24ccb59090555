"""JMH's `-rf json`."""

import json
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from benchgate.formats.document import Document, convert
from benchgate.formats.model import Output, Result
from benchgate.formats.provenance import stated
from benchgate.formats.results import (
    PERCENTILES,
    as_texts,
    measured,
    optional,
    parameterized,
    told_apart,
    with_parameters,
)
from benchgate.model.units import metric_name, parse_unit

HARNESS = "jmh"


class _Metric(Struct, rename="camel"):
    score: float | None
    score_unit: str
    score_confidence: tuple[float | None, float | None] = (None, None)
    score_percentiles: dict[str, float] = {}
    raw_data: list[list[float]] = []  # by fork, then by iteration
    raw_data_histogram: list[list[list[tuple[float, float]]]] = []


class _Benchmark(Struct, rename="camel"):
    benchmark: str
    primary_metric: _Metric
    mode: str = ""
    threads: int = 1
    params: dict[str, Any] | None = None
    secondary_metrics: dict[str, _Metric] = {}
    jmh_version: str | None = None
    jdk_version: str | None = None
    vm_name: str | None = None


def read(document: Document) -> Iterator[Output]:
    for value in document.arrays_with("benchmark", "primaryMetric"):
        if '"+INF"' in document.text:  # JMH's spelling, which the sign keeps from being read as a number
            value = json.loads(json.dumps(value).replace('"+INF"', '"INF"'))
        benchmarks = convert(value, list[_Benchmark])
        results: list[Result] = []
        for name, case in told_apart(benchmarks, _name, _name_with_threads):
            results += parameterized(_results(name, case), as_texts(case.params))
        first = benchmarks[0]
        toolchain = stated(jmh=first.jmh_version, jdk=first.jdk_version, vm=first.vm_name)
        yield Output(HARNESS, results, toolchain=toolchain)


def case_name(benchmark: str, mode: str, parameters: dict[str, str]) -> str:
    return with_parameters(f"{benchmark}:{mode}" if mode else benchmark, parameters)


def _name(case: _Benchmark) -> str:
    return case_name(case.benchmark, case.mode, as_texts(case.params))


def _name_with_threads(case: _Benchmark) -> str:
    # The number of threads can be the machine's, so it is in a name only where it tells cases apart.
    return case_name(case.benchmark, case.mode, as_texts(case.params) | {"jmh.threads": str(case.threads)})


def _results(name: str, benchmark: _Benchmark) -> Iterator[Result]:
    primary = benchmark.primary_metric
    main = _result(name, parse_unit(primary.score_unit).metric, primary)
    yield main
    if benchmark.mode == "sample" and not main.error:
        yield from _percentiles(main, primary)
    for key, secondary in benchmark.secondary_metrics.items():
        label = key.lstrip("\u00b7")
        if label == "gc.alloc.rate.norm":
            # JMH's own allocations show as a fraction of a byte, which would make zero look noisy.
            secondary.raw_data = [[round(sample, 0) for sample in fork] for fork in secondary.raw_data]
            secondary.score = secondary.score and round(secondary.score, 0)
            secondary.score_confidence = None, None
            yield optional(_result(name, "allocated_bytes", secondary))
        elif _has_direction(label, secondary.score_unit, primary.score_unit):
            prefix = "secondary_" if metric_name(label) == main.metric else ""
            yield optional(_result(name, prefix + metric_name(label), secondary))


def _has_direction(label: str, unit: str, primary_unit: str) -> bool:
    """Whether a secondary metric can be judged. A profiler's rates and totals grow when code gets faster."""
    is_percentile = label.rpartition("\u00b7")[2].rpartition(":")[2].startswith(("p0.", "p1."))
    return (
        (unit == primary_unit or unit.endswith("/op"))
        and not is_percentile
        and not label.startswith("gc.churn")
    )


def _result(name: str, metric: str, source: _Metric) -> Result:
    samples = [sample for fork in source.raw_data for sample in fork]
    unit = parse_unit(source.score_unit)
    return measured(name, metric, unit, source.score, samples=samples, interval=source.score_confidence)


def _percentiles(mean: Result, source: _Metric) -> list[Result]:
    unit = parse_unit(source.score_unit)
    iterations = (iteration for fork in source.raw_data_histogram for iteration in fork)
    if histogram := [
        (value * unit.scale, count) for iteration in iterations for value, count in iteration if count
    ]:
        from benchgate.formats.distribution import histogram_percentiles

        return histogram_percentiles(mean, histogram)
    return [
        measured(mean.name, f"{mean.metric}_{label}", unit, source.score_percentiles[key])
        for label, quantile in PERCENTILES.items()
        if (key := f"{100 * quantile:.1f}") in source.score_percentiles
    ]
