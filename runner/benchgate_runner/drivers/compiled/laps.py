"""Reads a process's dumps, each only as far as it is needed, and finds the function that holds each address.

Callgrind's counts by address are exact, but the function that it names for them is the top of a stack that it keeps
itself. On Arm that stack misses returns, and in Go it is lost at each change of goroutine.
"""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from benchgate.formats.profiles.callgrind import UNKNOWN, Function
from benchgate_runner.drivers.callgrind import Dump
from benchgate_runner.drivers.compiled.tally import Place, Tally, summed
from benchgate_runner.drivers.driver import Symbol

# With these a dump stands by itself, and regular expressions read it many times faster than the general reader.
DUMP_OPTIONS = ("--dump-instr=yes", "--dump-line=no", "--compress-pos=no", "--compress-strings=no")

_CALL = re.compile(r"\nc(?:ob=(.*)\nc)?(?:fi=.*\nc)?fn=(.*)\ncalls=(\d+) (\w+) *\n(\w+) ?(\d*)")
_COST = re.compile(r"\n(0x\w+) (\d+)")
_NEAR = 4096  # bytes after a function's start, within which Callgrind's name for an address is believed


class _Call(NamedTuple):
    site: Place
    callee: Function
    target: int  # the address that is called
    times: int  # 0 for a call that began before the dump did
    inclusive: int


class AddressBook:
    """Where a process's functions lie, as far as its symbols and its calls have shown."""

    def __init__(self, symbols: Iterable[Place] = ()) -> None:
        self.starts: dict[Function, int] = {}
        self._functions: dict[str, dict[int, Function]] = defaultdict(dict)  # by program and address
        self._sorted: dict[str, list[int]] = {}
        self._complete: set[str] = set()
        for function, address in symbols:
            self.learn(function, address)
        self._complete.update(self._functions)

    def callee(self, named: Function, target: int) -> Function:
        """Returns the function that a call leads to, and learns from it. A program's symbols outrank the name."""
        self.learn(named, target)
        nearest = self._before(named.program, target) if named.program in self._complete else None
        return nearest[1] if nearest else named

    def learn(self, function: Function, address: int) -> None:
        if function.program in self._complete:
            return
        if address not in self._functions[function.program]:
            self._sorted.pop(function.program, None)
            self._functions[function.program][address] = function
        self.starts[function] = min(address, self.starts.get(function, address))

    def holder(self, place: Place, running: Collection[Function], programs: Collection[str]) -> Function:
        """Returns the function that holds an address. It is an offset, perhaps in another program."""
        named, address = place
        nearest = self._before(named.program, address)
        if nearest and nearest[1] == named and nearest[0] < _NEAR:
            return named
        found = filter(None, (self._before(program, address) for program in programs))
        return min(found, key=lambda each: (each[1] not in running, each), default=(0, named))[1]

    def _before(self, program: str, address: int) -> tuple[int, Function] | None:
        """Returns the distance back to the nearest known address of a program, and its function."""
        if program not in self._sorted:
            self._sorted[program] = sorted(self._functions[program])
        if not (index := bisect_right(self._sorted[program], address)):
            return None
        known = self._sorted[program][index - 1]
        return address - known, self._functions[program][known]


class Lap:
    """What a process did between two dumps."""

    def __init__(self, dump: Dump, book: AddressBook) -> None:
        self.total, self._book = dump.total or 0, book
        self._parts = list(_parts(dump.text))
        self._calls = [
            _Call(
                (caller, int(site, 16)),
                book.callee(Function(program or caller.program, name), int(target, 16)),
                int(target, 16),
                int(times),
                int(cost or 0),
            )
            for caller, text in self._parts
            for program, name, times, target, site, cost in _CALL.findall(text)
        ]
        self._running = {function for function, _ in self._parts} | {call.callee for call in self._calls}
        self._programs = {function.program for function in self._running} - {UNKNOWN}

    @cached_property
    def called(self) -> Counter[str]:
        """How often each function was called, by its name."""
        called: Counter[str] = Counter()
        for call in filter(self._is_call, self._calls):
            called[call.callee.name] += call.times
        return +called

    @property
    def symbols(self) -> set[Symbol]:
        """The functions that ran."""
        return {(Path(program), name) for program, name in self._running}

    def enters(self, function: Function) -> bool:
        """Returns whether the first instruction of a known function ran. In Go the call itself may be unlisted."""
        start = f"\n{self._book.starts.get(function, -1):#x} "
        return any(start in text for named, text in self._parts if named.program == function.program)

    def callers_of(self, name: str) -> set[str]:
        calls = (each for each in self._calls if each.callee.name == name and each.times)
        return {self._holder(each.site).name for each in calls if self._is_call(each)}

    @cached_property
    def tally(self) -> Tally:
        tally = Tally()
        own = [
            ((named, int(address, 16)), int(cost))
            for named, text in self._parts
            for address, cost in _COST.findall(_CALL.sub("", text))
        ]
        for place in sorted(place for place, _ in own if place[0] not in self._book.starts):
            if place[0] not in self._book.starts:  # it was running when counting began
                self._book.learn(*place)
        for place, cost in own:
            if (holder := self._holder(place)) != place[0]:
                tally.unsure.add(place[0])
            tally.own[holder, place[1]] += cost
        for call in self._calls:
            site = self._holder(call.site), call.site[1]
            if not self._is_call(call):
                if site[0] != call.callee:
                    tally.unsure |= {site[0], call.callee}
            elif call.times:
                tally.calls[site, call.callee] += call.times
                tally.inclusive[site, call.callee] += call.inclusive
        return tally

    def _is_call(self, call: _Call) -> bool:
        """On Arm a jump is listed as a call too, and so is a return that Callgrind did not expect."""
        return call.target == self._book.starts.get(call.callee)

    def _holder(self, place: Place) -> Function:
        return self._book.holder(place, self._running, self._programs)


def tally_of(laps: Iterable[Lap]) -> Tally:
    return summed(lap.tally for lap in laps)


def _parts(text: str) -> Iterator[tuple[Function, str]]:
    for in_program in f"{UNKNOWN}\n{text}".split("\nob="):
        head, *functions = in_program.split("\nfn=")
        for each in functions:
            yield Function(head.partition("\n")[0], each.partition("\n")[0]), each
