"""The sequential test for a series that is measured on base and head in rounds, until it is settled.

A round gives a value for each side, taken within moments of each other in fresh processes. Moves are logarithms,
and positive is worse.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from benchgate.stats.evidence import Call

FEWEST_ROUNDS = 4
# For all rows of a run together, however many rounds they take.
_FALSE_BLOCK_CHANCE = 0.01
# For one row, of passing a slowdown that is clearly past the floor.
_FALSE_PASS_CHANCE = 0.01
_CLEARLY_PAST = 1.5
# Two builds of the same code differ by about this much, in every round alike.
_BUILD_NOISE = 0.005
_QUIET_SHARE = 2 / 3
_TRIMMED_SHARE = 0.2


@dataclass(frozen=True, slots=True)
class Estimate:
    """The move from base to head."""

    level: float  # the base's, in the series' unit
    move: float
    error: float  # the standard error
    freedom: int
    rounds: int

    @classmethod
    def of(cls, base: Sequence[float], head: Sequence[float], lower_is_better: bool = True) -> "Estimate":
        """Returns Yuen's trimmed mean of the quieter rounds' moves. It needs two rounds, and positive values.

        A round's total says how disturbed it was and nothing of which side was slower, so choosing by it is fair.
        """
        sign = 1 if lower_is_better else -1
        before, after = sign * np.log(base), sign * np.log(head)
        count = max(math.ceil(_QUIET_SHARE * len(before)), min(len(before), FEWEST_ROUNDS))
        quiet = np.argsort(before + after, kind="stable")[:count]
        moves, cut = np.sort((after - before)[quiet]), int(_TRIMMED_SHARE * count)
        kept = moves[cut : count - cut]
        squares = np.clip(moves, kept[0], kept[-1]).var() * count
        error = math.sqrt(squares / (len(kept) * (len(kept) - 1)))
        level = math.exp(sign * float(np.median(before[quiet])))
        return cls(level, float(kept.mean()), error, len(kept) - 1, len(before))

    def margin(self, chance: float) -> float:
        """Returns the distance, in one direction, that the true move passes with this chance."""
        return math.hypot(-float(stdtrit(self.freedom, chance)) * self.error, 2 * _BUILD_NOISE)

    @property
    def interval(self) -> tuple[float, float]:
        """Holds the true move 95 times in 100."""
        return self.move - self.margin(0.025), self.move + self.margin(0.025)

    def threshold(self, floor: float, rows: int) -> float:
        """Returns the move that would block now, among so many rows.

        Each round is another look, and spends a part of the chance. The parts add up to one.
        """
        part = (FEWEST_ROUNDS - 1) / (self.rounds * (self.rounds - 1))
        return max(floor, floor / 2 + self.margin(_FALSE_BLOCK_CHANCE * part / rows))

    def limit(self, floor: float, rows: int) -> float:
        """Returns the slowdown that would not have passed these rounds: it would have blocked, or gone on."""
        if (call := self.call(floor, rows)) == Call.STABLE:
            return max(floor, floor - self.move)
        return self.threshold(floor, rows) - (min(self.move, 0) if call == Call.INSUFFICIENT else 0)

    def call(self, floor: float, rows: int) -> Call:
        """Returns `SUSPECT` or `INSUFFICIENT` while more rounds are needed."""
        if self.rounds >= FEWEST_ROUNDS:
            if abs(self.move) >= self.threshold(floor, rows):
                return Call.REGRESSED if self.move > 0 else Call.IMPROVED
            is_clear = (
                self.move < floor and self.move + self.margin(_FALSE_PASS_CHANCE) < _CLEARLY_PAST * floor
            )
            if is_clear and (self.move > -floor or self.rounds >= 3 * FEWEST_ROUNDS):
                return Call.STABLE
        return Call.SUSPECT if self.move >= floor and self.interval[0] > 0 else Call.INSUFFICIENT


def is_settled(call: Call) -> bool:
    return call not in (Call.SUSPECT, Call.INSUFFICIENT)
