"""Tells a series that another has taken over from one that has vanished or stopped.

A benchmark goes on when it is split into cases, or when its number is read in another unit, direction or statistic.
Its values before and after cannot be compared, so it is a new series, but nothing has gone missing.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Generic, TypeVar

from benchgate.model.units import metric_name, parse_unit
from benchgate_analysis.runs import Measure

Held = TypeVar("Held")

_CASE = re.compile(r"\[[^\[\]=]+=")
_RATE_OF_MULTIPLE = re.compile(r"(?:[kmgt]_?)?([a-z]+)_per_second")  # such as "m_tokens_per_second"
NUMBERED = re.compile(r"[\[,](?:occurrence|list)=\d+[],]")  # in the name of a case that has only a place


def stems_of(name: str) -> list[str]:
    """Returns the names that this one may have been extended from, to tell it from a namesake."""
    return [name[: case.start()] for case in _CASE.finditer(name)] if name.endswith("]") else []


def left_alone(ended: Mapping[Measure, float], begun: Mapping[Measure, float]) -> set[str]:
    """Returns the ended names whose case goes on under the bare name, now that it has no namesake.

    Nothing says which case that is, so it is taken for the nearest in value. That only decides which of the others
    are named as gone: it is never judged by that history.
    """
    bare = {each.name for each in begun}
    gaps: defaultdict[str, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
    for old, before in sorted(ended.items()):
        if (stems := stems_of(old.name)) and stems[-1] in bare:
            after = begun.get(old._replace(name=stems[-1]), math.nan)
            gap = abs(after - before) / (abs(after) + abs(before) or 1)
            gaps[stems[-1]][old.name] += 1 if math.isnan(gap) else gap
    return {min(own, key=own.__getitem__) for own in gaps.values()}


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
        rate = _RATE_OF_MULTIPLE.fullmatch(old.metric)
        metrics = (old.metric, parse_unit(f"k {rate[1]}/s" if rate else old.metric).metric)
        for new, held in self._by_name.get(old.name, ()):
            if new.metric in metrics or (was_unnamed and new.unit == unit.name):
                yield held
