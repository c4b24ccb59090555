"""What main's history shows: each series' level and noise, and the machine's effect on all rows of a run."""

from dataclasses import dataclass, replace

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.stats import columns
from benchgate.stats.columns import at_rank, largest, smallest
from benchgate.stats.reuse import reusable
from benchgate.stats.rule.assessment import EPSILON

# Enough commits to know the noise, and few enough to follow a move to other machines.
WINDOW = 50
# The level is the median of this many commits: two outliers do not move it, and a step soon does.
LEVEL_COMMITS = 5
RECENT_COMMITS = 10
# Below this many commits, a calm record may be luck.
LONG_HISTORY = 20
# The largest moves are clipped to this quantile, so that a step or an outlier does not pass for noise.
CLIPPED_AT = 0.9
# With many outliers or few commits that quantile is itself an outlier, so it stops at this many median moves.
MOST_CLIP = 6
# For normal noise of width 1: the root mean square of the clipped moves, and their lower quartile.
CLIPPED_MOVE = 1.28
QUARTILE_MOVE = 0.45

# A row is taken to follow the machine unless that makes it this much noisier.
INDEPENDENT = 1.5
# The median of the others ignores one outlier from this many rows on.
FEWEST_VOTES = 4
# With more than this share of the rows where they were, the others' move is their own.
STILL_SHARE = 0.2
# A row that made less than this part of the median move has stayed where it was, however quiet it usually is.
STILL_PART = 0.15
# A row is taken to feel the machine as the others do, with the weight of this many commits.
LOADING_DOUBT = 10


@dataclass(frozen=True, slots=True)
class SeriesHistory:
    """A summary of each series' recent commits. Numbers are on the axis."""

    commits: Ints
    level: Floats
    noise: Floats
    mode_noise: Floats  # from the smallest moves: the noise within one mode of a two-valued series
    smallest_move: Floats
    offsets: Floats  # [commits, series], distances from the level since it was last accepted
    by_run: Floats  # [runs, series], the same with the holes left open, so that a line is one run
    spikes: Floats  # [commits, series], distances from the neighbouring commits; a step leaves none

    @classmethod
    def learn(cls, history: Floats, level_start: Ints) -> "SeriesHistory":
        """Summarises [runs, series]. Runs before `level_start` count for the noise, but not for the level."""
        values = accepted = newest_values(history)
        if level_start.any():
            history = np.where(np.arange(len(history))[:, None] < level_start, np.nan, history)
            accepted = newest_values(history)
            accepted[-1] = values[-1]
        level = columns.median(accepted[-LEVEL_COMMITS:])
        moves = np.abs(np.diff(values, axis=0))
        quartile, middle, clip = columns.quantiles(moves, 0.25, 0.5, CLIPPED_AT)
        clip = np.minimum(clip, MOST_CLIP * middle)
        return cls(
            commits=columns.count(values),
            level=level,
            noise=np.sqrt(columns.mean(np.minimum(moves, clip) ** 2)) / CLIPPED_MOVE,
            mode_noise=quartile / QUARTILE_MOVE,
            smallest_move=smallest(np.where(moves > EPSILON, moves, np.nan)),
            offsets=accepted - level,
            by_run=history[-WINDOW:] - level,
            spikes=spikes_of(values),
        )

    @property
    def newest(self) -> Floats:
        """The newest commit's distance from the level."""
        return np.asarray(self.offsets[-1])

    @property
    def recent(self) -> Floats:
        return self.offsets[-RECENT_COMMITS:]

    @reusable
    def mirrored(self) -> "SeriesHistory":
        """Returns the history with better and worse swapped, for testing improvements."""
        return replace(
            self, level=-self.level, offsets=-self.offsets, by_run=-self.by_run, spikes=-self.spikes
        )


@dataclass(frozen=True, slots=True)
class Correction:
    """What is taken off the candidate's moves as the machine's doing.

    A run that is quicker than any on main may be the change's own gain, which no row is blamed for missing.
    """

    shift: Floats  # [runs, 1], the median move
    is_still: Bools  # [runs, series], the rows that follow the machine and have not moved
    for_loss: Floats  # [runs, series], what is taken off a row's move before it can block
    for_gain: Floats  # and before it is an improvement
    for_scatter: Floats  # and before it shows how ragged the run is


