"""`count`, and the profile of its work, for any driver that can tally one iteration."""

import math
import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from typing import Self

from benchgate.model.profiles import Cost, Profile
from benchgate_runner.drivers.callgrind import require_callgrind
from benchgate_runner.drivers.compiled.call_graph import profile_of
from benchgate_runner.drivers.compiled.tally import Tally
from benchgate_runner.drivers.driver import Counted, Driver, DriverError, Site, Symbol, Work

SEPARATE_COUNTS = 2

# Two counts that depend on chance may agree by chance, and more tell how far they scatter.
_COUNTS_IN_DOUBT, _CLOSE = 5, 0.001
_TRACE = 1e-5  # of a count; less is what the harness does once
# Go's maps and Rust's have another seed in each process, and the clock decides when goroutines change places.
_RANDOM = re.compile(
    r"^runtime\.(map[a-z]|ready$)|^internal/runtime/maps\.|hashbrown|RandomState|hash_one|4hash3sip"
)


@dataclass(frozen=True, slots=True)
class Count:
    """One iteration, as one process did it."""

    instructions: float
    tally: Callable[[], Tally]  # which takes seconds to read for a whole program
    symbols: frozenset[Symbol] = frozenset()
    is_random: bool = False

    @classmethod
    def of(cls, tally: Tally, symbols: Iterable[Symbol]) -> Self:
        names = {function.name for (function, _), cost in tally.own.items() if cost > _TRACE * tally.total}
        return cls(tally.total, lambda: tally, frozenset(symbols), any(map(_RANDOM.search, names)))


class CountingDriver(Driver):
    profilers: tuple[Cost, ...] = (Cost.WORK,)

    def __init__(self, command: Sequence[str], start: int, site: Site) -> None:
        super().__init__(command, start, site)
        self._counted: dict[str, Count] = {}

    @abstractmethod
    def _counts(self, name: str, seconds: float) -> Iterator[Count]:
        """Counts the benchmark in one fresh process after another."""

    def count(self, wanted: Mapping[str, float]) -> Iterator[Counted]:
        for name, seconds in wanted.items():
            try:
                yield name, self._work(name, _enough(self._counts(name, seconds)))
            except DriverError as error:
                yield name, error

    @contextmanager
    def profiler(self, name: str, seconds: float, cost: Cost) -> Iterator[Callable[[], Profile]]:
        yield self._batches(name, seconds, cost)

    def _batches(self, name: str, seconds: float, cost: Cost) -> Callable[[], Profile]:
        return cache(lambda: profile_of(self._one_count(name, seconds).tally(), self.site))

    def _one_count(self, name: str, seconds: float) -> Count:
        require_callgrind()  # before anything is built for it, in time that the next profiler needs
        return self._counted.get(name) or next(self._counts(name, seconds))

    def _work(self, name: str, counts: Sequence[Count]) -> Work:
        if min(each.instructions for each in counts) < 0.1:
            raise DriverError("it does no more work for more iterations")
        self._counted[name] = counts[0]
        return Work([each.instructions for each in counts], counts[0].symbols)


class SamplingDriver(CountingDriver):
    """A driver that also has a profiler for costs other than work."""

    @abstractmethod
    def _profile(self, name: str, seconds: float, cost: Cost) -> Profile:
        """Profiles one batch."""

    def _batches(self, name: str, seconds: float, cost: Cost) -> Callable[[], Profile]:
        if cost == Cost.WORK:
            return super()._batches(name, seconds, cost)
        return partial(self._profile, name, seconds, cost)


def _enough(counts: Iterator[Count]) -> list[Count]:
    first, second = islice(counts, SEPARATE_COUNTS)
    if math.isclose(first.instructions, second.instructions, rel_tol=_CLOSE) and not first.is_random:
        return [first, second]
    return [first, second, *islice(counts, _COUNTS_IN_DOUBT - SEPARATE_COUNTS)]
