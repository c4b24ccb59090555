"""The files that the Rust crates alloc_tracker and all_the_time write for each operation."""

from collections.abc import Iterator
from typing import Any

from benchgate.formats.document import Document, convert
from benchgate.formats.model import Output, Result
from benchgate.formats.results import BYTES, COUNT, NANOSECONDS, measured, skipped
from benchgate.model.units import Unit


def read_alloc_tracker(document: Document) -> Iterator[Output]:
    for value in document.objects_with("operation"):
        if any(key.endswith(("_bytes_per_iteration", "_bytes_allocated")) for key in value):
            results = [
                _result(value, "bytes_per_iteration", "allocated_bytes", BYTES),
                _result(value, "allocations_per_iteration", "allocations", COUNT),
            ]
            yield Output("alloc-tracker", results)


def read_all_the_time(document: Document) -> Iterator[Output]:
    for value in document.objects_with("operation"):
        if any(key.endswith("_processor_time_nanos") for key in value):
            yield Output("all-the-time", [_result(value, "processor_time_nanos", "cpu_time", NANOSECONDS)])


def _result(operation: dict[str, Any], quantity: str, metric: str, unit: Unit) -> Result:
    """Returns a quantity per iteration: its slope, which leaves out warm-up, or in older files its mean."""
    name = convert(operation["operation"], str)
    fields = [
        operation.get(f"{prefix}_{quantity}") for prefix in ("slope", "mean", "interval_low", "interval_high")
    ]
    slope, mean, low, high = convert(fields, list[float | None])
    value = slope if f"slope_{quantity}" in operation else mean
    if value is None:
        return skipped(name, "no iteration was measured", metric, unit)
    return measured(name, metric, unit, value, interval=(low, high))
