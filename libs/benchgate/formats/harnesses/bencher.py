"""Bencher Metric Format, versions 0 and 1."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from benchgate.formats.document import Document, convert, is_numeric, naming, starts_with_object
from benchgate.formats.model import Output, Result
from benchgate.formats.open_units import assumed_unit, counter_unit
from benchgate.formats.results import as_texts, measured, parameterized, with_parameters
from benchgate.model.units import metric_name

# Bencher's own measures have units by convention. The file states none.
_MEASURES = {
    "latency": ("time", "ns"),
    "throughput": ("throughput", "ops/s"),
    "file_size": ("file_size", "B"),
    "build_time": ("build_time", "s"),
}
_BOUNDS = ("lower_value", "upper_value")


class _Variant(Struct):
    measures: dict[str, dict[str, float | None]]
    parameters: dict[str, Any] | None = None


def read(document: Document) -> Iterator[Output]:
    for value in document.objects_with():
        if not (all(map(_is_table, value.values())) and any(map(_is_benchmark, value.values()))):
            continue
        results: list[Result] = []
        for name, entry in value.items():
            with naming(name):
                for fields in entry if isinstance(entry, list) else [{"measures": entry}]:
                    variant = convert(fields, _Variant)
                    parameters = as_texts(variant.parameters)
                    case = with_parameters(name, parameters)
                    results += parameterized(_results(case, variant, document.higher_is_better), parameters)
        yield Output("bencher", results)


def _is_table(entry: object) -> bool:
    if isinstance(entry, dict):
        return all(isinstance(measure, dict) for measure in entry.values())
    return entry == [] or starts_with_object(entry, "measures")


def _is_benchmark(entry: Any) -> bool:
    return bool(entry) and (isinstance(entry, list) or all(map(_is_measure, entry.values())))


def _is_measure(numbers: dict[str, Any]) -> bool:
    # A `unit` or a `type` beside the value is some other format's, and would change its meaning.
    return "value" in numbers and all(map(is_numeric, numbers.values()))


def _results(name: str, variant: _Variant, higher_is_better: bool) -> Iterator[Result]:
    for label, numbers in variant.measures.items():
        unit = counter_unit(label, higher_is_better)
        metric = unit.metric
        if metric in _MEASURES:
            metric, unit = _MEASURES[metric][0], assumed_unit(_MEASURES[metric][1])
        low, high = map(numbers.get, _BOUNDS)
        for key, value in numbers.items():
            if key == "value":
                # Some adapters write a deviation in both bounds, which is no interval.
                holds = value is not None and low is not None and high is not None and low <= value <= high
                yield measured(name, metric, unit, value, interval=(low, high) if holds else None)
            elif key not in _BOUNDS:
                yield measured(name, f"{metric}_{metric_name(key)}", unit, value)
