"""Judges the run as a whole against main's history: each row apart from the machine, then the machine."""

from dataclasses import replace

import numpy as np

from benchgate.model.arrays import Bools, Floats
from benchgate.stats import columns
from benchgate.stats.evidence import Basis, Evidence
from benchgate.stats.rule.axis import HAIR
from benchgate.stats.rule.finding import APART, COUNT_FLOOR, TIMING_FLOOR, Finding
from benchgate.stats.rule.machine import FEWEST_VOTES, Machine, MachinePart
from benchgate.stats.rule.order import at_rank, largest, majority, with_one_slowed
from benchgate.stats.rule.reach import COMMON_VISITS, reach_of
from benchgate.stats.rule.room import SHIFT_WANDER
from benchgate.stats.rule.similar import similar_runs
from benchgate.stats.rule.track import LEVEL_COMMITS, LONG_HISTORY, Track, spikes_of, window_of
from benchgate.stats.rule.unrest import Unrest, scatter_of

# A series in an unknown unit that is this repeatable from one commit to the next is taken for a count.
CONSTANT_MOVE = 0.001


def from_history(evidence: Evidence, history: Floats, candidate: Floats, plain: Bools) -> Finding:
    """Only `plain` rows speak for the suite."""
    inexact = evidence.is_timing | evidence.is_measured
    timed = ~evidence.is_count
    unknown = timed & ~inexact
    timed[unknown] = ~_constant(history[:, unknown])
    machine = Machine.learn(history, timed & plain, evidence.level_start)
    track = Track.learn(history - machine.shift_of_others, evidence.level_start)
    level = track.level + machine.level_of_others
    machine_part = machine.part_of(candidate - level, track.noise)
    shift, moves = machine_part.shift, candidate - level - machine_part.of_gain

    floor = np.where(timed, TIMING_FLOOR, COUNT_FLOOR)
    share, voters = evidence.budget_share, timed & plain
    similar = similar_runs(history, candidate, track.noise, voters)
    unrest = Unrest.of(track, candidate - level - machine_part.of_scatter, similar, timed, voters, share)
    scatter = _scatter_if_slowed(machine, track, candidate - level, machine_part, voters)
    losses, raw = candidate - level - machine_part.of_loss, majority(candidate) - level
    row = reach_of(track, losses, -moves, replace(unrest, scatter=scatter), raw)
    suite = reach_of(
        machine.track, shift, -shift, _unrest_of_shift(machine, shift, unrest, share), majority(shift)
    )

    value, follows = columns.median(candidate), machine.follows
    newest = window_of(history)[-1]
    stayed_with_newest = np.abs(value - newest) < np.abs(value - level)
    gained = row.gained | follows & suite.gained
    # The newest commit may have met a fast machine, so one run that is better than the level never blocks.
    alone = np.minimum(row.past_worse, candidate[0] - level) if len(candidate) == 1 else row.past_worse
    # Between two levels, the limit has to clear the floor above the worse of them.
    past_floor = majority(candidate) - np.maximum(level, newest) - np.log1p(floor)
    stepped = row.stepped | follows & suite.stepped
    alone = np.where(stepped & ~gained & (alone < 0), np.minimum(alone, past_floor), alone)
    level = np.where(stepped & stayed_with_newest | gained, newest, level)

    # A shifted run is put down to the rows that clearly took part in it.
    shared = float(np.nan_to_num(columns.median((value - level)[follows, None])[0]))
    part = np.where(follows, np.maximum(abs(shared) / 2, track.noise), np.nan)
    worse_together = np.minimum(suite.past_worse, value - level - part)
    better_together = np.minimum(suite.past_better, level - value - part)
    past_worse = np.where(worse_together >= 0, np.maximum(alone, worse_together), alone)
    whole_run = (worse_together >= 0) & (alone < 0) | (better_together >= 0) & (row.past_better < 0)
    with_machine = follows & (np.abs(value - level) > np.maximum(TIMING_FLOOR, 2 * np.abs(moves[-1])))

    doubtful = row.doubtful | suite.doubtful & (value - level >= part)
    is_constant = (track.noise < HAIR) & ~inexact
    changes = [Basis.WHOLE_RUN_SHIFTED, Basis.CONSTANT_MOVED]
    return Finding(
        level=level,
        noise=track.noise,
        floor=floor,
        past_worse=past_worse,
        past_better=np.fmax(row.past_better, better_together),
        doubtful=doubtful,
        unproven=(track.commits < LONG_HISTORY) & (value - level >= APART),
        basis_if_changed=np.select([whole_run, is_constant], changes, Basis.BEYOND_NOISE),
        basis_if_stable=np.where(with_machine, Basis.MACHINE_SHIFT, Basis.WITHIN_NOISE),
    )


def _scatter_if_slowed(
    machine: Machine, track: Track, moves: Floats, part: MachinePart, voters: Bools
) -> Floats:
    """The most scatter that each row could meet if it were slower, so that its stated limit holds.

    A row that climbs past the median raises the machine's part for the others, and so changes their scatter.
    """
    if machine.follows.sum() < FEWEST_VOTES:
        voters = voters & ~machine.follows  # so few would pass the row's own move on to each other
    votes = np.where(machine.follows, moves, np.nan).T
    raised = machine.part_of(with_one_slowed(votes, votes).T, track.noise).of_scatter
    rest, rise = moves - part.of_scatter, largest((raised - part.of_scatter).T)[:, None] * machine.follows
    may_climb = votes <= at_rank(np.sort(votes, axis=0), columns.count(votes) // 2)
    scatter_then = scatter_of(np.maximum(np.abs(rest), np.abs(rest - rise)), voters)
    return np.where(may_climb.T, scatter_then, scatter_of(rest, voters))


def _unrest_of_shift(machine: Machine, shift: Floats, rows: Unrest, share: float) -> Unrest:
    """The shared shift is one more series, with a history of its own."""
    timed, newest_run = np.ones(1, np.bool_), np.zeros((1, len(shift), 1), np.int64)
    own = Unrest.of(machine.track, shift, newest_run, timed, timed, share)
    return replace(
        own,
        # Another machine moves the rows unevenly, so a ragged shift must be larger than an even one.
        scatter=np.nan_to_num(columns.median(rows.scatter[:, machine.follows].T))[:, None],
        peer_spike=np.fmax(own.peer_spike, columns.median(rows.peer_spike[machine.follows, None])),
        wander=SHIFT_WANDER,
    )


def _constant(history: Floats) -> Bools:
    """Series that stand still at three commits in four, or more, and do not flicker as rounded timings do."""
    values = window_of(history)
    unmoved = np.count_nonzero(np.abs(np.diff(values, axis=0)) < CONSTANT_MOVE, axis=0)
    commits = columns.count(values)
    flickers = np.count_nonzero(np.abs(spikes_of(values)) > CONSTANT_MOVE, axis=0) >= COMMON_VISITS
    return np.asarray((commits >= LEVEL_COMMITS) & ~flickers & (4 * unmoved >= 3 * (commits - 1)))
