"""Criterion's `target/criterion` folder."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from benchgate.errors import InvalidInput
from benchgate.formats.criterion_estimates import HARNESS, criterion_results, per_iteration
from benchgate.formats.document import Document, convert, read_json_file
from benchgate.formats.model import Output
from benchgate.formats.results import NANOSECONDS


class _Interval(Struct):
    lower_bound: float | None
    upper_bound: float | None


class _Estimate(Struct):
    point_estimate: float | None
    confidence_interval: _Interval


class _Benchmark(Struct):
    group_id: str
    function_id: str | None = None
    value_str: str | None = None
    throughput: dict[str, float | dict[str, float]] | None = None


class _Sample(Struct):
    iters: list[float]
    times: list[float]


def read(document: Document) -> Iterator[Output]:
    # base/, change/ and named baselines hold earlier runs.
    folder = document.path.absolute().parent if document.path else None
    for value in document.objects_with("mean", "median_abs_dev") + document.objects_with(
        "Mean", "MedianAbsDev"
    ):
        if folder is None or folder.name != "new":
            continue
        if not (folder / "benchmark.json").exists():
            raise InvalidInput(
                "benchmark.json, which names the benchmark, is not beside it; submit the whole folder"
            )
        benchmark = convert(read_json_file(folder / "benchmark.json"), _Benchmark)
        estimates = {key.lower(): estimate for key, estimate in value.items()}  # capitalised before 0.3.2
        typical = convert(estimates.get("slope") or estimates["mean"], _Estimate)
        bounds = typical.confidence_interval
        samples = (
            _samples(read_json_file(folder / "sample.json")) if (folder / "sample.json").exists() else []
        )
        name = "/".join(filter(None, (benchmark.group_id, benchmark.function_id, benchmark.value_str)))
        interval = (bounds.lower_bound, bounds.upper_bound)
        results = criterion_results(
            name, NANOSECONDS, typical.point_estimate, interval, samples, _work(benchmark)
        )
        yield Output(HARNESS, list(results))


def _samples(value: Any) -> list[float]:
    is_old = isinstance(value, list)
    sample = _Sample(*convert(value, tuple[list[float], list[float]])) if is_old else convert(value, _Sample)
    return per_iteration(sample.times, sample.iters)


def _work(benchmark: _Benchmark) -> dict[str, float]:
    work: dict[str, float] = {}
    for kind, amount in (benchmark.throughput or {}).items():
        work |= amount if isinstance(amount, dict) else {kind: amount}  # ElementsAndBytes holds both
    return work
