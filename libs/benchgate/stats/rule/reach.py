"""Holds the candidate's moves against the bars, in both directions."""

from dataclasses import dataclass

import numpy as np

from benchgate.stats import columns
from benchgate.stats.evidence import Bools, Floats, Ints
from benchgate.stats.rule.bars import bars_of
from benchgate.stats.rule.finding import TIMING_FLOOR
from benchgate.stats.rule.order import at_rank, majority, smallest
from benchgate.stats.rule.track import LONG_HISTORY, RECENT_COMMITS, Track
from benchgate.stats.rule.unrest import Unrest

# A move lands in an earlier visit's mode if it goes no more than this much further, or this much less far.
FURTHER, SHORTER = 1.33, 1.5
# Visits that make a series two-valued. Fewer may be regressions that were merged and reverted,
# though two are enough in a short history or a suite whose rows often spike.
COMMON_VISITS = 3


@dataclass(frozen=True, slots=True)
class Reach:
    bar: Floats  # above the level, for as many runs as there are
    past_worse: Floats
    past_better: Floats
    doubtful: Bools  # another run like these would block
    stepped: Bools  # the newest commit stands at a new level
    gained: Bools  # that level is better, and by so much that undoing it is a regression


def reach_of(track: Track, moves: Floats, unrest: Unrest) -> Reach:
    runs = columns.count(moves)
    one_run, confirmed = bars_of(track, unrest)
    gained = _just_gained(track, unrest)
    # One good value may be luck, so undoing it takes a confirming run.
    confirmed = np.where(gained, np.minimum(confirmed, track.newest + one_run), confirmed)
    # Two runs in three pass a bar more easily than two in two.
    later = np.where(gained, confirmed, (confirmed + one_run) / 2)
    bar = np.select([runs == 1, runs == 2], [one_run, confirmed], later)

    worse = majority(moves)
    common = np.where(unrest.spiky | (track.commits < LONG_HISTORY), COMMON_VISITS - 1, COMMON_VISITS)
    # Where a timing has spiked before, even once, one run cannot tell another spike from a slowdown.
    enough = np.where((runs == 1) & unrest.timed, 1, common)
    visits = _visits(track)
    past_worse = np.fmin(majority(moves - bar), worse - _edge_of_mode(visits, worse, enough))
    past_worse = np.where(gained, majority(moves - bar), past_worse)
    # A row that passes states a limit that is clear of all its modes.
    clear = np.minimum(past_worse, worse - _edge_of_mode(visits, np.inf, common))
    past_worse = np.where((past_worse < 0) & ~gained, clear, past_worse)

    mirrored, better = track.mirrored(), majority(-moves)
    one_run_better, confirmed_better = bars_of(mirrored, unrest)
    past_better = majority(-moves - np.where(runs > 1, confirmed_better, one_run_better))
    return Reach(
        bar=majority(bar),
        past_worse=past_worse,
        past_better=np.fmin(past_better, better - _edge_of_mode(_visits(mirrored), better, enough)),
        doubtful=(columns.mean(moves - confirmed) >= 0)
        & (gained | (columns.mean(moves) >= _edge_of_mode(visits, worse, common))),
        stepped=np.abs(track.newest) > unrest.margin,
        gained=gained,
    )


def _just_gained(track: Track, unrest: Unrest) -> Bools:
    """The last one or two commits are better than any spike or other mode could explain."""
    least = np.maximum(2 * np.maximum(unrest.peer_spike, unrest.margin), unrest.timed * TIMING_FLOOR)
    seen_before = smallest(track.recent[:-2]) < track.newest / 2
    known = track.commits >= RECENT_COMMITS
    return np.asarray((-track.newest > least) & ~seen_before & known)


def _visits(track: Track) -> Floats:
    """[commits, series]: where the series landed each time it jumped up and came back, and zero elsewhere."""
    offsets = track.offsets
    jumped = np.diff(offsets, axis=0, prepend=np.nan) > offsets / 2
    came_back = np.fmin.accumulate(offsets[::-1], axis=0)[::-1] < offsets / 2
    return np.where((offsets > 0) & jumped & came_back, offsets, 0)


def _edge_of_mode(visits: Floats, move: Floats | float, enough: Ints) -> Floats:
    """The far edge of the worst mode with enough visits, of those that this move could land in. Else zero."""
    ordered = np.sort(np.where(visits < SHORTER * move, visits, 0), axis=0)
    return FURTHER * at_rank(ordered, len(ordered) - enough)
