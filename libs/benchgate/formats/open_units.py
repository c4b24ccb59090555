"""Units and directions that a file leaves open. Every reader settles them here, and then benchgate.toml does."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from msgspec.structs import replace

from benchgate.errors import InvalidInput
from benchgate.formats.model import Output, Result
from benchgate.formats.results import measured, on_basis
from benchgate.model.directions import (
    HIGHER,
    LOWER,
    Direction,
    direction_of,
    direction_of_rate,
    is_rate_label,
    stated_direction,
)
from benchgate.model.settings import Settings
from benchgate.model.units import (
    CANONICAL_UNITS,
    Unit,
    is_timed,
    metric_name,
    parse_unit,
    was_stored_unscaled,
)

_MEANINGLESS_METRICS = {"value", "count", "percent", "ratio", "x"}
_YES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def open_unit(printed: str, higher_is_better: bool, label: str = "", name: str = "") -> Unit:
    """Returns a unit that a benchmark's author chose. `higher_is_better` turns all but durations.

    Where the unit does not tell the direction, the metric's `label` may, or else how the benchmark's `name` ends.
    """
    unit = _labelled(printed, higher_is_better, label)
    if name and unit.is_guess and not label and unit.metric in _MEANINGLESS_METRICS:
        ending = "_".join([*metric_name(name[-60:]).split("_")[-2:], unit.metric])
        lower, is_guess = direction_of(ending)
        return unit.directed(Direction(lower, is_guess or not lower))
    return unit


@lru_cache(maxsize=1024)
def _labelled(printed: str, higher_is_better: bool, label: str) -> Unit:
    unit = parse_unit(printed)
    if not label or unit.name in ("s", "B"):
        return _turned(unit, higher_is_better)
    if was_stored_unscaled(printed):  # under the same label, so it would look like a step
        unit = on_basis(unit, "scaled")
    words = metric_name(label)
    if is_timed(unit.name):
        direction = LOWER if direction_of_rate(words) == LOWER else None
    elif unit.is_guess and is_rate_label(words):
        direction = direction_of_rate(words)
    else:
        own = direction_of(f"{words}_{unit.metric}" if unit.name == "%" else words)
        direction = own if unit.is_guess and own != (True, True) else None
    return _turned(unit.directed(direction) if direction else unit, higher_is_better)


@lru_cache(maxsize=1024)
def counter_unit(label: str, higher_is_better: bool) -> Unit:
    """Returns the unit of a number that has only a label: a count, unless the label says a rate."""
    metric = metric_name(label)
    if is_rate_label(metric):
        name, direction = "B/s" if "byte" in metric else "1/s", direction_of_rate(metric)
    else:
        name, direction = "count", direction_of(metric)
    return _turned(Unit(name, 1.0, True, metric, is_assumed=True).directed(direction), higher_is_better)


@lru_cache(maxsize=16)
def assumed_unit(printed: str) -> Unit:
    """Returns the unit that a format's bare numbers have by convention."""
    return replace(parse_unit(printed), is_assumed=True)


def _turned(unit: Unit, higher_is_better: bool) -> Unit:
    return unit.directed(HIGHER) if higher_is_better and unit.name != "s" else unit


@lru_cache(maxsize=256)
def is_direction_key(key: str) -> bool:
    """Returns whether a column or a field of this name can say which way is better."""
    words = metric_name(key)
    return words in ("better", "direction") or (words.endswith("better") and bool(stated_direction(words)))


def direction_in(fields: Mapping[str, object]) -> Direction | None:
    """Returns what these fields state, as `better: "lower"` and `biggerIsBetter: true` do."""
    for key, value in fields.items():
        if value in (None, "") or not is_direction_key(key):
            continue
        if not (by_key := stated_direction(metric_name(key))):
            # A `direction` may also be that of a transfer.
            if (direction := stated_direction(str(value))) or metric_name(key) == "direction":
                return direction
            raise InvalidInput(f"`{key}` is {value!r}; write lower or higher")
        if (holds := _YES.get(str(value).lower())) is None:
            raise InvalidInput(f"`{key}` is {value!r}; write true or false")
        return Direction(by_key.lower_is_better == holds)
    return None


def apply_settings(outputs: Iterable[Output], settings: Settings) -> None:
    """Gives the results the units and directions of the `[[metric]]` tables."""
    for output in outputs if settings.metric else ():
        output.results = [_as_set(result, settings) for result in output.results]


def _as_set(result: Result, settings: Settings) -> Result:
    lower, printed = settings.direction_and_unit(settings.current_name(result.name), result.metric)
    scale = result.assumed_scale if result.unit in CANONICAL_UNITS else 1.0
    if printed and scale:
        unit = open_unit(printed, False, result.metric)
        samples = [sample / scale for sample in result.samples]
        low, high = (end / scale for end in result.interval) if result.interval else (None, None)
        if result.value is not None:
            value = result.value / scale
            own = measured(result.name, result.metric, unit, value, samples=samples, interval=(low, high))
            result.value, result.samples, result.interval = own.value, own.samples, own.interval
            result.error = own.error
        if is_timed(unit.name) or not unit.is_guess:
            result.lower_is_better, result.is_guess = unit.lower_is_better, unit.is_guess
        # Or going from "ms" to "us" would look like a gain of a thousand times.
        result.unit, result.basis = unit.name, "" if unit.scale == scale else f"x{unit.scale:g}"
    if lower is not None:
        result.is_turned, result.lower_is_better = lower != result.lower_is_better, lower
        result.is_guess = False
    return result
