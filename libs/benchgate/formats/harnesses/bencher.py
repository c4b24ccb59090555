"""Bencher Metric Format, versions 0 and 1."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from benchgate.formats.document import Document, convert, naming, starts_with_object
from benchgate.formats.model import Output, Result
from benchgate.formats.results import as_texts, counter_unit, measured, parameterized, with_parameters
from benchgate.model.units import metric_name, parse_unit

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
        if not (set(map(type, value.values())) <= {dict, list} and any(map(_is_benchmark, value.values()))):
            continue
        results: list[Result] = []
        for name, entry in value.items():
            with naming(name):
                variants = entry if isinstance(entry, list) else [{"measures": entry}]
                for variant in convert(variants, list[_Variant]):
                    parameters = as_texts(variant.parameters)
                    case = with_parameters(name, parameters)
                    results += parameterized(_results(case, variant, document.higher_is_better), parameters)
        yield Output("bencher", results)


def _is_benchmark(entry: object) -> bool:
    if isinstance(entry, dict):
        return bool(entry) and all(
            isinstance(measure, dict) and "value" in measure for measure in entry.values()
        )
    return starts_with_object(entry, "measures")


def _results(name: str, variant: _Variant, higher_is_better: bool) -> Iterator[Result]:
    for label, numbers in variant.measures.items():
        unit = counter_unit(label, higher_is_better)
        metric = unit.metric
        if metric in _MEASURES:
            metric, unit = _MEASURES[metric][0], parse_unit(_MEASURES[metric][1])
        low, high = map(numbers.get, _BOUNDS)
        for key, value in numbers.items():
            if key == "value":
                # Some adapters write a deviation in both bounds, which is no interval.
                holds = value is not None and low is not None and high is not None and low <= value <= high
                yield measured(name, metric, unit, value, interval=(low, high) if holds else None)
            elif key not in _BOUNDS:
                yield measured(name, f"{metric}_{metric_name(key)}", unit, value)
