"""Executed instructions and calls, by address."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from benchgate.formats.profiles.callgrind import Function
from benchgate_runner.drivers.driver import Symbol

Place = tuple[Function, int]  # and an address in it
Edge = tuple[Place, Function]  # where a call is made, and its callee


@dataclass(slots=True)
class Tally:
    own: dict[Place, float] = field(default_factory=lambda: defaultdict(float))
    calls: dict[Edge, float] = field(default_factory=lambda: defaultdict(float))
    inclusive: dict[Edge, float] = field(default_factory=lambda: defaultdict(float))
    unsure: set[Function] = field(default_factory=set)  # whose returns were missed, so `inclusive` is wrong

    @property
    def total(self) -> float:
        return sum(self.own.values())

    @property
    def symbols(self) -> frozenset[Symbol]:
        return frozenset((Path(program), name) for program, name in {function for function, _ in self.own})

    def add(self, other: "Tally", times: float = 1) -> "Tally":
        for place, cost in other.own.items():
            self.own[place] += cost * times
        for edge, count in other.calls.items():
            self.calls[edge] += count * times
            self.inclusive[edge] += other.inclusive[edge] * times
        self.unsure |= other.unsure
        return self

    def weighted(self, weights: Mapping[Place, float]) -> "Tally":
        """Returns the costs and calls of these places alone, each multiplied by its weight."""
        kept = Tally(unsure=set(self.unsure))
        for place, cost in self.own.items():
            if weight := weights.get(place):
                kept.own[place] = cost * weight
        for edge, count in self.calls.items():
            if weight := weights.get(edge[0]):
                kept.calls[edge], kept.inclusive[edge] = count * weight, self.inclusive[edge] * weight
        return kept


def summed(tallies: Iterable[Tally], times: float = 1) -> Tally:
    total = Tally()
    for each in tallies:
        total.add(each, times)
    return total
