"""Criterion's console text, its `target/criterion` folder, and cargo-criterion's JSON messages."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from benchgate.errors import InvalidInput
from benchgate.formats.document import Document, convert, read_json_file
from benchgate.formats.harnesses.cargo import cargo_failure, told_apart_by_target
from benchgate.formats.logs import NUMBER, number, refuse_cut
from benchgate.formats.model import Output, Result
from benchgate.formats.namesakes import by_order
from benchgate.formats.results import NANOSECONDS, Bounds, measured, on_basis, unfinished
from benchgate.model.units import Unit, parse_unit

# Each of the three numbers has its own unit. Changes from the last run are percentages, and do not match.
_QUANTITY = rf"({NUMBER}) ([^\s\]]+)"
_ESTIMATE = re.compile(rf"(?:time|thrpt): +\[ *{_QUANTITY} +{_QUANTITY} +{_QUANTITY} *\]")
_STARTED = re.compile(r"Benchmarking (.+): (?:Warming up for|Collecting \d+ samples|Analyzing)")
_HARNESS = "criterion"
_RATES = {"bytes": "B/s", "bytesdecimal": "B/s", "bits": "bit/s", "elements": "elem/s"}


def read_text(document: Document) -> Iterator[Output]:
    log = document.log
    # cargo-criterion prints this text beside its JSON, which has the same results and their samples.
    if document.objects_with("reason", "measured_values"):
        return
    located: list[tuple[int, Result]] = []
    name, end = "", 0
    for estimate in _ESTIMATE.finditer(log):
        if estimate[0].startswith("time"):
            name = _printed_name(log[end : estimate.start()])
            located.append((estimate.start(), _printed_result(name, estimate)))
        elif name and (rate := _printed_result(name, estimate)).unit in ("B/s", "1/s"):
            located.append((estimate.start(), rate))
        end = estimate.end()
    refuse_cut(log, lambda line: re.search(r"(?:time|thrpt): +\[[^\]]*$", line))
    started = _STARTED.findall(log, end)
    failure = cargo_failure(log, end)
    if started and located:
        located.append((end, unfinished(started[-1], failure)))
    if located or (started and failure):
        results = told_apart_by_target(log, located)
        if results and not results[-1].source:  # no target is named
            by_order(results)
        yield Output(_HARNESS, results, failure=failure)


def _printed_name(before: str) -> str:
    """Returns the name in the text since the last result. A long name has the line above to itself."""
    above, _, beside = before.rpartition("\n")
    printed = beside.strip() or above.rstrip().rpartition("\n")[2].strip()
    # Other output can come between a name and its numbers, but the progress lines repeat the name.
    started = _STARTED.match(before, max(before.rfind("Benchmarking "), 0))
    return started[1].strip() if started and not beside.strip() and f"\n{started[1]}\n" in before else printed


def _printed_result(name: str, estimate: re.Match[str]) -> Result:
    units = [parse_unit(text) for text in estimate.groups()[1::2]]
    low, value, high = (
        number(text) * unit.scale for text, unit in zip(estimate.groups()[::2], units, strict=True)
    )
    return measured(name, units[1].metric, parse_unit(units[1].name), value, interval=(low, high))


class _Interval(Struct):
    lower_bound: float | None
    upper_bound: float | None


class _SavedEstimate(Struct):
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


def read_folder(document: Document) -> Iterator[Output]:
    found = document.objects_with("mean", "median_abs_dev") + document.objects_with("Mean", "MedianAbsDev")
    # base/, change/ and named baselines hold earlier runs.
    if not (found and document.path) or (folder := document.path.absolute().parent).name != "new":
        return
    for value in found:
        if not (folder / "benchmark.json").exists():
            raise InvalidInput(
                "benchmark.json, which names the benchmark, is not beside it; submit the whole folder"
            )
        benchmark = convert(read_json_file(folder / "benchmark.json"), _Benchmark)
        estimates = {key.lower(): estimate for key, estimate in value.items()}  # capitalised before 0.3.2
        samples, unit, estimate = _samples(folder), NANOSECONDS, estimates.get("slope") or estimates["mean"]
        if not samples and estimates.get("median"):
            unit, estimate = on_basis(unit, "median"), estimates["median"]
        typical = convert(estimate, _SavedEstimate)
        bounds = typical.confidence_interval
        name = "/".join(filter(None, (benchmark.group_id, benchmark.function_id, benchmark.value_str)))
        interval = (bounds.lower_bound, bounds.upper_bound)
        results = _results(name, unit, typical.point_estimate, interval, samples, _work(benchmark))
        yield Output(_HARNESS, list(results))


def _samples(folder: Path) -> list[float]:
    if not (file := folder / "sample.json").exists():
        return []
    value = read_json_file(file)
    is_old = isinstance(value, list)
    sample = _Sample(*convert(value, tuple[list[float], list[float]])) if is_old else convert(value, _Sample)
    return _per_iteration(sample.times, sample.iters)


def _work(benchmark: _Benchmark) -> dict[str, float]:
    work: dict[str, float] = {}
    for kind, amount in (benchmark.throughput or {}).items():
        work |= amount if isinstance(amount, dict) else {kind: amount}  # ElementsAndBytes holds both
    return work


class _Estimate(Struct):
    estimate: float | None
    lower_bound: float | None = None
    upper_bound: float | None = None
    unit: str = "ns"


class _Throughput(Struct):
    per_iteration: float
    unit: str


class _Message(Struct):
    id: str
    typical: _Estimate | None = None
    mean: _Estimate | None = None
    iteration_count: list[float] = []
    measured_values: list[float] = []
    throughput: list[_Throughput] = []


def read_messages(document: Document) -> Iterator[Output]:
    results: list[Result] = []
    for value in document.objects_with("reason", "id"):
        if value["reason"] == "benchmark-complete":
            message = convert(value, _Message)
            typical = message.typical or message.mean or _Estimate(None)
            results += _results(
                message.id,
                parse_unit(typical.unit),
                typical.estimate,
                (typical.lower_bound, typical.upper_bound),
                _per_iteration(message.measured_values, message.iteration_count),
                {work.unit: work.per_iteration for work in message.throughput},
            )
    if results:
        yield Output(_HARNESS, results)


def _per_iteration(totals: Sequence[float], iterations: Sequence[float]) -> list[float]:
    if len(totals) != len(iterations) or not all(count > 0 for count in iterations):
        raise InvalidInput("the samples and their iteration counts do not match; run the benchmark again")
    return [total / count for total, count in zip(totals, iterations, strict=True)]


def _results(
    name: str,
    unit: Unit,
    estimate: float | None,
    interval: Bounds,
    samples: list[float],
    work: Mapping[str, float],
) -> Iterator[Result]:
    """Yields a benchmark's time and rates. `work` is how many bytes or elements an iteration handles."""
    time = measured(name, unit.metric, unit, estimate, samples=samples, interval=interval)
    yield time
    if not time.value or time.unit != "s" or 0 in time.samples:
        return
    for kind, amount in work.items():
        if kind.lower() in _RATES:
            rate = parse_unit(_RATES[kind.lower()])
            rate = on_basis(rate, unit.basis) if unit.basis else rate
            rates = [amount / sample for sample in time.samples]
            low, high = time.interval or (0, 0)
            bounds = (amount / high, amount / low) if low else None
            yield measured(name, rate.metric, rate, amount / time.value, samples=rates, interval=bounds)
