"""Rounds with one length of batch: which clock times them, and which value stands for a side in each."""

import math
from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from benchgate.formats.model import Result
from benchgate.formats.results import median
from benchgate.model.units import is_timed
from benchgate.stats.sequential import Estimate, Pair, Round, steadier_pairs
from benchgate.stats.tails import sign_tail
from benchgate_runner.drivers.driver import Turn

Sides = tuple[list[Turn], list[Turn]]  # the base's turns in a round, and the head's

_CLOCKS_AGREE = 0.02
_STRAY_WAITS = 0.1  # the share of turns in which the system may make a process wait
_WAIT_CHANCE = 0.125  # three rounds of three


class Track:
    def __init__(self) -> None:
        self.rounds: list[Sides] = []
        self._by_metric: dict[str, list[Round]] = defaultdict(list)
        self._by_cpu: list[Round] = []
        self._pairs: dict[str, Sequence[Pair]] = {}  # that stand for the rounds, by metric

    def add(self, sides: Sides) -> None:
        self.rounds.append(sides)
        turns = [[{each.metric: each for each in turn.results} for turn in side] for side in sides]
        for metric, result in turns[0][0].items():
            if all(metric in turn for side in turns for turn in side):
                base, head = ([value for turn in side for value in _values(turn[metric])] for side in turns)
                self._by_metric[metric].append(Round.of(base, head, result.lower_is_better))
        if all(turn.cpu_seconds for side in sides for turn in side):
            base, head = ([value for turn in side for value in turn.cpu_seconds] for side in sides)
            self._by_cpu.append(Round.of(base, head))
        self._pairs = {each.metric: self._steadiest(each) for each in sides[-1][-1].results}

    def results(self, side: int) -> dict[str, Result]:
        """Returns each metric that all turns gave, with the side's value in each round as its samples."""
        results = {}
        for last in self.rounds[-1][side][-1].results if self.rounds else ():
            if samples := [pair[side] for pair in self._pairs.get(last.metric, ())]:
                interval = None if is_timed(last.unit) else last.interval
                results[last.metric] = replace(
                    last, value=median(samples), samples=samples, interval=interval
                )
        return results

    def estimate(self, metric: str) -> Estimate | None:
        for result in self.rounds[-1][-1][-1].results if self.rounds else ():
            if result.metric == metric:
                return Estimate.of_pairs(self._pairs[metric], result.lower_is_better)
        return None

    def only_waits(self, move: float) -> bool:
        """Returns whether CPU time surely shows less than half of this move."""
        by_cpu = Estimate.of_pairs(steadier_pairs(self._by_cpu, True), True) if self._by_cpu else None
        return by_cpu is not None and by_cpu.move + 2 * by_cpu.error < move / 2

    def _steadiest(self, result: Result) -> Sequence[Pair]:
        rounds = self._by_metric[result.metric]
        if len(rounds) < len(self.rounds):
            return []
        if result.metric == self.rounds[0][0][0].results[0].metric and self._cpu_stands_for(rounds):
            rounds = self._by_cpu
        return steadier_pairs(rounds, result.lower_is_better)

    def _cpu_stands_for(self, elapsed: Sequence[Round]) -> bool:
        """Returns whether both sides have been seen to keep just one processor busy, so no wait or thread is hidden."""
        sides = ([turn for turns in side for turn in turns] for side in zip(*self.rounds, strict=True))
        is_busy = len(self._by_cpu) == len(self.rounds) and all(map(_keeps_one_processor_busy, sides))
        return is_busy and not _waits_more_often(elapsed, self._by_cpu)


def _keeps_one_processor_busy(turns: Sequence[Turn]) -> bool:
    if all(turn.waited is not None for turn in turns):
        return sum(bool(turn.waited) for turn in turns) <= _STRAY_WAITS * len(turns)
    shares = [
        cpu / seconds if seconds else math.inf
        for turn in turns
        for cpu, seconds in zip(turn.cpu_seconds, turn.results[0].samples, strict=True)
    ]
    return abs(max(shares) - 1) <= _CLOCKS_AGREE


def _waits_more_often(elapsed: Sequence[Round], by_cpu: Sequence[Round]) -> bool:
    """Returns whether the head was off the processor for longer in most rounds. A neighbour strikes either side."""
    more = less = 0
    for wall, cpu in zip(elapsed, by_cpu, strict=True):
        (base, head), (base_cpu, head_cpu) = wall.typical, cpu.typical
        more += head * base_cpu > base * head_cpu * (1 + _CLOCKS_AGREE)
        less += base * head_cpu > head * base_cpu * (1 + _CLOCKS_AGREE)
    return sign_tail(more, more + less) <= _WAIT_CHANCE


def _values(result: Result) -> Sequence[float]:
    return result.samples or [result.value or 0.0]
