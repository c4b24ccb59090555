"""Counts all that a command does, with the processes that it starts."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from benchgate_runner.drivers.callgrind import Dump
from benchgate_runner.drivers.compiled.counting import Count
from benchgate_runner.drivers.compiled.laps import AddressBook, Lap
from benchgate_runner.drivers.compiled.runs import ENOUGH_EFFORT, ENOUGH_SECONDS
from benchgate_runner.drivers.compiled.simulator import Simulator
from benchgate_runner.drivers.compiled.tally import Tally, summed
from benchgate_runner.drivers.driver import Site

Processes = Sequence[Sequence[Dump]]

# Hash tables get one order, and Go does without the signals that Callgrind cannot follow.
_STEADY = {"PYTHONHASHSEED": "0", "PERL_HASH_SEED": "0", "GODEBUG": "asyncpreemptoff=1"}
_ENOUGH = 10 * ENOUGH_EFFORT  # since printing another time takes other instructions
_GROWTH, _MOST = 1000, 10**9


def steady_variables(site: Site) -> dict[str, str]:
    return {name: value for name, value in _STEADY.items() if name not in site.environment}


def total_of(processes: Processes) -> int:
    return sum(dump.total or 0 for dumps in processes for dump in dumps)


def tally_of(processes: Processes) -> Tally:
    books = [(AddressBook(), dumps) for dumps in processes]
    return summed(Lap(dump, book).tally for book, dumps in books for dump in dumps)


def count_of_all(processes: Processes) -> Count:
    return Count(total_of(processes), partial(tally_of, processes))


def counts_by_difference(
    site: Site, command: Sequence[str], variables: Callable[[int], Mapping[str, str]], seconds: float
) -> Iterator[Count]:
    """Yields counts of what a command does more for more iterations, which these variables give it."""
    simulator = Simulator(site, steady_variables(site))

    def run(iterations: int) -> Processes:
        return simulator.processes(command, **variables(iterations))

    few, many, added = run(1), run(2), 1
    while (needed := _needed(total_of(many) - total_of(few), added, seconds)) > added:
        added = min(10 ** math.ceil(math.log10(needed)), added * _GROWTH)
        many = run(1 + added)
    while True:
        yield Count((total_of(many) - total_of(few)) / added, partial(_difference, few, many, added))
        few, many = run(1), run(1 + added)


def _needed(instructions: int, iterations: int, seconds: float) -> float:
    return min(iterations * _ENOUGH / max(instructions, 1), ENOUGH_SECONDS / max(seconds, 1e-12), _MOST)


def _difference(few: Processes, many: Processes, added: int) -> Tally:
    return summed([tally_of(many)], 1 / added).add(tally_of(few), -1 / added)
