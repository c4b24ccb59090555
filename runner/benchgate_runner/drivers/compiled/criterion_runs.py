"""Counts a benchmark of Criterion: what it does between the clock readings that time it.

With `--profile-time=1` it runs 1, 2, 4 iterations and so on for a second, whatever its own settings say. The program
is ended once a run is long enough.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

from benchgate_runner.drivers.compiled.counting import Count
from benchgate_runner.drivers.compiled.laps import Lap
from benchgate_runner.drivers.compiled.runs import Run, long_enough
from benchgate_runner.drivers.compiled.simulator import CLOCK, Simulator, Wrapped
from benchgate_runner.drivers.driver import Site, Symbol

# `Bencher::iter` and its kin, which are never inlined, in Rust's two manglings. The number is the name's length.
_LOOP = re.compile(
    r"_ZN\w*criterion\w*7bencher\w*Bencher\$[^0-9]*\$(\d+)iter[a-z_]*17h"
    r"|_RINvM\w{0,40}criterion\w{0,20}7bencher\w{0,20}?Bencher\w{0,12}?(\d+)iter"
)


def criterion_counts(site: Site, command: Wrapped, seconds: float) -> Iterator[Count]:
    simulator = Simulator(site)
    while True:
        symbols: set[Symbol] = set()
        with closing(simulator.laps(command, *CLOCK)) as laps:
            tally = long_enough(_runs(laps, symbols), seconds)
        yield Count.of(tally, symbols)


def _runs(laps: Iterable[Lap], symbols: set[Symbol]) -> Iterator[Run]:
    """Yields each run when the next begins, and adds what ran to `symbols`. A lap ends where the clock is read."""
    inside: list[Lap] = []
    iterations, is_plain = 0, False
    for lap in laps:
        if iterations:
            symbols |= lap.symbols
        lengths = {found[1] or found[2] for name in lap.called if (found := _LOOP.match(name))}
        if not lengths:
            inside.append(lap)
            continue
        if iterations:
            yield _run(iterations, inside, is_plain)
        inside, iterations, is_plain = [], 2 * iterations or 1, str(len("iter")) in lengths
    # What follows the last run may read the clock too, so that run serves only for want of another.
    if 0 < iterations <= 2:
        yield _run(iterations, inside[:-1], is_plain)


def _run(iterations: int, laps: Sequence[Lap], is_plain: bool) -> Run:
    """The laps are those between the readings with which each kind of loop begins and ends."""
    if is_plain:
        timed = laps[1:-1]
    elif len(laps) % 2 and 0 < len(laps) // 2 <= iterations:
        timed = laps[1::2]  # batches, with set-up between them
    else:
        timed = laps  # the benchmark reads the clock itself, or has its own measurement
    return Run(iterations, timed or laps, laps)
