"""Counts the instructions of benchmarks that look slower, as a second witness beside their time."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from benchgate.report.words import count_of
from benchgate_runner.clock import Clock
from benchgate_runner.counts import MOST_COUNTING_SECONDS, Counts, take_counts
from benchgate_runner.drivers.callgrind import has_callgrind
from benchgate_runner.drivers.driver import Driver, Work
from benchgate_runner.turns.rounds import BASE, HEAD, Rounds

logger = logging.getLogger(__name__)

_FOR_WHOLE_COMMANDS = 10  # unless they are compiled: their counts are dear, and cannot change a verdict


@dataclass(frozen=True, slots=True)
class Witness:
    base: Driver
    head: Driver
    clock: Clock

    def count(self, benchmarks: Sequence[Rounds]) -> list[tuple[Work, Work] | None]:
        """Returns the base's work and the head's for each benchmark, or None where they cannot be counted."""
        if not benchmarks:
            return []
        if not has_callgrind():
            logger.info(
                "Install valgrind to count the instructions of what looks slower, and to tell layout."
            )
            return [None] * len(benchmarks)
        logger.info(f"Counting the instructions of {count_of(len(benchmarks), 'benchmark')}.")
        before, after = (
            Counts({each.names[side]: each.seconds for each in benchmarks}) for side in (BASE, HEAD)
        )
        is_worth_more = self.head.is_compiled or self.head.repeats_in_process
        seconds = MOST_COUNTING_SECONDS if is_worth_more else _FOR_WHOLE_COMMANDS
        take_counts(self.clock, seconds, (self.base, before), (self.head, after))
        for name, why in (before.missing | after.missing).items():
            logger.info(f"{name} has no count: {why}.")
        pairs = [(before.work.get(each.names[BASE]), after.work.get(each.names[HEAD])) for each in benchmarks]
        return [(one, other) if one and other else None for one, other in pairs]
