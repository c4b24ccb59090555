"""One benchmark's rounds: how long its batches are, and what they show so far.

Short batches fit between a neighbour's bursts, so they are steady. But they miss a cost that comes only now and
then, such as a collection or a flush. So the first rounds have a long batch too, and if the long batches show
another move than the short ones do, they take their place.
"""

import math
import time
from collections.abc import Sequence

from benchgate.formats.model import Result
from benchgate.model.units import is_timed
from benchgate.stats.sequential import FEWEST_ROUNDS, Estimate
from benchgate_runner.drivers.driver import DriverError, Session, Turn
from benchgate_runner.turns.track import Track

BASE, HEAD = 0, 1

_SHORT_SECONDS, _LONG_SECONDS = 0.002, 0.05
_MOST_REPEATS = 5
_TURN_SECONDS = 0.03  # the most for a turn's repeats together
_SET_UP_SECONDS = 0.2  # the most for the set-ups of a turn's repeats, where each has its own
_FEWEST_LONG_ROUNDS, _MOST_LONG_ROUNDS = 2, 8


class SideFailed(DriverError):
    def __init__(self, side: int, error: Exception) -> None:
        super().__init__(str(error))
        self.side = side


class Rounds:
    """The rounds of one benchmark, which may have another name on the base."""

    def __init__(self, names: tuple[str, str], seconds: float, floor: float, is_resident: bool) -> None:
        """`seconds` is about how long an iteration takes, and `floor` the smallest move that counts."""
        self.names, self.count = names, 0
        self._seconds, self._floor, self._is_resident = seconds, floor, is_resident
        self._short, self._long = Track(), Track()
        self._overhead = math.inf  # of a turn
        self._is_slow = seconds > _LONG_SECONDS / 2
        self._is_decided = False

    @property
    def seconds(self) -> float:
        """About how long an iteration takes."""
        timed = self.track.results(HEAD).get("time")
        return timed.value if timed and timed.unit == "s" and timed.value else self._seconds

    def afresh(self) -> "Rounds":
        """Returns no rounds yet, for another head. They keep to the length of batch that stands for these."""
        rounds = Rounds(self.names, self._seconds, self._floor, self._is_resident)
        rounds._is_slow, rounds._overhead, rounds._is_decided = self._is_slow, self._overhead, True
        return rounds

    @property
    def track(self) -> Track:
        """The rounds that stand for the benchmark."""
        return self._long if self._is_slow else self._short

    @property
    def is_checked(self) -> bool:
        """Whether short batches have been seen to stand for long ones, as far as the noise lets that be seen."""
        if self._is_slow or self._is_decided or len(self._long.rounds) >= _MOST_LONG_ROUNDS:
            return True
        if len(self._long.rounds) < _FEWEST_LONG_ROUNDS or not (short := self._move_of(self._short)):
            return len(self._long.rounds) >= _FEWEST_LONG_ROUNDS
        base, head = (self._long.results(side).get(self._metric) for side in (BASE, HEAD))
        if not base or not head:
            return True
        best, sign = (min, 1) if head.lower_is_better else (max, -1)
        before, after = best(base.samples), best(head.samples)
        return min(before, after) <= 0 or abs(sign * math.log(after / before) - short.move) <= self._slack(
            short
        )

    def results(self, side: int) -> list[Result]:
        """Returns the timings of the track that stands, and the counts of long batches, which dilute the set-up."""
        timed = [each for each in self.track.results(side).values() if is_timed(each.unit)]
        counts = [each for each in self._long.results(side).values() if not is_timed(each.unit)]
        return timed + counts

    def take(self, sessions: tuple[Session, Session]) -> None:
        """Takes a round. Whichever side goes second may find the machine warmer, so they swap."""
        order = [BASE, HEAD] if self.count % 2 else [HEAD, BASE]
        for side in order:
            try:
                sessions[side].enter(self.names[side])
            except DriverError as error:
                raise SideFailed(side, error) from error
        if self._is_slow or not self.is_checked:
            self._long.add(self._turns(sessions, order, _LONG_SECONDS, 1))
        if not self._is_slow:
            batch = max(self._seconds, _SHORT_SECONDS)
            repeats = max(
                1, min(_MOST_REPEATS, int(_TURN_SECONDS / batch), int(_SET_UP_SECONDS / self._overhead))
            )
            if self._overhead < _TURN_SECONDS:
                order = (order + order[::-1]) * (2 if self._is_resident else 1)
            self._short.add(self._turns(sessions, order, _SHORT_SECONDS, repeats))
            self._is_slow = self._long_batches_differ()
        self.count += 1

    def _turns(
        self, sessions: tuple[Session, Session], order: Sequence[int], batch_seconds: float, repeats: int
    ) -> tuple[list[Turn], list[Turn]]:
        iterations = max(1, round(batch_seconds / self._seconds))
        turns: tuple[list[Turn], list[Turn]] = [], []
        for side in order:
            start = time.perf_counter()
            try:
                turns[side].append(turn := sessions[side].turn(self.names[side], iterations, repeats))
            except DriverError as error:
                raise SideFailed(side, error) from error
            measured = iterations * sum(turn.results[0].samples) * (turn.results[0].unit == "s")
            self._overhead = min(self._overhead, max(time.perf_counter() - start - measured, 1e-6))
        return turns

    @property
    def _metric(self) -> str:
        return self.track.rounds[0][HEAD][0].results[0].metric

    def _move_of(self, track: Track) -> Estimate | None:
        return track.estimate(self._metric)

    def _slack(self, short: Estimate) -> float:
        return max(self._floor, abs(short.move) / 4)

    def _long_batches_differ(self) -> bool:
        short, long = self._move_of(self._short), self._move_of(self._long)
        if (
            not short
            or not long
            or long.rounds < FEWEST_ROUNDS
            or (self.is_checked and long.rounds < _MOST_LONG_ROUNDS)
        ):
            return False
        return abs(long.move - short.move) > max(self._slack(short), long.margin(0.025) + short.margin(0.025))
