"""Tests a run against main's history: each row apart from the machine's shift, and then that shift itself."""

from dataclasses import dataclass, replace

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.stats import columns
from benchgate.stats.columns import at_rank, largest, majority, median_of_others
from benchgate.stats.defaults import TIMING_FLOOR
from benchgate.stats.evidence import Basis, Evidence
from benchgate.stats.reuse import reusable
from benchgate.stats.rule.assessment import (
    CLEAR_MOVE,
    COUNT_FLOOR,
    EPSILON,
    LARGE_MOVE,
    QUIET_MOVE,
    Assessment,
    Axis,
    with_one_slowed,
)
from benchgate.stats.rule.noise import (
    FEWEST_VOTES,
    LEVEL_COMMITS,
    LONG_HISTORY,
    Correction,
    MachineEffect,
    SeriesHistory,
    newest_values,
    spikes_of,
)
from benchgate.stats.rule.thresholds import MODE_EXCURSIONS, MODE_WIDTH, apply_thresholds
from benchgate.stats.rule.tolerance import SHIFT_TOLERANCE, SuiteNoise, Weights, scatter_of, similar_runs

# A series in an unknown unit that is this repeatable from one commit to the next is taken for a count.
CONSTANT_MOVE = 0.001

# A row that gained less than the others is left behind when the difference is this many noise widths.
BEHIND_WIDTHS = 4


def against_history(
    evidence: Evidence, history: Floats, candidate: Floats, plain: Bools, weights: Weights
) -> Assessment:
    """Assesses every series against its history. Only the `plain` rows are used to measure the suite."""
    inexact = evidence.is_timing | evidence.is_measured
    timed = ~evidence.is_count
    if (unknown := timed & ~inexact).any():
        timed[unknown] = ~_is_constant(history[:, unknown])
    machine, past = _learn(history, timed & plain, evidence.level_start, evidence.original)
    level = past.level + machine.level_of_others
    correction = machine.correction(candidate - level, past.noise)
    shift, moves = correction.shift, candidate - level - correction.for_gain

    floor = np.where(timed, TIMING_FLOOR, COUNT_FLOOR)
    share, voters = evidence.chance_share, timed & plain
    similar = similar_runs(history, candidate, past.noise, voters)
    suite = SuiteNoise.of(past, candidate - level - correction.for_scatter, similar, timed, voters, share)
    scatter = _scatter_if_slowed(machine, past, candidate - level, correction, voters)
    losses, raw = candidate - level - correction.for_loss, majority(candidate) - level
    row = apply_thresholds(past, losses, -moves, replace(suite, scatter=scatter), raw, weights)
    shift_noise = _noise_of_shift(machine, shift, suite, share)
    whole = apply_thresholds(machine.past, shift, -shift, shift_noise, majority(shift), weights)

    value, follows = columns.median(candidate), machine.follows
    newest = newest_values(history)[-1]
    stayed_with_newest = np.abs(value - newest) < np.abs(value - level)
    gained = row.gained | follows & whole.gained
    # The newest commit may have met a fast machine, so one run that is better than the level never blocks.
    alone = np.minimum(row.loss_excess, candidate[0] - level) if len(candidate) == 1 else row.loss_excess
    # Between two levels, the limit has to clear the floor above the worse of them.
    floor_excess = majority(candidate) - np.maximum(level, newest) - np.log1p(floor)
    # In a short history a step passes for noise, so a large one that the candidate repeats counts regardless.
    young = past.commits < LONG_HISTORY
    repeated = young & stayed_with_newest & (newest - level >= CLEAR_MOVE)
    stepped = row.stepped | follows & whole.stepped | repeated
    alone = np.where(stepped & ~gained & (alone < 0), np.minimum(alone, floor_excess), alone)
    level = np.where(stepped & stayed_with_newest | gained, newest, level)

    # A shifted run is put down to the rows that clearly took part in it.
    shared = float(np.nan_to_num(columns.median((value - level)[follows, None])[0]))
    part = np.where(follows, np.maximum(abs(shared) / 2, past.noise), np.nan)
    shift_excess = whole.loss_excess
    if (repeated & follows).any():  # such steps leak into the shift, so it must also show from the new levels
        from_levels = majority(columns.median((candidate - level)[:, follows].T)[:, None])
        shift_excess = np.minimum(shift_excess, from_levels - SHIFT_TOLERANCE)
    worse_together = np.minimum(shift_excess, value - level - part)
    better_together = np.minimum(whole.gain_excess, level - value - part)
    # Where the run has shifted, a row that passes would block by joining in, with half of the largest move at most.
    joining = value - level - np.maximum(part, largest((value - level)[follows, None]) / 2)
    passing = np.fmax(alone, np.where(shift_excess >= 0, joining, np.nan))
    loss_excess = np.where(worse_together >= 0, np.maximum(alone, worse_together), passing)
    whole_run = (worse_together >= 0) & (alone < 0) | (better_together >= 0) & (row.gain_excess < 0)
    with_machine = follows & (np.abs(value - level) > np.maximum(TIMING_FLOOR, 2 * np.abs(moves[-1])))

    doubtful = row.doubtful | whole.doubtful & (value - level >= part)
    is_constant = (past.noise < EPSILON) & ~inexact
    changes = [Basis.WHOLE_RUN_SHIFTED, Basis.CONSTANT_MOVED]
    return Assessment(
        level=level,
        noise=past.noise,
        floor=floor,
        loss_excess=loss_excess,
        gain_excess=np.fmax(row.gain_excess, better_together),
        doubtful=doubtful,
        unproven=young & (value - level >= CLEAR_MOVE),
        basis_if_changed=np.select([whole_run, is_constant], changes, Basis.BEYOND_NOISE),
        basis_if_stable=np.where(with_machine, Basis.MACHINE_SHIFT, Basis.WITHIN_NOISE),
    )


