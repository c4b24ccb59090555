"""The files that the Rust crates alloc_tracker and all_the_time write for each operation."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from msgspec import UNSET, UnsetType, defstruct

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


@cache
def _shape(quantity: str) -> Any:
    """Returns a struct for the keys that end in this quantity, such as `slope_bytes_per_iteration`."""
    numbers = ("slope", "mean", "interval_low", "interval_high")
    fields: list[Any] = [
        (each, float | UnsetType | None, UNSET if each == "slope" else None) for each in numbers
    ]
    return defstruct(
        quantity, [("operation", str), *fields], rename={each: f"{each}_{quantity}" for each in numbers}
    )


def _result(operation: dict[str, Any], quantity: str, metric: str, unit: Unit) -> Result:
    """Returns a quantity per iteration: its slope, which leaves out warm-up, or in older files its mean."""
    stated = convert(operation, _shape(quantity))
    value = stated.mean if stated.slope is UNSET else stated.slope
    if value is None:
        return skipped(stated.operation, "no iteration was measured", metric, unit)
    return measured(
        stated.operation, metric, unit, value, interval=(stated.interval_low, stated.interval_high)
    )
