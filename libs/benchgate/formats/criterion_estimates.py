"""Criterion's measurements as results, the same from its folder and from cargo-criterion."""

from collections.abc import Iterator, Mapping, Sequence

from benchgate.errors import InvalidInput
from benchgate.formats.model import Result
from benchgate.formats.results import Bounds, measured
from benchgate.model.units import Unit, parse_unit

HARNESS = "criterion"
_RATES = {"bytes": "B/s", "bytesdecimal": "B/s", "bits": "bit/s", "elements": "elem/s"}


def per_iteration(totals: Sequence[float], iterations: Sequence[float]) -> list[float]:
    if len(totals) != len(iterations) or not all(count > 0 for count in iterations):
        raise InvalidInput("the samples and their iteration counts do not match; run the benchmark again")
    return [total / count for total, count in zip(totals, iterations, strict=True)]


def criterion_results(
    name: str,
    unit: Unit,
    estimate: float | None,
    interval: Bounds,
    samples: list[float],
    work: Mapping[str, float],
) -> Iterator[Result]:
    """`work` is how many bytes or elements an iteration handles."""
    time = measured(name, unit.metric, unit, estimate, samples=samples, interval=interval)
    yield time
    if not time.value or time.unit != "s" or 0 in time.samples:
        return
    for kind, amount in work.items():
        if kind.lower() in _RATES:
            rate = parse_unit(_RATES[kind.lower()])
            rates = [amount / sample for sample in time.samples]
            low, high = time.interval or (0, 0)
            bounds = (amount / high, amount / low) if low else None
            yield measured(name, rate.metric, rate, amount / time.value, samples=rates, interval=bounds)
