"""Executed instructions and calls, by the function that holds each address.

Callgrind's counts by address are exact, but the function that it names for them is the top of a stack that it keeps
itself. On Arm that stack misses returns, and in Go it is lost at each change of goroutine.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from benchgate.formats.profiles.callgrind import UNKNOWN, Costs, Function, Place
from benchgate_runner.drivers.driver import Symbol

Edge = tuple[Place, Function]  # where a call is made, and its callee

_NEAR = 4096  # bytes after a function's start, within which Callgrind's name for an address is believed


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

    def called(self) -> Counter[str]:
        """Returns how often each function was called, by its name."""
        called: Counter[str] = Counter()
        for (_, callee), count in self.calls.items():
            called[callee.name] += round(count)
        return called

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


class AddressBook:
    """Learns where functions lie from the calls in one process's dumps, which it must be given in order."""

    def __init__(self) -> None:
        self._functions: dict[str, dict[int, Function]] = defaultdict(dict)  # by program and address
        self._sorted: dict[str, list[int]] = {}
        self._starts: dict[Function, int] = {}

    def tally(self, costs: Costs) -> Tally:
        for call in costs.calls:
            self._learn(call.callee, call.target)
        for function, address in sorted(place for place in costs.own if place[0] not in self._starts):
            if function not in self._starts:  # it was running when counting began
                self._learn(function, address)
        running = {function for function, _ in costs.own} | {call.callee for call in costs.calls}
        programs = {function.program for function in running} - {UNKNOWN}
        tally = Tally()

        @cache
        def corrected(place: Place) -> Place:
            named, address = place
            nearest = self._before(named.program, address)
            if nearest and nearest[1] == named and nearest[0] < _NEAR:
                return place
            found = filter(None, (self._before(program, address) for program in programs))
            _, holder = min(found, key=lambda each: (each[1] not in running, each), default=(0, named))
            if holder != named:
                tally.unsure.add(named)
            return holder, address

        for place, cost in costs.own.items():
            tally.own[corrected(place)] += cost
        for call, count in costs.calls.items():
            site = corrected(call.site)
            if call.target != self._starts[call.callee]:  # a jump, or a return that looked like a call
                if site[0] != call.callee:
                    tally.unsure |= {site[0], call.callee}
            elif count:
                tally.calls[site, call.callee] += count
                tally.inclusive[site, call.callee] += costs.inclusive[call]
        return tally

    def _learn(self, function: Function, address: int) -> None:
        if address not in self._functions[function.program]:
            self._sorted.pop(function.program, None)
        self._functions[function.program][address] = function
        self._starts[function] = min(address, self._starts.get(function, address))

    def _before(self, program: str, address: int) -> tuple[int, Function] | None:
        """Returns the distance back to the nearest known address of a program, and its function."""
        if program not in self._sorted:
            self._sorted[program] = sorted(self._functions[program])
        if not (index := bisect_right(self._sorted[program], address)):
            return None
        known = self._sorted[program][index - 1]
        return address - known, self._functions[program][known]
