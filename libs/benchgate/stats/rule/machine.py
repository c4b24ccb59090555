"""What the machine did to all rows of a run at once."""

from dataclasses import dataclass

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.stats import columns
from benchgate.stats.rule.axis import HAIR
from benchgate.stats.rule.order import largest, median_of_others
from benchgate.stats.rule.track import CLIPPED_AT, LEVEL_COMMITS, WINDOW, Track

# A row is taken to follow the machine unless that makes it this much noisier.
INDEPENDENT = 1.5
# The median of the others ignores one outlier from this many rows on.
FEWEST_VOTES = 4
# With more than this share of the rows where they were, the others' move is their own.
STILL_SHARE = 0.2
# A row is taken to feel the machine as the others do, with the weight of this many commits.
LOADING_DOUBT = 10


@dataclass(frozen=True, slots=True)
class MachinePart:
    """A run that is quicker than any on main may be the change's own gain, which no row is blamed for missing."""

    shift: Floats  # [runs, 1], the median move
    of_loss: Floats  # [runs, series], what is taken off a row's move before it can block
    of_gain: Floats  # and before it is an improvement
    of_scatter: Floats  # and before it shows how ragged the run is


@dataclass(frozen=True, slots=True)
class Machine:
    follows: Bools  # [series]
    loading: Floats  # [series], how much of the machine's shift each row feels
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
        shift, shift_of_others = shared_moves(moves, follows)
        loading = _loading(recent, shift_of_others[-WINDOW:])
        shift, shift_of_others = np.cumsum(shift, axis=0), np.cumsum(shift_of_others, axis=0) * loading
        # A level that was accepted for most rows is accepted for their shift too.
        start = min(int(np.median(level_start[follows])), len(history) - 1) if follows.any() else 0
        level_of_others = columns.median(shift_of_others[start:][-LEVEL_COMMITS:])
        return cls(follows, loading, Track.learn(shift, np.array([start])), shift_of_others, level_of_others)

    def part_of(self, moves: Floats, noise: Floats) -> MachinePart:
        """What the machine did to the candidate's runs.

        A machine moves all rows. If many stood still, its part is no more than it has been before.
        """
        shift, shift_of_others = shared_moves(moves, self.follows)
        seen = largest(np.abs(np.vstack([self.track.spikes, self.track.recent])))
        is_still = self.follows & (np.abs(moves) < seen + noise)
        others_moved = is_still.sum(axis=1, keepdims=True) - is_still <= STILL_SHARE * self.follows.sum()
        usual = np.clip(shift_of_others, -seen, seen)
        # Nothing is known about how much each row feels a larger shift, so they get equal parts of it.
        beyond, felt = shift_of_others - usual, usual * self.loading
        of_loss = felt + others_moved * np.maximum(beyond, 0)
        return MachinePart(shift, of_loss, felt + others_moved * beyond, of_loss + np.minimum(beyond, 0))


def _loading(moves: Floats, shared: Floats) -> Floats:
    """A regression of each row's moves on the others', drawn towards one."""
    rest, shared = _clipped(moves - shared), _clipped(np.where(np.isnan(moves), np.nan, shared))
    weight = np.nansum(shared**2, axis=0) + LOADING_DOUBT * columns.mean(rest**2)
    slope = np.nansum(rest * shared, axis=0) / (weight + HAIR)
    return np.asarray(np.maximum(1 + np.nan_to_num(slope), 0))


def _clipped(moves: Floats) -> Floats:
    most = columns.quantiles(np.abs(moves), CLIPPED_AT)
    return np.clip(moves, -most, most)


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