@dataclass(frozen=True, slots=True)
class MachineEffect:
    """The shift that all rows of a run share, and how strongly each row follows it."""

    follows: Bools  # [series], whether the row moves with the others
    voter: Ints  # [series], the row that votes for it: itself, or the time that it restates
    loading: Floats  # [series], how much of the machine's shift each row feels
    past: SeriesHistory  # of the shift, as a single series
    shift_of_others: Floats  # [runs, series], zero for rows that do not follow
    level_of_others: Floats  # [series], where that shift stands now

    @classmethod
    def learn(
        cls, history: Floats, timed: Bools, level_start: Ints, original: Ints | None
    ) -> "MachineEffect":
        """Estimates the shift as the running sum of median moves, which one row's step does not disturb."""
        # A time and its rate must not both vote, or each would excuse the other's move as the machine's.
        own = np.arange(len(timed))
        voter = own if original is None else np.where(timed & timed[original], original, own)
        moves = np.diff(history, axis=0, prepend=history[:1])
        recent = moves[-WINDOW:]
        shift, shift_of_others = _shared_moves(moves, timed, voter)
        rest = recent - shift_of_others[-WINDOW:]
        follows = timed & ~(columns.mean(np.abs(rest)) > INDEPENDENT * columns.mean(np.abs(recent)))
        follows = follows[voter] & (follows[voter == own].sum() > 1)
        if (follows != timed).any():
            shift, shift_of_others = _shared_moves(moves, follows, voter)
        loading = _loading(recent, shift_of_others[-WINDOW:])
        shift, shift_of_others = np.cumsum(shift, axis=0), np.cumsum(shift_of_others, axis=0)
        shift_of_others *= loading
        # A level that was accepted for most rows is accepted for their shift too.
        start = min(int(np.median(level_start[follows])), len(history) - 1) if follows.any() else 0
        level_of_others = columns.median(shift_of_others[start:][-LEVEL_COMMITS:])
        past = SeriesHistory.learn(shift, np.array([start]))
        return cls(follows, voter, loading, past, shift_of_others, level_of_others)

    def correction(self, moves: Floats, noise: Floats, is_still: Bools | None = None) -> Correction:
        """Returns the machine's part in the candidate's moves.

        A machine moves all rows. If many stood still, its part is no more than it has been before.
        """
        shift, shift_of_others = _shared_moves(moves, self.follows, self.voter)
        seen = largest(np.abs(np.vstack([self.past.spikes, self.past.recent])))
        if is_still is None:
            is_still = self.follows & (np.abs(moves) < np.maximum(seen + noise, STILL_PART * np.abs(shift)))
        others_moved = is_still.sum(axis=1, keepdims=True) - is_still <= STILL_SHARE * self.follows.sum()
        usual = np.clip(shift_of_others, -seen, seen)
        # Nothing is known about how much each row feels a larger shift, so they get equal parts of it.
        beyond, felt = shift_of_others - usual, usual * self.loading
        for_loss = felt + others_moved * np.maximum(beyond, 0)
        for_gain = felt + others_moved * beyond
        return Correction(shift, is_still, for_loss, for_gain, for_loss + np.minimum(beyond, 0))


def _loading(moves: Floats, shared: Floats) -> Floats:
    """Returns the slope of each row's moves against the others', shrunk towards one."""
    rest, shared = _clipped(moves - shared), _clipped(np.where(np.isnan(moves), np.nan, shared))
    weight = columns.total(shared**2) + LOADING_DOUBT * columns.mean(rest**2)
    slope = columns.total(rest * shared) / (weight + EPSILON)
    return np.asarray(np.maximum(1 + np.nan_to_num(slope), 0))


def _clipped(moves: Floats) -> Floats:
    most = columns.quantiles(np.abs(moves), CLIPPED_AT)
    return np.clip(moves, -most, most)


def _shared_moves(moves: Floats, follows: Bools, voter: Ints) -> tuple[Floats, Floats]:
    """Returns each run's median move, and for each row the same without it. Zero if there are no others."""
    voting = np.flatnonzero(follows & (voter == np.arange(len(voter))))
    if not len(voting):
        return np.zeros((len(moves), 1)), np.zeros(moves.shape)
    votes = moves.take(voting, axis=1).T  # unlike an index, this keeps each run's votes together
    shift, of_others = columns.medians_with_and_without(votes)
    # In a run with holes, one of the few rows left could pass its own outlier on to all the others.
    too_few = columns.count(votes) < max(2, min(len(votes), FEWEST_VOTES))
    shift[too_few] = of_others[:, too_few] = 0
    shift_of_others = of_others.T.take(voting.searchsorted(voter), axis=1, mode="clip")
    shift_of_others[:, ~follows[voter]] = 0
    return shift[:, None], shift_of_others


def newest_values(history: Floats) -> Floats:
    """Returns each series' newest values without holes, so NaN comes only before the first."""
    recent = history[-WINDOW:]
    return columns.close_holes(history)[-WINDOW:] if np.isnan(recent).any() else recent


@reusable
def spikes_of(values: Floats) -> Floats:
    """Returns distances from a running median of five. The ends may be steps, so they get zero."""
    padded = np.pad(values, ((2, 2), (0, 0)), mode="edge")
    if (missing := np.isnan(padded)).any():
        padded = np.where(missing, at_rank(values, len(values) - columns.count(values)), padded)
    # Of the two pairs beside a value, these are the middle two. The median is the value, held between them.
    lower, higher = np.minimum(padded[:-1], padded[1:]), np.maximum(padded[:-1], padded[1:])
    one, other = np.maximum(lower[:-3], lower[3:]), np.minimum(higher[:-3], higher[3:])
    low, high = np.minimum(one, other, out=lower[3:]), np.maximum(one, other, out=higher[3:])
    own = padded[2:-2]
    spikes = np.subtract(own, np.minimum(np.maximum(own, low, out=one), high, out=one), out=one)
    return np.where(np.abs(spikes, out=other) > EPSILON, spikes, 0)
