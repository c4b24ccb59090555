"""The `[[budget]]` tables of benchgate.toml: fixed limits that apply on top of a row's rule."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from benchgate.model.units import parse_unit

_AMOUNT = re.compile(r"\s*([-+]?(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*([^\d,.\s].*)?")


class Amount(NamedTuple):
    value: float
    unit: str  # a stored unit; empty for a bare number, which is in the row's own


class Budget(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    benchmark: str = "*"
    metric: str = "*"
    max: str | float | None = None
    min: str | float | None = None

    def __post_init__(self) -> None:
        stated = [_amount(each) for each in (self.min, self.max) if each is not None]
        if not stated:
            raise ValueError('this budget has no limit; set `max`, `min` or both, as in max = "5 MB"')
        if stated[0].unit != stated[-1].unit:
            raise ValueError("`min` and `max` measure different things; give both the same kind of unit")
        if stated[0].value > stated[-1].value:
            raise ValueError(f"`min` ({self.min}) is above `max` ({self.max}); lower it, or swap the two")
        if not self.unit and self.metric == "*":
            raise ValueError('a bare number fits any metric; name the `metric`, or give a unit, as in "5 MB"')

    @property
    def unit(self) -> str:
        return next(_amount(each).unit for each in (self.min, self.max) if each is not None)

    @property
    def limits(self) -> tuple[float, float]:
        """The lowest and highest allowed values, in the stored unit."""
        return (
            -math.inf if self.min is None else _amount(self.min).value,
            math.inf if self.max is None else _amount(self.max).value,
        )


@lru_cache(maxsize=4096)
def _amount(stated: str | float) -> Amount:
    parts = _AMOUNT.fullmatch(str(stated))
    if not parts or not math.isfinite(number := float(parts[1].replace("_", ""))):
        raise ValueError(f'{stated!r} is not a number with a unit, such as "1.5 MB" or "250 ms"')
    if not parts[2]:
        return Amount(number, "")
    unit = parse_unit(parts[2])
    return Amount(number * unit.scale, unit.name)
