"""Judges the run as a whole against main's history: each row apart from the machine, then the machine."""

from dataclasses import replace

import numpy as np

from benchgate.stats import columns
from benchgate.stats.evidence import Basis, Bools, Evidence, Floats
from benchgate.stats.rule.axis import HAIR
from benchgate.stats.rule.finding import APART, COUNT_FLOOR, TIMING_FLOOR, Finding
from benchgate.stats.rule.machine import Machine
from benchgate.stats.rule.order import majority
from benchgate.stats.rule.reach import COMMON_VISITS, reach_of
from benchgate.stats.rule.room import SHIFT_WANDER
from benchgate.stats.rule.rounding import moved_by_last_digit
from benchgate.stats.rule.similar import similar_runs
from benchgate.stats.rule.track import LEVEL_COMMITS, LONG_HISTORY, Track, spikes_of, window_of
from benchgate.stats.rule.unrest import Unrest

# No clock is this repeatable from one commit to the next, so such a series is a count, whatever its unit.
CONSTANT_MOVE = 0.001


def from_history(evidence: Evidence, history: Floats, candidate: Floats, plain: Bools) -> Finding:
    """Only `plain` rows speak for the suite."""
    timed = ~evidence.is_count & ~_constant(history)
    machine = Machine.learn(history, timed & plain, evidence.level_start)
    track = Track.learn(history - machine.shift_of_others, evidence.level_start)
    level = track.level + machine.level_of_others
    shift, shift_of_others = machine.part_of(candidate - level, track.noise)
    moves = candidate - level - shift_of_others

    floor = np.where(timed, TIMING_FLOOR, COUNT_FLOOR)
    share, voters = evidence.budget_share, timed & plain
    similar = similar_runs(history, candidate, track.noise, voters)
    unrest = Unrest.of(track, moves, similar, timed, voters, share)
    row = reach_of(track, moves, unrest)
    suite = reach_of(machine.track, shift, _unrest_of_shift(machine, shift, unrest, share))

    value, follows = columns.median(candidate), machine.follows
    newest = window_of(history)[-1]
    stayed_with_newest = np.abs(value - newest) < np.abs(value - level)
    gained = row.gained | follows & suite.gained
    # The newest commit may have met a fast machine, so one run that is better than the level never blocks.
    alone = np.minimum(row.past_worse, candidate[0] - level) if len(candidate) == 1 else row.past_worse
    # Between two levels, the limit has to clear the floor above the worse of them.
    past_floor = majority(candidate) - np.maximum(level, newest) - np.log1p(floor)
    alone = np.where(row.stepped & ~gained & (alone < 0), np.minimum(alone, past_floor), alone)
    level = np.where((row.stepped | follows & suite.stepped) & stayed_with_newest | gained, newest, level)

    # A shifted run is put down to the rows that clearly took part in it.
    shared = float(np.nan_to_num(columns.median((value - level)[follows, None])[0]))
    part = np.where(follows, np.maximum(abs(shared) / 2, track.noise), np.nan)
    worse_together = np.minimum(suite.past_worse, value - level - part)
    better_together = np.minimum(suite.past_better, level - value - part)
    past_worse = np.where(worse_together >= 0, np.maximum(alone, worse_together), alone)
    whole_run = (worse_together >= 0) & (alone < 0) | (better_together >= 0) & (row.past_better < 0)
    with_machine = follows & (np.abs(value - level) > np.maximum(TIMING_FLOOR, 2 * np.abs(moves[-1])))

    doubtful = row.doubtful | suite.doubtful & (value - level >= part)
    rounded = np.zeros_like(timed)
    if len(candidate) == 1:
        rounded = ~timed & moved_by_last_digit(evidence)
        past_worse = np.where(rounded, -np.abs(moves[0]), past_worse)

    changes = [Basis.WHOLE_RUN_SHIFTED, Basis.CONSTANT_MOVED]
    return Finding(
        level=level,
        noise=track.noise,
        floor=floor,
        past_worse=past_worse,
        past_better=np.where(rounded, np.nan, np.fmax(row.past_better, better_together)),
        doubtful=doubtful,
        unproven=(track.commits < LONG_HISTORY) & (value - level >= APART),
        basis_if_changed=np.select([whole_run, track.noise < HAIR], changes, Basis.BEYOND_NOISE),
        basis_if_stable=np.where(with_machine, Basis.MACHINE_SHIFT, Basis.WITHIN_NOISE),
    )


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
