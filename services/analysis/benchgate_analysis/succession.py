"""Tells a series that another has taken over from one that has vanished or stopped.

A benchmark goes on when it is split into cases, or when its number is read in another unit, direction or statistic.
Its values before and after cannot be compared, so it is a new series, but nothing has gone missing.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

from benchgate.model.units import metric_name, parse_unit
from benchgate_analysis.runs import Measure

Held = TypeVar("Held")

_CASE = re.compile(r"\[[^\[\]=]+=")
_MULTIPLE = re.compile(r"^[kmgt]_?(?=.*_per_second$)")  # as in "m_tokens_per_second"


def stems_of(name: str) -> list[str]:
    """Returns the names that this one may have been extended from, to tell it from a namesake."""
    return [name[: case.start()] for case in _CASE.finditer(name)] if name.endswith("]") else []


class Successors(Generic[Held]):
    """Series that may have taken over, each with whatever the caller knows it by."""

    def __init__(self, series: Iterable[tuple[Measure, Held]]) -> None:
        self._by_name: defaultdict[str, list[tuple[Measure, Held]]] = defaultdict(list)
        for each in series:
            name = each[0].name
            for former in (name, *stems_of(name)):
                self._by_name[former].append(each)

    def has_cases_of(self, name: str) -> bool:
        return name in self._by_name

    def of(self, old: Measure) -> Iterator[Held]:
        """Yields those that measure the same. A metric that was only named after its unit may have got a name."""
        unit = parse_unit(old.unit)
        was_unnamed = old.metric in (unit.metric, metric_name(old.unit))
        metrics = (old.metric, _MULTIPLE.sub("", old.metric))
        for new, held in self._by_name.get(old.name, ()):
            if new.metric in metrics or (was_unnamed and new.unit == unit.name):
                yield held
