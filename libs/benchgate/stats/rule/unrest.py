"""What the suite, and the candidate's own runs, say about how far a row may stray by itself.

The weights were fitted to real histories; docs/verdicts.md has the method and the figures.
"""

from dataclasses import dataclass

import numpy as np

from benchgate.stats import columns
from benchgate.stats.evidence import Bools, Floats
from benchgate.stats.rule.chance import CHANCE, chance_margin, normal_quantile
from benchgate.stats.rule.finding import NEARLY_DOUBLE
from benchgate.stats.rule.order import largest, lower_quartile
from benchgate.stats.rule.track import LEVEL_COMMITS, Track

# Neighbouring moves share a commit, so each is worth less than one degree of freedom.
FREEDOM_PER_MOVE = 0.6
# The variance of a short median, times the number of values in it.
MEDIAN_VARIANCE = 1.45
# A few timings can agree by luck, so their noise is taken to be at least this, over their number.
ASSUMED_NOISE = 0.03
# A row whose noise is hardly known may be as noisy as this quantile of the suite.
NOISIER_ROWS = 0.95
# All rows with less noise than this count as equally quiet.
QUIET = 0.008

# Real machines do more than well-behaved noise would. In every run, timings get room for:
WANDER = 0.0074  # what they do without notice in any suite, times the logarithm of twice the number of rows
SCATTER_WEIGHT = 33  # of the move that three rows in four make in this run, over the number of commits
# and, while a single spike could explain the move:
NOISE_WEIGHT = 0.37  # of the row's noise
SHIFT_WEIGHT = 0.45  # of the machine's part, which is never taken out exactly
JUMP_WEIGHT = 5  # of the suite's usual largest move between commits, over the number of commits
# of the geometric means of the suite's usual overshoot with the row's noise, and with its worst spike
OVERSHOOT_NOISE_WEIGHT, OVERSHOOT_SPIKE_WEIGHT = 3.9, 1.15
# A commit's overshoot is how far its worst row went beyond this many noise widths.
SPIKE_WIDTHS = 3

# The shift of the whole run gets this much room, and this much over the number of commits.
SHIFT_WANDER, SHIFT_NEWNESS = 0.03, 0.3
# Another machine moves the rows unevenly, so a ragged shift must be larger than an even one.
RAGGEDNESS_WEIGHT = 2


@dataclass(frozen=True, slots=True)
class Unrest:
    """What a series is given room for, beyond its own track."""

    timed: Bools  # counts and constants do not feel the machine
    margin: Floats  # the move that well-behaved noise passes by chance
    peer_spike: Floats
    every_run: Floats  # [runs, series]
    lone_run: Floats  # [runs, series], on top of that
    spiky: bool = False  # some row overshoots in one commit out of four

    @classmethod
    def of_rows(
        cls, track: Track, moves: Floats, machine: Floats, timed: Bools, plain: Bools, share: float
    ) -> "Unrest":
        """`machine` was taken out of `moves`. Only timed, `plain` rows speak for the suite.

        `share` is the suite's part of the check's false-block budget.
        """
        voters, rows = timed & plain, max(int(timed.sum()), 1)
        scatter = lower_quartile(np.abs(moves[:, voters]).T)[:, None]
        every_run = WANDER * np.log(2 * rows / share) + SCATTER_WEIGHT * scatter / track.commits

        overshoots = _worst(track.spikes - SPIKE_WIDTHS * track.noise, voters)
        jumps = _worst(np.abs(np.diff(track.offsets, axis=0)), voters)
        jump = np.median(jumps) if len(jumps) else 0.0
        lone_run = NOISE_WEIGHT * track.noise + JUMP_WEIGHT * jump / track.commits
        lone_run += np.sqrt(np.median(overshoots)) * (
            OVERSHOOT_NOISE_WEIGHT * np.sqrt(track.noise)
            + OVERSHOOT_SPIKE_WEIGHT * np.sqrt(largest(track.spikes))
        )
        return cls(
            timed=timed,
            margin=_margin(track, timed, CHANCE * share / rows),
            peer_spike=_worst_peer_spike(track, voters),
            every_run=timed * every_run,
            lone_run=timed * (lone_run + SHIFT_WEIGHT * np.abs(machine)),
            spiky=bool(np.quantile(overshoots, 0.75) > 0),
        )

    def of_shift(self, track: Track, moves: Floats, follows: Bools, share: float) -> "Unrest":
        """The same for the shift that the `follows` rows share, given their own `moves` apart from it."""
        timed = np.ones(1, np.bool_)
        raggedness = columns.median(np.abs(moves[:, follows]).T)[:, None]
        return Unrest(
            timed=timed,
            margin=_margin(track, timed, CHANCE * share),
            peer_spike=np.fmax(
                _worst_peer_spike(track, timed), columns.median(self.peer_spike[follows, None])
            ),
            every_run=RAGGEDNESS_WEIGHT * raggedness + SHIFT_WANDER + SHIFT_NEWNESS / track.commits,
            lone_run=np.zeros(1),
        )


def _worst(values: Floats, rows: Bools) -> Floats:
    """For each commit, the largest value among these rows, and at least zero."""
    return np.fmax(largest(values[:, rows].T), 0)


def _margin(track: Track, timed: Bools, chance: float) -> Floats:
    noise = np.maximum(track.noise, timed * ASSUMED_NOISE / track.commits)
    error = noise * np.sqrt(1 + MEDIAN_VARIANCE / np.minimum(track.commits, LEVEL_COMMITS))
    margin = chance_margin(error, np.maximum((track.commits - 1) * FREEDOM_PER_MOVE, 1), chance)
    # Doubt about the noise never excuses a doubling, unless the suite's noisier rows could double by chance.
    usual_error = np.fmax(error, columns.quantiles(error[timed, None], NOISIER_ROWS)[0] * timed)
    return np.asarray(np.minimum(margin, np.maximum(NEARLY_DOUBLE, normal_quantile(chance) * usual_error)))


def _worst_peer_spike(track: Track, rows: Bools) -> Floats:
    """The largest spike among rows at most twice as noisy, so that quiet rows do not pay for noisy ones."""
    own = largest(np.abs(track.spikes)) * rows
    noise = np.nan_to_num(track.noise)
    order = np.argsort(noise)
    peers = np.searchsorted(noise[order], np.maximum(2 * noise, QUIET), side="right")
    return np.where(rows, np.maximum.accumulate(own[order])[peers - 1], 0)
