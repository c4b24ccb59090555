"""Holds the candidate's moves against the bars, in both directions."""

from dataclasses import dataclass

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.stats import columns
from benchgate.stats.rule.bars import bars_of, margin_of
from benchgate.stats.rule.finding import TIMING_FLOOR
from benchgate.stats.rule.order import at_rank, largest, majority, smallest
from benchgate.stats.rule.track import LONG_HISTORY, RECENT_COMMITS, Track
from benchgate.stats.rule.unrest import Unrest

# A move lands in an earlier visit's mode if their sizes are within this factor.
MODE_WIDTH = 1.33
# Visits that make a series two-valued. Fewer may be regressions that were merged and reverted,
# though two are enough in a short history or a suite whose rows often spike.
COMMON_VISITS = 3
# Moves up to this multiple of a stated limit must block too, or the limit would hold only for itself.
JUST_PAST = 1.2


@dataclass(frozen=True, slots=True)
class Reach:
    past_worse: Floats
    past_better: Floats
    doubtful: Bools  # another run like these would block
    stepped: Bools  # the newest commit stands at a new level
    gained: Bools  # that level is better, and by so much that undoing it is a regression


def reach_of(track: Track, moves: Floats, gains: Floats, unrest: Unrest, raw: Floats) -> Reach:
    """`moves` and `gains` are the same runs, less the machine's part for a slowdown and for a gain.

    `raw` is their move with that part left in. A slowdown of the stated size comes on top of it.
    """
    margin = margin_of(track, unrest)
    runs = columns.count(moves)
    one_run, confirmed = bars_of(track, margin, unrest)
    gained = _just_gained(track, margin, unrest)
    # One good value may be luck, so undoing it takes a confirming run.
    confirmed = np.where(gained, np.minimum(confirmed, track.newest + one_run), confirmed)
    # Two runs in three pass a bar more easily than all of them do, so theirs is higher.
    most = majority(moves - np.where(gained, confirmed, (confirmed + one_run) / 2))
    past_bar = np.where(runs == 1, majority(moves - one_run), np.maximum(smallest(moves - confirmed), most))

    worse = majority(moves)
    common = COMMON_VISITS - ((unrest.overshoot > 0) | (track.commits < LONG_HISTORY))
    # Where a timing has spiked before, even once, one run cannot tell another spike from a slowdown.
    enough = np.where((runs == 1) & unrest.timed, 1, common)
    visits = _visits(track)
    past_worse = np.fmin(past_bar, worse - _edge_of_mode(visits, worse, enough))
    # A row that passes states a limit that is clear of all its modes.
    clear = np.minimum(past_worse, worse - _edge_of_mode(visits, np.inf, common))
    clear = worse - _past_modes(visits, worse - clear, np.abs(raw), enough)
    past_worse = np.select([gained, past_worse < 0], [past_bar, clear], past_worse)

    mirrored, better = track.mirrored(), majority(gains)
    one_run_better, confirmed_better = bars_of(mirrored, margin, unrest)
    past_better = majority(gains - np.where(runs > 1, confirmed_better, one_run_better))
    return Reach(
        past_worse=past_worse,
        past_better=np.fmin(past_better, better - _edge_of_mode(_visits(mirrored), better, enough)),
        doubtful=(columns.mean(moves - confirmed) >= 0)
        & (gained | (columns.mean(moves) >= _edge_of_mode(visits, worse, common))),
        stepped=np.abs(track.newest) > margin,
        gained=gained,
    )


def _just_gained(track: Track, margin: Floats, unrest: Unrest) -> Bools:
    """The last one or two commits are better than any spike or other mode could explain."""
    least = np.maximum(2 * np.maximum(unrest.peer_spike, margin), unrest.timed * TIMING_FLOOR)
    seen_before = smallest(track.recent[:-2]) < track.newest / 2
    known = track.commits >= RECENT_COMMITS
    return np.asarray((-track.newest > least) & ~seen_before & known)


def _visits(track: Track) -> Floats:
    """[commits, series]: where the series landed each time it jumped up and came back, and zero elsewhere."""
    offsets = track.offsets
    jumped = np.diff(offsets, axis=0, prepend=np.nan) > offsets / 2
    came_back = np.fmin.accumulate(offsets[::-1], axis=0)[::-1] < offsets / 2
    return np.where((offsets > 0) & jumped & came_back, offsets, 0)


def _past_modes(visits: Floats, move: Floats, slack: Floats, enough: Ints) -> Floats:
    """The first move from this one on with no mode within `slack` of it. The edge of one may lie in the next."""
    move, inside = move.copy(), np.flatnonzero(largest(visits) * MODE_WIDTH > move)
    while len(inside):
        edge = _edge_of_mode(visits[:, inside], JUST_PAST * move[inside] + slack[inside], enough[inside])
        further = edge > move[inside]
        inside = inside[further]
        move[inside] = edge[further]
    return move


def _edge_of_mode(visits: Floats, move: Floats | float, enough: Ints) -> Floats:
    """The far edge of the worst mode with enough visits, of those that this move could land in. Else zero."""
    ordered = np.sort(np.where(visits < MODE_WIDTH * move, visits, 0), axis=0)
    return MODE_WIDTH * at_rank(ordered, len(ordered) - enough)
