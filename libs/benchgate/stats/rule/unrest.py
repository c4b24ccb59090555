"""What the rest of the suite, on main and in the candidate's runs, says about how far a row may stray."""

from dataclasses import dataclass

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.stats import columns
from benchgate.stats.rule.machine import FEWEST_VOTES
from benchgate.stats.rule.order import largest, median_of_others
from benchgate.stats.rule.track import Track

# A commit's overshoot is how far its worst row spiked beyond this many noise widths.
SPIKE_WIDTHS = 3


@dataclass(frozen=True, slots=True)
class Unrest:
    timed: Bools  # counts and constants do not feel the machine
    tries: float  # how many rows of the whole check could block by chance
    similar: Ints  # [nearest, runs, series], how many runs back the most similar ones are
    scatter: Floats  # [runs, series], the size of the other rows' median move, apart from the machine
    jump: float  # the suite's largest move from one commit to the next, at a usual commit
    overshoot: float  # what one commit in four reaches; zero unless the suite often spikes
    peer_spike: Floats  # the worst spike of any row that is about as quiet
    wander: float = 0.0  # room that is given whatever the history shows

    @classmethod
    def of(
        cls, track: Track, moves: Floats, similar: Ints, timed: Bools, voters: Bools, share: float
    ) -> "Unrest":
        """Only `voters` speak for the suite. `share` is its part of the check's false-block budget."""
        jumps = _worst_row(np.abs(np.diff(track.offsets, axis=0)), voters)
        return cls(
            timed=timed,
            tries=max(int(timed.sum()), 1) / share,
            similar=similar,
            scatter=scatter_of(moves, voters),
            jump=np.median(jumps) if len(jumps) else 0.0,
            overshoot=np.quantile(_worst_row(track.spikes - SPIKE_WIDTHS * track.noise, voters), 0.75),
            peer_spike=_worst_peer_spike(track, voters),
        )


def scatter_of(moves: Floats, voters: Bools) -> Floats:
    """[runs, series]: the median size of the other voters' moves."""
    sizes = np.where(voters, np.abs(moves), np.nan).T
    return np.where(columns.count(sizes) >= FEWEST_VOTES, median_of_others(sizes), 0).T


def _worst_row(values: Floats, rows: Bools) -> Floats:
    """For each commit, the largest value among these rows, and at least zero."""
    return np.fmax(largest(values[:, rows].T), 0)


def _worst_peer_spike(track: Track, rows: Bools) -> Floats:
    """The largest spike among rows at most twice as noisy, so that quiet rows do not pay for noisy ones."""
    own = largest(np.abs(track.spikes)) * rows
    noise = np.nan_to_num(track.noise)
    order = np.argsort(noise)
    peers = np.searchsorted(noise[order], 2 * noise, side="right")
    return np.where(rows, np.maximum.accumulate(own[order])[peers - 1], 0)
