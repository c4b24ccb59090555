"""The sequential test for a series that is measured on base and head in rounds, until it is settled.

A round gives a value for each side, taken within moments of each other in fresh processes. Moves are logarithms,
and positive is worse. The light client runs this, so it does without NumPy.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from statistics import fmean, median

from benchgate.stats.call import Call
from benchgate.stats.tails import sign_tail, student_quantile, student_tail

FEWEST_ROUNDS = 4
# For all rows of a run together, however many rounds they take.
_FALSE_BLOCK_CHANCE = 0.01
# Each round is another look, but at mostly the same data. A hundred are as likely to mislead as this many fresh ones.
_LOOKS = 20
SIGN_CHANCE = 0.004  # eight rounds of eight
# For one row, of passing a slowdown that is clearly past the floor.
_FALSE_PASS_CHANCE = 0.01
_CLEARLY_PAST = 1.5
# Two builds of the same code differ by about this much, in every round alike.
BUILD_NOISE = 0.005
_QUIET_SHARE = 2 / 3
_TRIMMED_SHARE = 0.2
_MOST_BATCHES = 100


Pair = tuple[float, float]  # the base's value and the head's


@dataclass(frozen=True, slots=True)
class Round:
    """Two ways to sum up the batches of a round."""

    typical: Pair  # the base's median, and that times the median ratio of any two batches (Hodges-Lehmann)
    best: Pair

    @classmethod
    def of(cls, base: Sequence[float], head: Sequence[float], lower_is_better: bool = True) -> "Round":
        best, level = min if lower_is_better else max, median(base)
        if min(*base, *head) <= 0:
            return cls((level, median(head)), (best(base), best(head)))
        pairs = product(_thinned(base), _thinned(head))
        move = median([math.log(after / before) for before, after in pairs])
        return cls((level, level * math.exp(move)), (best(base), best(head)))


def _thinned(values: Sequence[float]) -> list[float]:
    """A harness behind `--one` may give thousands of samples, and their pairs would be millions."""
    step = math.ceil(len(values) / _MOST_BATCHES)
    return sorted(values)[step // 2 :: step]


def steadier_pairs(rounds: Sequence[Round], lower_is_better: bool = True) -> list[Pair]:
    """Returns the rounds' typical values, or their best if those vary less and show the same move.

    The best batch is steady when neighbours disturb most batches, and erratic when the benchmark has lucky ones.
    """
    typical, best = [each.typical for each in rounds], [each.best for each in rounds]
    usual, other = (Estimate.of_pairs(each, lower_is_better) for each in (typical, best))
    if usual and other and other.error < usual.error and abs(other.move - usual.move) <= usual.margin(0.025):
        return best
    return typical


@dataclass(frozen=True, slots=True)
class Estimate:
    """The move from base to head."""

    level: float  # the base's, in the series' unit
    move: float
    error: float  # the standard error
    freedom: int
    moves: tuple[float, ...]  # of all rounds

    @classmethod
    def of(cls, base: Sequence[float], head: Sequence[float], lower_is_better: bool = True) -> "Estimate":
        """Returns Yuen's trimmed mean of the quieter rounds' moves. It needs two rounds, and positive values.

        A round's total says how disturbed it was and nothing of which side was slower, so choosing by it is fair.
        """
        sign = 1 if lower_is_better else -1
        pairs = [
            (sign * math.log(one), sign * math.log(other)) for one, other in zip(base, head, strict=True)
        ]
        count = max(math.ceil(_QUIET_SHARE * len(pairs)), min(len(pairs), FEWEST_ROUNDS))
        quiet, cut = sorted(pairs, key=sum)[:count], int(_TRIMMED_SHARE * count)
        kept = sorted(after - before for before, after in quiet)[cut : count - cut]
        winsorized = [kept[0]] * cut + kept + [kept[-1]] * cut
        centre = fmean(winsorized)
        error = math.sqrt(sum((each - centre) ** 2 for each in winsorized) / (len(kept) * (len(kept) - 1)))
        level = math.exp(sign * median(before for before, _ in quiet))
        return cls(level, fmean(kept), error, len(kept) - 1, tuple(after - before for before, after in pairs))

    @classmethod
    def of_pairs(cls, pairs: Sequence[Pair], lower_is_better: bool = True) -> "Estimate | None":
        if len(pairs) < 2 or min(map(min, pairs)) <= 0:
            return None
        base, head = zip(*pairs, strict=True)
        return cls.of(base, head, lower_is_better)

    @property
    def rounds(self) -> int:
        return len(self.moves)

    def margin(self, chance: float) -> float:
        """Returns the distance, in one direction, that the true move passes with this chance."""
        return math.hypot(student_quantile(self.freedom, chance) * self.error, 2 * BUILD_NOISE)

    @property
    def interval(self) -> tuple[float, float]:
        """Holds the true move 95 times in 100."""
        return self.move - self.margin(0.025), self.move + self.margin(0.025)

    @property
    def p_value(self) -> float:
        """The chance that the same code on both sides shows so large a move, at one look."""
        return 2 * student_tail(self.freedom, abs(self.move) / math.hypot(self.error, BUILD_NOISE))

    def threshold(self, floor: float, rows: int) -> float:
        """Returns the move that would block now, among so many rows."""
        return max(floor, floor / 2 + self.margin(_FALSE_BLOCK_CHANCE / _LOOKS / rows))

    def limit(self, floor: float, rows: int) -> float:
        """Returns the slowdown that would not have passed these rounds: it would have blocked, or gone on."""
        if (call := self.call(floor, rows)) == Call.STABLE:
            return max(floor, floor - self.move)
        return self.threshold(floor, rows) - (min(self.move, 0) if call == Call.INSUFFICIENT else 0)

    def call(self, floor: float, rows: int) -> Call:
        """Returns `SUSPECT` or `INSUFFICIENT` while more rounds are needed."""
        if self.rounds >= FEWEST_ROUNDS:
            if abs(self.move) >= self.threshold(floor, rows) and self._most_rounds_pass(floor / 2):
                return Call.REGRESSED if self.move > 0 else Call.IMPROVED
            is_clear = (
                self.move < floor and self.move + self.margin(_FALSE_PASS_CHANCE) < _CLEARLY_PAST * floor
            )
            if is_clear and (self.move > -floor or self.rounds >= 3 * FEWEST_ROUNDS):
                return Call.STABLE
        return Call.SUSPECT if self.move >= floor and self.interval[0] > 0 else Call.INSUFFICIENT

    def _most_rounds_pass(self, size: float) -> bool:
        """The sign test. Where each process is either quick or slow, a few rounds can agree closely by luck."""
        passed = sum(each * self.move > size * abs(self.move) for each in self.moves)
        return sign_tail(passed, self.rounds) <= SIGN_CHANCE


def is_settled(call: Call) -> bool:
    return call not in (Call.SUSPECT, Call.INSUFFICIENT)
