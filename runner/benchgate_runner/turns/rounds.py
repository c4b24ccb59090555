"""One benchmark's rounds: how long its batches are, and what they show so far.

Short batches fit between a neighbour's bursts, so they are steady. But they miss a cost that comes only now and
then, such as a collection or a flush. So the first rounds have a long batch too, as long as the suite's own where the
suite found another speed. While the long batches show another move than the short ones do, both go on, and the long
ones stand for the benchmark.
"""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from benchgate.formats.model import Result
from benchgate.formats.results import median
from benchgate.model.units import is_timed
from benchgate.stats.sequential import FEWEST_ROUNDS, SIGN_CHANCE, Estimate
from benchgate.stats.tails import sign_tail
from benchgate_runner.drivers.driver import DriverError, Session, Turn
from benchgate_runner.turns.track import Track

BASE, HEAD = 0, 1
# A busy machine slows a benchmark less than this. Beyond it, two measurements did other work.
OTHER_WORK = 5

_SHORT_SECONDS, _LONG_SECONDS = 0.002, 0.05
_LONGER = 5  # than a short batch, or a long one shows nothing new
_MOST_REPEATS = 5
_TURN_SECONDS = 0.03  # the most for a turn's repeats together
_SET_UP_SECONDS = 0.2  # the most for the set-ups of a turn's repeats, where each has its own
_FEWEST_LONG_ROUNDS, _USUAL_LONG_ROUNDS, _MOST_LONG_ROUNDS = 2, 8, 24
# That noise alone sets the two lengths apart: enough to go on with both, and to let the long ones stand.
_HINT_CHANCE, _PROOF_CHANCE = 0.1, 0.005
_OTHER_SPEED = math.log(1.25)
_HANGING_GAIN = 20
_COUNT_JITTER = 0.05
_OUTWEIGHS = 3


class SideFailed(DriverError):
    def __init__(self, side: int, error: Exception) -> None:
        super().__init__(str(error))
        self.side = side


@dataclass(frozen=True, slots=True)
class InSuite:
    """How the head's own run of the suite found a benchmark."""

    iteration: float  # seconds
    batch: float  # about how many seconds it ran on end; one iteration, if each is a process


