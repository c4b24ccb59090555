"""Runs in which most timings moved together, as they do on another machine.

A row that was left behind may be slower code on a quicker machine, or the one row that a wide gain missed.
The numbers are the same either way, so only measuring the base on this machine can tell.
"""

from dataclasses import dataclass

import numpy as np

from benchgate.model.arrays import Bools, Floats
from benchgate.stats import columns
from benchgate.stats.evidence import Evidence
from benchgate.stats.rule.axis import HAIR, Axis
from benchgate.stats.rule.finding import APART, GROSS, Finding
from benchgate.stats.rule.gross import CALM
from benchgate.stats.rule.order import at_rank, median_of_others
from benchgate.stats.rule.reach import COMMON_VISITS, MODE_WIDTH
from benchgate.stats.rule.track import LEVEL_COMMITS, spikes_of, window_of

# A row that gained less than the others is left behind when the difference is this many noise widths.
BEHIND_WIDTHS = 4


@dataclass(frozen=True, slots=True)
class Neighbours:
    moves: Floats  # from each row's level
    shift: Floats  # the other timings' median move: zero for a row that feels no machine, NaN with no others
    left_behind: Bools

    @classmethod
    def of(cls, evidence: Evidence, axis: Axis, finding: Finding) -> "Neighbours":
        value = axis.place(columns.median(evidence.candidate))
        recent = axis.place(window_of(evidence.history)[-LEVEL_COMMITS:])
        moves, base = value - finding.level, recent[-1]
        if evidence.paired:
            return cls(moves, np.zeros(len(moves)), np.zeros(len(moves), np.bool_))
        # Without a unit of time, only its moving shows that a row feels the machine.
        has_moved = np.abs(moves) > np.where(evidence.is_measured, CALM, HAIR)
        timed = (evidence.is_timing | ~evidence.is_count & has_moved) & axis.logarithmic
        # A row whose level is its base commit's is compared with the others' moves since that commit.
        shift, together = np.where(
            finding.level == base,
            _others(value - base, timed),
            _others(value - columns.median(recent), timed),
        )
        gained_bar = np.fmax(np.minimum(BEHIND_WIDTHS * finding.noise, GROSS), APART)
        left_behind = (together > CALM) & (
            moves - shift >= np.where(finding.past_better >= 0, gained_bar, GROSS)
        )
        if left_behind.any():
            left_behind[timed] &= ~_is_habit(axis.place(evidence.history)[:, timed], (moves - shift)[timed])
        return cls(moves, shift, left_behind)

    def head_start(self, improved_alone: Bools) -> Floats:
        """How much better than its level main's code would have done in these runs, by luck or by machine.

        Slower code has that to use up before it even reaches the level, so a stated limit includes it.
        """
        is_own_doing = self.left_behind | improved_alone & (self.shift > self.moves / 2)
        return np.maximum(-np.where(is_own_doing, self.shift, self.moves), 0)


def _others(moves: Floats, timed: Bools) -> Floats:
    """[2, series]: the other timings' median move, and how far about two timings in three moved the same way."""
    votes = np.where(timed, moves, np.nan)[:, None]
    together = at_rank(np.sort(np.c_[votes, -votes], axis=0), np.full(2, (timed.sum() + 1) // 3)).max()
    return np.where(timed, [median_of_others(votes)[:, 0], np.full(len(moves), together)], 0)


def _is_habit(history: Floats, behind: Floats) -> Bools:
    """Whether each row has often spiked about that far from the others on main."""
    offsets = history - columns.median(history)
    spikes = spikes_of(window_of(offsets - columns.median(offsets.T)[:, None]))
    return np.asarray(np.count_nonzero(MODE_WIDTH * spikes >= behind, axis=0) >= COMMON_VISITS)
