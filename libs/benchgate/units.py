"""Turns the units that harnesses print into `s`, `B`, `count`, `1/s`, `B/s` or a named custom unit."""

from dataclasses import dataclass
from functools import lru_cache

_SECONDS = {"ps": 1e-12, "ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}


@dataclass(frozen=True, slots=True)
class Unit:
    name: str
    scale: float  # a value in the printed unit, times this, is the value in `name`
    lower_is_better: bool
    metric: str  # the metric's name where a file gives only a unit, such as "time"


@lru_cache(maxsize=1024)
def parse_unit(text: str) -> Unit:
    """Reads a printed unit. Reading a `Unit.name` again gives the same name and a scale of 1."""
    if text in _SECONDS:
        return Unit("s", _SECONDS[text], True, "time")
    return Unit(text, 1.0, not text.endswith("/s"), text)