class Rounds:
    """The rounds of one benchmark, which may have another name on the base."""

    def __init__(
        self,
        names: tuple[str, str],
        seconds: float,
        floor: float,
        is_resident: bool,
        usual: InSuite | None = None,
    ) -> None:
        """`seconds` is about how long an iteration takes, and `floor` the smallest move that counts."""
        self.names, self.count = names, 0
        self._seconds, self._floor, self._is_resident, self._usual = seconds, floor, is_resident, usual
        self._short, self._long = Track(), Track()
        self._overhead = math.inf  # of a turn
        self._takes_short, self._long_stands = True, False
        self._long_seconds, self._is_quick = _LONG_SECONDS, _LONGER * seconds <= _LONG_SECONDS
        self._compares_lengths = self._is_quick and not (usual and usual.batch == usual.iteration)
        self._base_seconds: float | None = None  # of an iteration, once it has been tried
        self._mismatch = 0.0  # with the suite, which long batches are to explain

    @property
    def seconds(self) -> float:
        """About how long an iteration takes."""
        timed = self.track.results(HEAD).get("time")
        return timed.value if timed and timed.unit == "s" and timed.value else self._seconds

    def afresh(self, name: str) -> "Rounds":
        """Returns no rounds yet, for another tree. They keep to the length of batch that stands for these."""
        rounds = Rounds((name, name), self._seconds, self._floor, self._is_resident)
        rounds._base_seconds = self._base_seconds
        rounds._takes_short, rounds._long_stands = not self._long_stands, self._long_stands
        rounds._overhead, rounds._long_seconds = self._overhead, self._long_seconds
        rounds._compares_lengths = False
        return rounds

    @property
    def track(self) -> Track:
        """The rounds that stand for the benchmark."""
        return self._long if self._long_stands else self._short

    @property
    def is_checked(self) -> bool:
        """Whether short batches have been seen to stand for long ones, as far as the noise lets that be seen."""
        if self.may_have_a_worse_count:
            return False
        if self._long_stands or not self._compares_lengths:
            return True
        count = len(self._long.rounds)
        if count >= _USUAL_LONG_ROUNDS:
            return not self.may_hide_a_cost
        return count >= (1 if self._mismatch else _FEWEST_LONG_ROUNDS) and self._best_long_batches_agree()

    @property
    def may_hide_a_cost(self) -> bool:
        """Whether the long batches look slower than the short ones that stand, and more of them may prove it."""
        if self._long_stands or len(self._long.rounds) >= _MOST_LONG_ROUNDS:
            return False
        if len(self._long.rounds) < FEWEST_ROUNDS:
            return bool(self._mismatch) and not self.is_checked
        return self._gap(_HINT_CHANCE) > 0

    @property
    def may_have_a_worse_count(self) -> bool:
        """Whether a count looks worse, and more rounds may prove it. A count may vary too."""
        taken = len(self._longest.rounds)
        base, head = (self._longest.results(side) for side in (BASE, HEAD))
        for metric, result in head.items():
            sign, before, after = 1 if result.lower_is_better else -1, base[metric].samples, result.samples
            if is_timed(result.unit) or (move := sign * (median(after) - median(before))) <= 0:
                continue
            worse = sum(sign * (other - one) > 0 for one, other in zip(before, after, strict=True))
            is_open = move > _COUNT_JITTER * abs(median(before)) and sign_tail(worse, taken) > SIGN_CHANCE
            if taken < (_MOST_LONG_ROUNDS if is_open else _USUAL_LONG_ROUNDS):
                return True
        return False

    @property
    def does_other_work(self) -> bool:
        """Whether the benchmark is nothing like itself in the suite, as when it needs what an earlier one leaves."""
        if not (self._usual and (seconds := _seconds_of_head(self._longest))):
            return False
        return not min(seconds) / OTHER_WORK <= self._usual.iteration <= median(seconds) * OTHER_WORK

    def results(self, side: int) -> list[Result]:
        """Returns the timings of the track that stands, and the counts of long batches, which dilute the set-up."""
        timed = [each for each in self.track.results(side).values() if is_timed(each.unit)]
        return timed + [each for each in self._longest.results(side).values() if not is_timed(each.unit)]

    def take(self, sessions: tuple[Session, Session], before_turn: Callable[[], None] = lambda: None) -> None:
        """Takes a round. Whichever side goes second may find the machine warmer, so they swap."""
        order = [BASE, HEAD] if self.count % 2 else [HEAD, BASE]
        for side in order:
            try:
                before_turn()
                sessions[side].enter(self.names[side])
                if side == BASE and self._base_seconds is None:
                    self._try_base(sessions[BASE])
            except DriverError as error:
                raise SideFailed(side, error) from error

        def turns(sides: Sequence[int], batch_seconds: float, repeats: int) -> tuple[list[Turn], list[Turn]]:
            taken: tuple[list[Turn], list[Turn]] = [], []
            for side in sides:
                before_turn()
                taken[side].append(self._turn(sessions[side], side, batch_seconds, repeats))
            return taken

        if self._long_stands or not self.is_checked:
            self._long.add(turns(order, self._long_seconds, 1))
        if self._takes_short:
            batch = max(self._seconds, self._base_seconds or 0, _SHORT_SECONDS)
            repeats = max(
                1, min(_MOST_REPEATS, int(_TURN_SECONDS / batch), int(_SET_UP_SECONDS / self._overhead))
            )
            if max(self._overhead, batch) < _TURN_SECONDS:
                order = (order + order[::-1]) * (2 if self._is_resident else 1)
            self._short.add(turns(order, _SHORT_SECONDS, repeats))
            self._lengthen_if_unlike_the_suite()
            self._long_stands = bool(self._gap(_HINT_CHANCE if self._long_stands else _PROOF_CHANCE))
        self.count += 1

    def _try_base(self, session: Session) -> None:
        """Both sides take the same iterations, unless the change is so much quicker that the base would hang."""
        alike = _HANGING_GAIN * self._seconds
        seconds = time_iteration(session, self.names[BASE], alike) if self._is_quick else None
        self._base_seconds = seconds if seconds and seconds > alike else self._seconds

    def _turn(self, session: Session, side: int, batch_seconds: float, repeats: int) -> Turn:
        seconds = (side == BASE and self._base_seconds) or self._seconds
        iterations, start = max(1, round(batch_seconds / seconds)), time.perf_counter()
        try:
            turn = session.turn(self.names[side], iterations, repeats)
        except DriverError as error:
            raise SideFailed(side, error) from error
        measured = iterations * sum(turn.results[0].samples) * (turn.results[0].unit == "s")
        self._overhead = min(self._overhead, max(time.perf_counter() - start - measured, 1e-6))
        return turn

    def _lengthen_if_unlike_the_suite(self) -> None:
        """A cost may begin only after many iterations, and a set-up may weigh on few. Or the suite was disturbed."""
        usual, seconds = self._usual, _seconds_of_head(self._short)
        if self._mismatch or not self.count or not (usual and seconds):
            return
        mismatch = abs(math.log(usual.iteration / min(seconds)))
        if mismatch > _OTHER_SPEED and usual.batch > max(_LONG_SECONDS, _LONGER * self._seconds):
            self._mismatch, self._compares_lengths = mismatch, True
            # A harness chooses its iterations by the speed of the first few.
            self._long, self._long_seconds = Track(), usual.batch * max(1, self._seconds / min(seconds))

    @property
    def _longest(self) -> Track:
        return self._long if self._long.rounds else self._short

    @property
    def _metric(self) -> str:
        return self.track.rounds[0][HEAD][0].results[0].metric

    def _slack(self, short: Estimate) -> float:
        return max(self._floor, abs(short.move) / 4)

    def _best_long_batches_agree(self) -> bool:
        base, head = (self._long.results(side).get(self._metric) for side in (BASE, HEAD))
        if not (base and head and (short := self._short.estimate(self._metric))):
            return True
        best, sign = (min, 1) if head.lower_is_better else (max, -1)
        before, after = best(base.samples), best(head.samples)
        slack = max(self._slack(short), min(self._mismatch, math.log(2)) / 4)
        return min(before, after) <= 0 or abs(sign * math.log(after / before) - short.move) <= slack

    def _gap(self, chance: float) -> float:
        """Returns how much more the long batches moved than the short ones, or 0 if that is small or may be noise."""
        if len(self._long.rounds) < FEWEST_ROUNDS:
            return 0
        short, long = (each.estimate(self._metric) for each in (self._short, self._long))
        if not short or not long:
            return 0
        gap, margin = long.move - short.move, math.hypot(long.margin(chance), short.margin(chance))
        return gap if abs(gap) > max(self._slack(short), margin) else 0


def time_iteration(session: Session, name: str, enough: float = 0) -> float | None:
    """Returns about how long an iteration takes, if the harness gives a time. Any time under `enough` will do.

    The first iteration is cold and may bear a set-up, so batches grow until the others outweigh it.
    """
    iterations, repeats, first = 1, 1, 0.0
    while True:
        result = session.turn(name, iterations, repeats).results[0]
        if not (seconds := min(result.samples, default=result.value) if result.unit == "s" else None):
            return None
        batch, first = seconds * iterations, first or seconds
        if seconds <= enough or batch >= max(_OUTWEIGHS * first, _SHORT_SECONDS / 2):
            return seconds
        iterations = max((_OUTWEIGHS + 1) * iterations, math.ceil(_SHORT_SECONDS / seconds))
        repeats = 3 if batch < _TURN_SECONDS else 1


def _seconds_of_head(track: Track) -> list[float]:
    """Returns an iteration's elapsed time in each of the head's batches."""
    firsts = [turn.results[0] for sides in track.rounds for turn in sides[HEAD]]
    return [seconds for each in firsts if each.unit == "s" for seconds in each.samples if seconds > 0]
