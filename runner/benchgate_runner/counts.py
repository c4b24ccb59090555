"""Counts benchmarks' instructions within a time, and keeps only the counts that repeat."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from statistics import median

from benchgate.report.words import percent
from benchgate_runner.clock import Clock
from benchgate_runner.drivers.driver import Counted, Driver, DriverError, Work
from benchgate_runner.drivers.hardware import count_by_hardware

Counter = Callable[[Mapping[str, float]], Iterator[Counted]]  # as `Driver.count`

MOST_COUNTING_SECONDS = 60  # for a count that the user did not ask for, start-up included

# Callgrind is some fifty times slower than the processor, and a count takes several iterations.
_SIMULATED_SLOWDOWN, _HARDWARE_SLOWDOWN = 400, 10
_WIDEST_SPREAD = 0.01
_NO_TIME = "it is too slow to count within the time budget"


@dataclass(frozen=True, slots=True)
class Counts:
    """One side's counts. What was done stays when the time runs out."""

    wanted: Mapping[str, float]  # with about the seconds of an iteration; none, for whatever a command holds
    work: dict[str, Work] = field(default_factory=dict)
    _errors: dict[str, str] = field(default_factory=dict)

    @property
    def missing(self) -> dict[str, str]:
        """Why each of the others has no count."""
        names = [name for name in {**self.wanted, **self._errors} if name not in self.work]
        return {name: self._errors.get(name, _NO_TIME) for name in names}

    def take(self, counter: Counter, seconds: float, slowdown: float = _SIMULATED_SLOWDOWN) -> None:
        """Counts as many as fit in about these seconds, the quickest first."""
        ordered = sorted(self.wanted, key=self.wanted.__getitem__)
        ends = accumulate(self.wanted[name] * slowdown for name in ordered)
        chosen = {name: self.wanted[name] for name, end in zip(ordered, ends, strict=True) if end <= seconds}
        try:
            for name, work in counter(chosen) if chosen or not self.wanted else ():
                if isinstance(work, DriverError):
                    self._errors[name] = str(work)
                elif (spread := _spread(work)) > _WIDEST_SPREAD:
                    self._errors[name] = f"its counts do not repeat: they differ by {percent(100 * spread)}"
                else:
                    self.work[name] = work
        except DriverError as error:
            self._errors.update(dict.fromkeys((chosen.keys() or {""}) - self._errors.keys(), str(error)))


def take_counts(
    clock: Clock, seconds: float, *sides: tuple[Driver, Counts], by_hardware: bool = False
) -> None:
    """Counts one side, or two at once, for up to these seconds. What must be built for it is not timed."""
    if by_hardware:
        takes = [
            partial(counts.take, partial(count_by_hardware, driver), seconds, _HARDWARE_SLOWDOWN)
            for driver, counts in sides
        ]
    else:
        with clock.paused():
            for driver, counts in sides:
                driver.prepare_to_count(counts.wanted)
        takes = [partial(counts.take, driver.count, seconds) for driver, counts in sides]
    with clock.within(seconds):
        if len(takes) == 1:
            takes[0]()
        else:
            clock.at_once(*takes)


def _spread(work: Work) -> float:
    return (max(work.instructions) - min(work.instructions)) / max(median(work.instructions), 1)
