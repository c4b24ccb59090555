"""Holds the candidate's moves against the bars, in both directions."""

from dataclasses import dataclass

import numpy as np

from benchgate.stats import columns
from benchgate.stats.evidence import Bools, Floats, Ints
from benchgate.stats.rule.bars import Unrest, bars_of
from benchgate.stats.rule.finding import TIMING_FLOOR
from benchgate.stats.rule.order import largest, majority, smallest
from benchgate.stats.rule.track import RECENT_COMMITS, Track

# Earlier values within this share of a move belong to the same mode.
SAME_MODE = 0.33


@dataclass(frozen=True, slots=True)
class Reach:
    bar: Floats  # above the level, for as many runs as there are
    past_worse: Floats
    past_better: Floats
    doubtful: Bools  # another run like these would block
    stepped: Bools  # the newest commit stands at a new level
    gained: Bools  # that level is better, and by so much that undoing it is a regression


def reach_of(track: Track, moves: Floats, unrest: Unrest) -> Reach:
    runs, worse, better = columns.count(moves), majority(moves), majority(-moves)
    one_run, confirmed = bars_of(track, unrest)
    gained = _just_gained(track, unrest)
    # One good value may be luck, so undoing it takes a confirming run.
    confirmed = np.where(gained, np.minimum(confirmed, track.newest + one_run), confirmed)
    # Two runs in three pass a bar more easily than two in two.
    later = np.where(gained, confirmed, np.minimum(confirmed + track.noise, one_run))
    move_up = np.where(gained, np.nan, worse)  # back at the old level is not another mode
    bar = np.fmax(
        np.select([runs == 1, runs == 2], [one_run, confirmed], later), _known_mode(track, move_up, runs)
    )

    mirrored = track.mirrored()
    one_run_better, confirmed_better = bars_of(mirrored, unrest)
    bar_better = np.where(runs > 1, confirmed_better, one_run_better)
    return Reach(
        bar=bar,
        past_worse=worse - bar,
        past_better=better - np.fmax(bar_better, _known_mode(mirrored, better, runs)),
        doubtful=columns.mean(moves) >= np.fmax(confirmed, _known_mode(track, move_up, runs + 1)),
        stepped=np.abs(track.newest) > unrest.margin,
        gained=gained,
    )


def _just_gained(track: Track, unrest: Unrest) -> Bools:
    """The last one or two commits are better than any spike or other mode could explain."""
    least = np.maximum(2 * np.maximum(unrest.peer_spike, unrest.margin), unrest.timed * TIMING_FLOOR)
    seen_before = smallest(track.recent[:-2]) < track.newest / 2
    known = ~unrest.timed | (track.commits >= RECENT_COMMITS)
    return np.asarray((-track.newest > least) & ~seen_before & known)


def _known_mode(track: Track, move: Floats, runs: Ints) -> Floats:
    """The far edge of the mode that the move lands in, if the series has been there and come back.

    One earlier visit may be a regression that was reverted, so it only asks for another run.
    """
    there = (np.abs(track.offsets - move) < SAME_MODE * move) & (track.spikes > move / 2)
    visits = np.count_nonzero(there[1:] & ~there[:-1], axis=0)
    edge = (1 + SAME_MODE) * largest(np.where(there, track.offsets, np.nan))
    return np.where(visits >= np.minimum(runs, 2), edge, np.nan)
