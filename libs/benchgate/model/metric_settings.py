"""The `[[metric]]` tables of benchgate.toml, which say what a result file cannot."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from benchgate.model.patterns import selects


class Metric(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    benchmark: str = "*"
    metric: str = "*"
    better: Literal["lower", "higher"] | None = None
    unit: str = ""  # of the numbers that their file gives without a known one

    def __post_init__(self) -> None:
        if not (self.better or self.unit.strip()):
            raise ValueError('this `[[metric]]` sets nothing; add better = "higher", unit = "ms" or both')


def chosen_for(tables: Sequence[Metric], names: Sequence[str], metric: str) -> tuple[bool | None, str]:
    """Returns whether lower is better, and the unit: each from the first table that matches and sets it."""
    own = [each for each in tables if selects(each, names, metric)]
    return (
        next((each.better == "lower" for each in own if each.better), None),
        next((each.unit for each in own if each.unit), ""),
    )
