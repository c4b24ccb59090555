"""Judges the run as a whole against main's history: each row apart from the machine, then the machine."""

import numpy as np

from benchgate.stats import columns
from benchgate.stats.evidence import Basis, Bools, Evidence, Floats
from benchgate.stats.rule.axis import HAIR
from benchgate.stats.rule.bars import CHANCE, Unrest, margin_of, surprise_of, worst_peer_spike
from benchgate.stats.rule.finding import COUNT_FLOOR, TIMING_FLOOR, Finding
from benchgate.stats.rule.machine import Machine, shared_moves
from benchgate.stats.rule.order import majority, median_of_others
from benchgate.stats.rule.reach import Reach, reach_of
from benchgate.stats.rule.rounding import moved_by_last_digit
from benchgate.stats.rule.track import LEVEL_COMMITS, Track, window_of

# No clock is this repeatable from one commit to the next, so such a series is a count, whatever its unit.
CONSTANT_MOVE = 0.001
# A run whose other rows scatter widely raises a row's bar, with the square of that scatter in noise widths.
ROUGHNESS_WEIGHT = 0.4
ROUGHEST = 4  # so that a change to many rows cannot hide itself
LEAST_WIDTH = 0.002  # so that one very quiet row cannot make a run look rough
# Another machine moves the rows unevenly, so a ragged shift must be larger than an even one.
RAGGEDNESS_WEIGHT = 2


def from_history(
    evidence: Evidence, history: Floats, candidate: Floats, plain: Bools
) -> tuple[Finding, float]:
    """The finding, and the shared shift. Only `plain` rows speak for the suite."""
    timed = ~evidence.is_count & ~_constant(history)
    machine = Machine.learn(history, timed & plain, evidence.level_start)
    track = Track.learn(history - machine.shift_of_others, evidence.level_start)
    level = track.level + machine.level_of_others
    shift, shift_of_others = shared_moves(candidate - level, machine.follows)
    moves = candidate - level - shift_of_others

    chance = CHANCE * evidence.budget_share
    margin = margin_of(track, timed, chance / max(timed.sum(), 1))
    unrest = Unrest(
        timed=timed,
        margin=margin,
        peer_spike=worst_peer_spike(track, timed & plain),
        roughness=_roughness(moves, track.noise, timed),
        surprise=np.where(timed, surprise_of(track, margin, timed & plain), 0),
    )
    row, suite = reach_of(track, moves, unrest), _reach_of_suite(machine, shift, moves, unrest, chance)
    # A fast machine can hide a slowdown, but a row that blocks must have been measured well above its level.
    alone = np.minimum(row.past_worse, majority(candidate) - level - np.minimum(row.bar, row.bar / 2))

    value, follows = columns.median(candidate), machine.follows
    newest = window_of(history)[-1]
    stayed_with_newest = np.abs(value - newest) < np.abs(value - level)
    gained = row.gained | follows & suite.gained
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
        # Beside a block in a suite whose rows spike, a smaller move is worth another run too: either the
        # change is real and may reach further, or the run was disturbed and the block may be false.
        doubtful |= (past_worse >= 0).any() & (unrest.surprise > 0) & (moves[0] >= track.noise)

    changes = [Basis.WHOLE_RUN_SHIFTED, Basis.CONSTANT_MOVED]
    finding = Finding(
        level=level,
        noise=track.noise,
        floor=np.where(timed, TIMING_FLOOR, COUNT_FLOOR),
        past_worse=past_worse,
        past_better=np.where(rounded, np.nan, np.fmax(row.past_better, better_together)),
        doubtful=doubtful,
        unproven=np.zeros_like(timed),
        basis_if_changed=np.select([whole_run, track.noise < HAIR], changes, Basis.BEYOND_NOISE),
        basis_if_stable=np.where(with_machine, Basis.MACHINE_SHIFT, Basis.WITHIN_NOISE),
    )
    return finding, shared


def _reach_of_suite(machine: Machine, shift: Floats, moves: Floats, rows: Unrest, chance: float) -> Reach:
    """The shared shift is one more series, with a history of its own."""
    track, timed, follows = machine.track, np.ones(1, np.bool_), machine.follows
    unrest = Unrest(
        timed=timed,
        margin=margin_of(track, timed, chance),
        peer_spike=np.fmax(worst_peer_spike(track, timed), columns.median(rows.peer_spike[follows, None])),
        roughness=RAGGEDNESS_WEIGHT * columns.median(np.abs(moves[:, follows]).reshape(-1, 1)),
        surprise=np.zeros(1),
    )
    return reach_of(track, shift, unrest)


def _constant(history: Floats) -> Bools:
    """Series that stand still at three commits in four, or more."""
    values = window_of(history)
    unmoved = np.count_nonzero(np.abs(np.diff(values, axis=0)) < CONSTANT_MOVE, axis=0)
    commits = columns.count(values)
    return np.asarray((commits >= LEVEL_COMMITS) & (4 * unmoved >= 3 * (commits - 1)))


def _roughness(moves: Floats, noise: Floats, timed: Bools) -> Floats:
    widths = np.where(timed, np.abs(moves) / (noise + LEAST_WIDTH), np.nan)
    scatter = np.nan_to_num(columns.mean(median_of_others(widths.T).T))
    return np.asarray(ROUGHNESS_WEIGHT * noise * np.minimum(scatter, ROUGHEST) ** 2 * timed)
