"""One iteration's work, from the runs of growing length that a harness makes of a benchmark."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from benchgate_runner.drivers.compiled.laps import Lap, tally_of
from benchgate_runner.drivers.compiled.tally import Tally
from benchgate_runner.drivers.driver import DriverError

# What threads and allocators do now and then is under 0.1% of this, and it is simulated in a fraction of a second.
ENOUGH_EFFORT = 1_000_000
# Only code that mostly waits runs for this long without that effort.
ENOUGH_SECONDS = 0.05
NO_LOOP = "it has no such benchmark, or its loop cannot be told from the rest of the program"
_LAP_EFFORT = 100_000  # a dump takes as long as simulating this many instructions


@dataclass(frozen=True, slots=True)
class Run:
    """One pass of a benchmark's loop."""

    iterations: int
    timed: Sequence[Lap]
    whole: Sequence[Lap]  # with what the loop does while its timer is stopped

    @property
    def overhead(self) -> float:
        """The instructions that could be simulated while the dumps inside it are written."""
        return _LAP_EFFORT * len(self.whole[1:])

    @property
    def effort(self) -> float:
        return sum(lap.total for lap in self.whole) + self.overhead


def long_enough(runs: Iterable[Run], seconds: float) -> Tally:
    """Returns one iteration of the first run that is long enough, but for the very first, whose caches are cold."""
    seen: list[Run] = []
    for run in runs:
        seen = [*seen[-1:], run]
        if len(seen) == 2 and (run.effort >= ENOUGH_EFFORT or run.iterations * seconds >= ENOUGH_SECONDS):
            break
    if not seen:
        raise DriverError(NO_LOOP)
    *before, run = seen
    # An instruction that ran as often in a shorter run is not the loop's, but that of entering and leaving it.
    constant = tally_of(before[0].timed).own if before else {}
    timed = tally_of(run.timed)
    return timed.weighted(
        {place: 1 / run.iterations for place, cost in timed.own.items() if cost != constant.get(place)}
    )
