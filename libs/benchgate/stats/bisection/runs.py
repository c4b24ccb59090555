"""The runs of one series in a search. Differences between them are in logarithms."""

import math
from collections import defaultdict
from dataclasses import dataclass
from statistics import median

_ZERO = 1e-12  # below any unit's resolution
_APART_DEVIATIONS = 4  # median deviations, which is under three standard ones
# Outliers come in short spells, so a level needs this many runs, and runs of the ends in between.
_RUNS_OF_A_LEVEL, _FRESH_RUNS_OF_AN_END = 4, 2


@dataclass(frozen=True, slots=True)
class ThirdLevel:
    """A commit that is like neither end, which means that there are several steps."""

    position: int
    lacking: list[int]  # the commits that must run again before it is believed


class Runs:
    def __init__(self) -> None:
        self.values: dict[int, list[float]] = defaultdict(list)
        self.in_order: list[tuple[int, float]] = []  # each run's position and logarithm
        self._logs: dict[int, list[float]] = defaultdict(list)

    def add(self, position: int, value: float) -> None:
        logarithm = math.asinh(value / _ZERO)  # it takes zero and negative values too
        self.values[position].append(value)
        self._logs[position].append(logarithm)
        self.in_order.append((position, logarithm))

    def level(self, position: int) -> float:
        return median(self.values[position])

    def difference(self, earlier: int, later: int) -> float:
        return median(self._logs[later]) - median(self._logs[earlier])

    def widest_difference(self, earlier: int, later: int) -> float:
        return max(abs(one - other) for one in self._logs[earlier] for other in self._logs[later])

    def third_level(self, first: int, last: int, resolution: float) -> ThirdLevel | None:
        ends = self._logs[first] + self._logs[last]
        levels = {end: median(self._logs[end]) for end in (first, last)}
        deviation = median(abs(each - level) for end, level in levels.items() for each in self._logs[end])
        apart = max(_APART_DEVIATIONS * deviation, resolution / 2)
        for position, logs in self._logs.items():
            is_inside = first < position < last and len(logs) > 1
            if is_inside and all(abs(own - end) > apart for own in logs for end in ends):
                order = [each for each, _ in self.in_order]
                since = order[order.index(position) :]
                wanted = {
                    first: _FRESH_RUNS_OF_AN_END,
                    last: _FRESH_RUNS_OF_AN_END,
                    position: _RUNS_OF_A_LEVEL,
                }
                return ThirdLevel(position, [each for each in wanted if since.count(each) < wanted[each]])
        return None
