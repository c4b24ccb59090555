"""One benchmark's rounds: how long its batches are, and what they show so far.

Short batches fit between a neighbour's bursts, so they are steady. But they miss a cost that comes only now and
then, such as a collection or a flush. So the first rounds have a long batch too. While the long batches show
another move than the short ones do, both go on, and the long ones stand for the benchmark.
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
_FEWEST_LONG_ROUNDS, _USUAL_LONG_ROUNDS, _MOST_LONG_ROUNDS = 2, 8, 24
# That noise alone sets the two lengths apart: enough to go on with both, and to let the long ones stand.
_HINT_CHANCE, _PROOF_CHANCE = 0.1, 0.005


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
        self._takes_short = seconds <= _LONG_SECONDS / 2
        self._long_stands = not self._takes_short
        self._compares_lengths = seconds <= _LONG_SECONDS / 5  # otherwise they are much the same

    @property
    def seconds(self) -> float:
        """About how long an iteration takes."""
        timed = self.track.results(HEAD).get("time")
        return timed.value if timed and timed.unit == "s" and timed.value else self._seconds

    def afresh(self) -> "Rounds":
        """Returns no rounds yet, for another head. They keep to the length of batch that stands for these."""
        rounds = Rounds(self.names, self._seconds, self._floor, self._is_resident)
        rounds._takes_short, rounds._long_stands = not self._long_stands, self._long_stands
        rounds._overhead, rounds._compares_lengths = self._overhead, False
        return rounds

    @property
    def track(self) -> Track:
        """The rounds that stand for the benchmark."""
        return self._long if self._long_stands else self._short

    @property
    def is_checked(self) -> bool:
        """Whether short batches have been seen to stand for long ones, as far as the noise lets that be seen."""
        if self._long_stands or not self._compares_lengths:
            return True
        count = len(self._long.rounds)
        if count >= _USUAL_LONG_ROUNDS:
            return not self.may_hide_a_cost
        return count >= _FEWEST_LONG_ROUNDS and self._best_long_batches_agree()

    @property
    def may_hide_a_cost(self) -> bool:
        """Whether the long batches look slower than the short ones that stand, and more of them may prove it."""
        is_open = not self._long_stands and len(self._long.rounds) < _MOST_LONG_ROUNDS
        return is_open and self._gap(_HINT_CHANCE) > 0

    def results(self, side: int) -> list[Result]:
        """Returns the timings of the track that stands, and the counts of long batches, which dilute the set-up."""
        timed = [each for each in self.track.results(side).values() if is_timed(each.unit)]
        longest = self._long if self._long.rounds else self._short
        counts = [each for each in longest.results(side).values() if not is_timed(each.unit)]
        return timed + counts

    def take(self, sessions: tuple[Session, Session]) -> None:
        """Takes a round. Whichever side goes second may find the machine warmer, so they swap."""
        order = [BASE, HEAD] if self.count % 2 else [HEAD, BASE]
        for side in order:
            try:
                sessions[side].enter(self.names[side])
            except DriverError as error:
                raise SideFailed(side, error) from error
        if self._long_stands or not self.is_checked:
            self._long.add(self._turns(sessions, order, _LONG_SECONDS, 1))
        if self._takes_short:
            batch = max(self._seconds, _SHORT_SECONDS)
            repeats = max(
                1, min(_MOST_REPEATS, int(_TURN_SECONDS / batch), int(_SET_UP_SECONDS / self._overhead))
            )
            if self._overhead < _TURN_SECONDS:
                order = (order + order[::-1]) * (2 if self._is_resident else 1)
            self._short.add(self._turns(sessions, order, _SHORT_SECONDS, repeats))
            self._long_stands = bool(self._gap(_HINT_CHANCE if self._long_stands else _PROOF_CHANCE))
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

    def _best_long_batches_agree(self) -> bool:
        base, head = (self._long.results(side).get(self._metric) for side in (BASE, HEAD))
        if not (base and head and (short := self._move_of(self._short))):
            return True
        best, sign = (min, 1) if head.lower_is_better else (max, -1)
        before, after = best(base.samples), best(head.samples)
        return min(before, after) <= 0 or abs(sign * math.log(after / before) - short.move) <= self._slack(
            short
        )

    def _gap(self, chance: float) -> float:
        """Returns how much more the long batches moved than the short ones, or 0 if that is small or may be noise."""
        if len(self._long.rounds) < FEWEST_ROUNDS:
            return 0
        short, long = self._move_of(self._short), self._move_of(self._long)
        if not short or not long:
            return 0
        gap, margin = long.move - short.move, math.hypot(long.margin(chance), short.margin(chance))
        return gap if abs(gap) > max(self._slack(short), margin) else 0
