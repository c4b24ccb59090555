"""`cargo criterion --message-format=json`."""

from collections.abc import Iterator

from msgspec import Struct

from benchgate.formats.criterion_estimates import HARNESS, criterion_results, per_iteration
from benchgate.formats.document import Document, convert
from benchgate.formats.model import Output, Result
from benchgate.model.units import parse_unit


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


def read(document: Document) -> Iterator[Output]:
    results: list[Result] = []
    for value in document.objects_with("reason", "id"):
        if value["reason"] == "benchmark-complete":
            message = convert(value, _Message)
            typical = message.typical or message.mean or _Estimate(None)
            results += criterion_results(
                message.id,
                parse_unit(typical.unit),
                typical.estimate,
                (typical.lower_bound, typical.upper_bound),
                per_iteration(message.measured_values, message.iteration_count),
                {work.unit: work.per_iteration for work in message.throughput},
            )
    if results:
        yield Output(HARNESS, results)