@reusable
def _learn(
    history: Floats, voters: Bools, level_start: Ints, original: Ints | None
) -> tuple[MachineEffect, SeriesHistory]:
    """Returns the machine's effect, and each series' history without it."""
    machine = MachineEffect.learn(history, voters, level_start, original)
    return machine, SeriesHistory.learn(history - machine.shift_of_others, level_start)


def _scatter_if_slowed(
    machine: MachineEffect, past: SeriesHistory, moves: Floats, part: Correction, voters: Bools
) -> Floats:
    """Returns the most scatter that each row could meet if it were slower, so that its stated limit holds.

    A row that climbs past the median raises the machine's part for the others, and so changes their scatter.
    """
    if machine.follows.sum() < FEWEST_VOTES:
        voters = voters & ~machine.follows  # so few would pass the row's own move on to each other
    is_voter = machine.voter == np.arange(len(voters))
    votes = np.where(machine.follows & is_voter, moves, np.nan).T
    slowed, rest = with_one_slowed(votes, votes).T, moves - part.for_scatter

    def scatter_with(is_still: Bools | None) -> Floats:
        raised = machine.correction(slowed, past.noise, is_still).for_scatter
        rise = largest((raised - part.for_scatter).T)[:, None] * machine.follows
        return scatter_of(np.maximum(np.abs(rest), np.abs(rest - rise)), voters)

    # A row that has moved already leaves as many standing still, however far it goes.
    scatter_then = np.where(part.is_still, scatter_with(None), scatter_with(part.is_still))
    may_climb = votes[machine.voter] <= at_rank(np.sort(votes, axis=0), columns.count(votes) // 2)
    return np.where(may_climb.T, scatter_then, scatter_of(rest, voters))


def _noise_of_shift(machine: MachineEffect, shift: Floats, rows: SuiteNoise, share: float) -> SuiteNoise:
    """Returns the suite noise for the machine's shift, which is tested as one more series."""
    timed, newest_run = np.ones(1, np.bool_), np.zeros((1, len(shift), 1), np.int64)
    own = SuiteNoise.of(machine.past, shift, newest_run, timed, timed, share)
    return replace(
        own,
        # Another machine moves the rows unevenly, so a ragged shift must be larger than an even one.
        scatter=np.nan_to_num(columns.median(rows.scatter[:, machine.follows].T))[:, None],
        peer_spike=np.fmax(own.peer_spike, columns.median(rows.peer_spike[machine.follows, None])),
        extra_tolerance=SHIFT_TOLERANCE,
    )


def _is_constant(history: Floats) -> Bools:
    """Returns which series are unchanged at three commits in four, and do not flicker like rounded timings."""
    values = newest_values(history)
    unmoved = np.count_nonzero(np.abs(np.diff(values, axis=0)) < CONSTANT_MOVE, axis=0)
    commits = columns.count(values)
    flickers = np.count_nonzero(np.abs(spikes_of(values)) > CONSTANT_MOVE, axis=0) >= MODE_EXCURSIONS
    return np.asarray((commits >= LEVEL_COMMITS) & ~flickers & (4 * unmoved >= 3 * (commits - 1)))


@dataclass(frozen=True, slots=True)
class OtherRows:
    """Each row's move beside that of the other timings, which all move together on another machine.

    A row that they left behind may be slower code on a quicker machine, or the one row that a wide gain missed.
    The numbers are the same either way, so only measuring the base on this machine can tell.
    """

    moves: Floats  # from each row's level
    shift: Floats  # the other timings' median move: zero for a row that feels no machine, NaN with no others
    left_behind: Bools

    @classmethod
    def of(cls, evidence: Evidence, axis: Axis, result: Assessment) -> "OtherRows":
        value = axis.transform(columns.median(evidence.candidate))
        recent = axis.transform(newest_values(evidence.history)[-LEVEL_COMMITS:])
        moves, base = value - result.level, recent[-1]
        if evidence.paired:
            return cls(moves, np.zeros(len(moves)), np.zeros(len(moves), np.bool_))
        # Without a unit of time, only its moving shows that a row feels the machine.
        has_moved = np.abs(moves) > np.where(evidence.is_measured, QUIET_MOVE, EPSILON)
        timed = (evidence.is_timing | ~evidence.is_count & has_moved) & axis.logarithmic
        # A row whose level is its base commit's is compared with the others' moves since that commit.
        shift, together = np.where(
            result.level == base,
            _moves_of_others(value - base, timed),
            _moves_of_others(value - columns.median(recent), timed),
        )
        if_gained = np.fmax(np.minimum(BEHIND_WIDTHS * result.noise, LARGE_MOVE), CLEAR_MOVE)
        left_behind = (together > QUIET_MOVE) & (
            moves - shift >= np.where(result.gain_excess >= 0, if_gained, LARGE_MOVE)
        )
        if left_behind.any():
            left_behind[timed] &= ~_often_spikes_so_far(
                axis.transform(evidence.history)[:, timed], (moves - shift)[timed]
            )
        return cls(moves, shift, left_behind)

    def head_start(self, improved_alone: Bools) -> Floats:
        """Returns how much better than its level main's code would have done in these runs.

        Slower code has that to use up before it even reaches the level, so a stated limit includes it.
        """
        is_own_doing = self.left_behind | improved_alone & (self.shift > self.moves / 2)
        return np.maximum(-np.where(is_own_doing, self.shift, self.moves), 0)


def _moves_of_others(moves: Floats, timed: Bools) -> Floats:
    """Returns the other timings' median move, and how far two in three moved the same way, as [2, series]."""
    votes = np.where(timed, moves, np.nan)[:, None]
    together = at_rank(np.sort(np.c_[votes, -votes], axis=0), np.full(2, (timed.sum() + 1) // 3)).max()
    return np.where(timed, [median_of_others(votes)[:, 0], np.full(len(moves), together)], 0)


def _often_spikes_so_far(history: Floats, behind: Floats) -> Bools:
    """Returns whether each row has often spiked about `behind` from the others on main."""
    offsets = history - columns.median(history)
    spikes = spikes_of(newest_values(offsets - columns.median(offsets.T)[:, None]))
    return np.asarray(np.count_nonzero(MODE_WIDTH * spikes >= behind, axis=0) >= MODE_EXCURSIONS)
