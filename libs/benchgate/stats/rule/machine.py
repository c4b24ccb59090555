"""What the machine did to all rows of a run at once."""

from dataclasses import dataclass

import numpy as np

from benchgate.stats import columns
from benchgate.stats.evidence import Bools, Floats, Ints
from benchgate.stats.rule.order import median_of_others
from benchgate.stats.rule.track import LEVEL_COMMITS, WINDOW, Track

# A row is taken to follow the machine unless that makes it this much noisier.
INDEPENDENT = 1.5
# The median of the others ignores one outlier from this many rows on.
FEWEST_VOTES = 4


@dataclass(frozen=True, slots=True)
class Machine:
    follows: Bools  # [series]
    track: Track  # of the shift, as a single series
    shift_of_others: Floats  # [runs, series], zero for rows that do not follow
    level_of_others: Floats  # [series], where that shift stands now

    @classmethod
    def learn(cls, history: Floats, timed: Bools, level_start: Ints) -> "Machine":
        """Adds up the median move from each run to the next, which one row's step does not disturb."""
        moves = np.diff(history, axis=0, prepend=history[:1])
        recent = moves[-WINDOW:]
        rest = recent - shared_moves(recent, timed)[1]
        follows = timed & ~(columns.mean(np.abs(rest)) > INDEPENDENT * columns.mean(np.abs(recent)))
        follows &= follows.sum() > 1
        shift, shift_of_others = (np.cumsum(shared, axis=0) for shared in shared_moves(moves, follows))
        # A level that was accepted for most rows is accepted for their shift too.
        start = min(int(np.median(level_start[follows])), len(history) - 1) if follows.any() else 0
        level_of_others = columns.median(shift_of_others[start:][-LEVEL_COMMITS:])
        return cls(follows, Track.learn(shift, np.array([start])), shift_of_others, level_of_others)


def shared_moves(moves: Floats, follows: Bools) -> tuple[Floats, Floats]:
    """Each run's median move, and for each row the same without it. Zero where there are no others."""
    shift, shift_of_others = np.zeros((len(moves), 1)), np.zeros(moves.shape)
    if follows.any():
        votes = moves[:, follows].T
        # In a run with holes, one of the few rows left could pass its own outlier on to all the others.
        enough = columns.count(votes) >= max(2, min(len(votes), FEWEST_VOTES))
        shift[:, 0] = np.where(enough, columns.median(votes), 0)
        shift_of_others[:, follows] = np.where(enough, median_of_others(votes), 0).T
    return shift, shift_of_others
