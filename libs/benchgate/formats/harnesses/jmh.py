"""JMH's `-rf json`."""

import json
import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from benchgate.formats.document import Document, convert
from benchgate.formats.model import Output, Result, Source
from benchgate.formats.open_units import open_unit
from benchgate.formats.provenance import stated
from benchgate.formats.results import (
    PERCENTILES,
    as_texts,
    listed,
    measured,
    optional,
    parameterized,
    told_apart,
    with_parameters,
)
from benchgate.model.units import Unit, metric_name, parse_unit

HARNESS = "jmh"
_PERCENTILE = re.compile(r"(?:^|[\u00b7:])p[01]\.\d+$")
_PROFILER = re.compile(
    r"\u00b7|(?:gc|compiler|class|safepoints|mempool|pauses|stack|perf|asm|async|jfr)(?:[.:-]|$)"
)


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
    jvm_args: list[str] = []


def read(document: Document) -> Iterator[Output]:
    for value in document.arrays_with("benchmark", "primaryMetric"):
        if '"+INF"' in document.text:  # JMH's spelling, which the sign keeps from being read as a number
            value = json.loads(json.dumps(value).replace('"+INF"', '"INF"'))
        benchmarks = convert(value, list[_Benchmark])
        results: list[Result] = []
        for name, case in told_apart(benchmarks, _name, _name_with_threads):
            results += parameterized(_results(name, case), as_texts(case.params), _source(case))
        first = benchmarks[0]
        toolchain = stated(jmh=first.jmh_version, jdk=first.jdk_version, vm=first.vm_name)
        unjudged = (
            key.lstrip("\u00b7")
            for case in benchmarks
            for key, each in case.secondary_metrics.items()
            if not (_can_be_judged(key, each.score_unit) or _PERCENTILE.search(key))
        )
        left_out = listed("totals and profilers' rates, which grow when the code gets faster", unjudged)
        yield Output(HARNESS, results, toolchain=toolchain, left_out=left_out)


def _source(case: _Benchmark) -> Source:
    return (
        ("jmh.threads", str(case.threads)),
        ("jdk", case.jdk_version or ""),
        ("jvm_args", " ".join(case.jvm_args)),
    )


def case_name(benchmark: str, mode: str, parameters: dict[str, str]) -> str:
    return with_parameters(f"{benchmark}:{mode}" if mode else benchmark, parameters)


def _name(case: _Benchmark) -> str:
    return case_name(case.benchmark, case.mode, as_texts(case.params))


def _name_with_threads(case: _Benchmark) -> str:
    # The number of threads can be the machine's, so it is in a name only where it tells cases apart.
    return case_name(case.benchmark, case.mode, as_texts(case.params) | {"jmh.threads": str(case.threads)})


def _results(name: str, benchmark: _Benchmark) -> Iterator[Result]:
    primary = benchmark.primary_metric
    unit = parse_unit(primary.score_unit)
    main = _result(name, unit.metric, unit, primary)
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
            yield optional(_result(name, "allocated_bytes", parse_unit(secondary.score_unit), secondary))
        elif _can_be_judged(key, secondary.score_unit):
            prefix = "secondary_" if metric_name(label) == main.metric else ""
            unit = open_unit(secondary.score_unit, False, label)
            yield optional(_result(name, prefix + metric_name(label), unit, secondary))


def _can_be_judged(key: str, unit: str) -> bool:
    """Whether a secondary metric is no percentile, nor a total over however many operations there was time for."""
    if _PERCENTILE.search(key) or "gc.churn" in key:
        return False
    # @AuxCounters names its totals after Java's fields. Other tools that write this format count per operation.
    is_total = unit == "#" and key.isidentifier() and key[0].islower()
    return unit.endswith("/op") or unit.startswith("ops/") or not (is_total or _PROFILER.match(key))


def _result(name: str, metric: str, unit: Unit, source: _Metric) -> Result:
    samples = [sample for fork in source.raw_data for sample in fork]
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
