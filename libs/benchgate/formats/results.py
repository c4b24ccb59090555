"""Builds results from a file's numbers, so that no format lets a NaN or a negative time through."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from msgspec.structs import replace

from benchgate.formats.model import Result, Source
from benchgate.model.limits import shortened_error
from benchgate.model.units import NEVER_NEGATIVE_UNITS, Unit, parse_unit

SECONDS = parse_unit("s")
NANOSECONDS = parse_unit("ns")
MILLISECONDS = parse_unit("ms")
BYTES = parse_unit("B")
COUNT = Unit("count", 1.0, True, "count")  # of work that a harness itself counts
PER_SECOND = Unit("1/s", 1.0, False, "throughput")

_LONGEST_ERROR = 500  # enough to recognise the failure; the log has the rest
_MOST_LISTED = 12
_COARSE_STEPS = 9.5  # a single digit; the rule recognises two by themselves

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")

PERCENTILES = {"p50": 0.5, "p99": 0.99}  # those that stand for a distribution

Case = TypeVar("Case")
Bounds = tuple[float | None, float | None]


def measured(
    name: str,
    metric: str,
    unit: Unit,
    value: float | None = None,
    *,
    samples: Sequence[float] = (),
    interval: Bounds | None = None,
) -> Result:
    """Returns a result from numbers in the printed `unit`. With samples, their median replaces `value`."""
    scale = unit.scale
    if samples:
        samples = samples if scale == 1 else [sample * scale for sample in samples]
        if len(samples) == 1:
            lowest = total = value = samples[0]
        else:
            lowest, total, value = min(samples), sum(samples), median(samples)
    elif value is None:
        return failed(name, "the file gives no value", metric, unit)
    else:
        lowest = total = value = value * scale
    if not math.isfinite(total):
        return failed(name, f"the harness reported {total}, not a finite number", metric, unit)
    if lowest < 0 and unit.name in NEVER_NEGATIVE_UNITS:
        reason = f"the harness reported a negative value, {lowest:g} {unit.name}"
        return failed(name, reason, metric, unit)
    bounds = None
    if interval:
        low, high = interval
        if low is not None and high is not None and 0 <= (high - low) * scale < math.inf:
            if low < 0 and unit.name in NEVER_NEGATIVE_UNITS:
                low, high = 0.0, max(high, 0.0)
            bounds = low * scale, high * scale
    result = Result(name, metric, unit.name, unit.lower_is_better, value, samples, bounds)
    return _qualified(result, unit) if unit.is_guess or unit.is_assumed or unit.basis else result


def _qualified(result: Result, unit: Unit) -> Result:
    result.is_guess, result.basis = unit.is_guess, unit.basis
    result.assumed_scale = unit.scale if unit.is_assumed else 0.0
    return result


def on_basis(unit: Unit, basis: str) -> Unit:
    """Returns the unit for values that are this statistic, where the harness's other files give another."""
    return replace(unit, basis=basis)


def failed(name: str, reason: str, metric: str = "time", unit: Unit = SECONDS) -> Result:
    error = shortened_error(reason.strip(), _LONGEST_ERROR) or "the benchmark failed"
    return _qualified(Result(name, metric, unit.name, unit.lower_is_better, None, error=error), unit)


def unfinished(name: str, why: str | None = None) -> Result:
    """Returns the failure of a benchmark whose name was printed, and its numbers never."""
    return failed(name, why or "it started but gave no result")


def skipped(name: str, reason: str, metric: str = "time", unit: Unit = SECONDS) -> Result:
    result = failed(name, reason.strip() or "skipped", metric, unit)
    result.skipped = True
    return result


def optional(result: Result) -> Result:
    """Marks a side metric's error, such as a counter of 0/0, as a skip: reported, but failing nothing."""
    result.skipped = result.error is not None
    return result


def parameterized(
    results: Iterable[Result], parameters: dict[str, str], source: Source = ()
) -> Iterator[Result]:
    """Yields the results of one case, each with the case's parameters and source."""
    for result in results:
        result.parameters, result.source = parameters or None, source
        yield result


def median(samples: Sequence[float]) -> float:
    ordered = sorted(samples)
    middle = len(ordered) // 2
    return ordered[middle] if len(ordered) % 2 else (ordered[middle - 1] + ordered[middle]) / 2


def around(value: float, margin: float | None, *, step: float = 0.0) -> Bounds | None:
    """Returns value ± margin. A value printed with one digit has a margin of at least that digit's `step`."""
    if step and abs(value) < _COARSE_STEPS * step:
        margin = max(margin or 0.0, step)
    # Harnesses print a margin of zero for a single run, which shows no spread and proves none.
    return (value - margin, value + margin) if margin else None


def around_events(value: float, step: float) -> Bounds:
    """Returns the range of a mean of chance events, such as garbage collections, of which each adds `step`."""
    margin = step * (1.5 + 2 * math.sqrt(abs(value) / step))
    return max(value - margin, 0.0), value + margin


def told_apart(
    cases: Sequence[Case], name_of: Callable[[Case], str], longer_name_of: Callable[[Case], str]
) -> list[tuple[str, Case]]:
    """Pairs each case with its name, or with its longer name where only that tells it from another case."""
    names = list(map(name_of, cases))
    if len(set(names)) == len(names):
        return list(zip(names, cases, strict=True))
    named = list(zip(names, map(longer_name_of, cases), cases, strict=True))
    meanings = Counter(name for name, _ in {each[:2] for each in named})
    return [(longer if meanings[name] > 1 else name, case) for name, longer, case in named]


def listed(what: str, labels: Iterable[str]) -> list[str]:
    """Returns an entry for `Output.left_out` that names these, or none if there are none."""
    distinct = list(dict.fromkeys(labels))
    more = f" and {len(distinct) - _MOST_LISTED:,} more" if len(distinct) > _MOST_LISTED else ""
    return [f"{what}: {', '.join(distinct[:_MOST_LISTED])}{more}"] if distinct else []


def without_addresses(text: str) -> str:
    """Drops the address from a Python object's repr, which differs on every run."""
    return _ADDRESS.sub("", text)


def with_parameters(name: str, parameters: Mapping[str, str]) -> str:
    """Returns `name[key=value,...]`, sorted so that the order in which they were written does not matter."""
    if not parameters:
        return name
    return name + "[" + ",".join(map("=".join, sorted(parameters.items()))) + "]"


def as_texts(values: Mapping[str, object] | None) -> dict[str, str]:
    return {key: _as_text(value) for key, value in (values or {}).items() if value not in (None, "")}


def _as_text(value: object) -> str:
    if isinstance(value, dict | list):
        return json.dumps(value, sort_keys=True)
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
