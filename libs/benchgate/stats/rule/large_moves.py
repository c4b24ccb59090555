"""Tests that need only the base commit and the repeats, and so can tell only large moves from noise."""

from dataclasses import replace

import numpy as np

from benchgate.model.arrays import Bools, Floats, Repeats
from benchgate.stats import columns
from benchgate.stats.columns import largest, lower_quartile, majority, smallest
from benchgate.stats.defaults import TIMING_FLOOR
from benchgate.stats.evidence import Basis, Evidence
from benchgate.stats.rule.assessment import (
    CLEAR_MOVE,
    EPSILON,
    LARGE_MOVE,
    NEARLY_DOUBLE,
    QUIET_MOVE,
    Assessment,
    Axis,
    with_one_slowed,
)
from benchgate.stats.rule.noise import LEVEL_COMMITS, LONG_HISTORY, newest_values, spikes_of
from benchgate.stats.rule.t_tests import CHANCE, normal_quantile

# Two regressions that were merged and reverted make this many jumps. A series with more is spiky by nature.
MOST_JUMPS = 4
# For normal noise of width 1: the median and the lower quartile of a value's size.
MEDIAN_SIZE, QUARTILE_SIZE = 0.67, 0.32

# With fewer repeats, the median is no different from the rest.
FEWEST_REPEATS = 3
# A large slowdown takes the best repeat at least this far with it.
BEST_MOVE = float(np.log(1.1))

# A harness that makes many rounds always has a few that were interrupted, so a tenth at each end is dropped.
MANY_REPEATS = 20


def against_one_commit(base: Floats, candidate: Floats, gaps: Floats) -> Assessment:
    """Assesses series with one commit of history: a clear move whose repeats do not overlap is a change.

    Series without repeats are left to `flag_large_moves`.
    """
    worse = np.minimum(majority(candidate - base) - CLEAR_MOVE, gaps[0] - EPSILON)
    better = np.minimum(majority(base - candidate) - CLEAR_MOVE, gaps[1] - EPSILON)
    much_better = np.where(columns.count(candidate) > 1, majority(base - candidate) - LARGE_MOVE, np.nan)
    big = columns.mean(candidate) - base >= CLEAR_MOVE
    return Assessment(
        level=base,
        noise=np.full(len(base), np.nan),
        floor=np.full(len(base), TIMING_FLOOR),
        loss_excess=worse,
        gain_excess=np.fmax(better, much_better),
        doubtful=big,
        unproven=big | np.isnan(worse),
        basis_if_changed=np.where(np.fmax(worse, better) >= 0, Basis.REPEATS_APART, Basis.BEYOND_NOISE),
        basis_if_stable=np.full(len(base), Basis.WITHIN_NOISE),
    )


def flag_large_moves(
    result: Assessment, evidence: Evidence, history: Floats, candidate: Floats, gap: Floats
) -> Assessment:
    """Blocks, or at least doubts, a row that is far worse than its base commit, whatever came before that.

    `gap` is how far the candidate's repeats lie clear of the base's.
    """
    values = newest_values(history)
    base = values[-1]
    moves = candidate - base
    move, rerun = majority(moves), columns.count(moves) > 1
    large = move >= LARGE_MOVE
    steps = np.abs(np.diff(values, axis=0))
    usual = np.count_nonzero(steps > LARGE_MOVE / 2, axis=0) > MOST_JUMPS

    # Counts do not feel the machine, so they say nothing about it.
    controls = ~evidence.is_count & ~large
    spiked = largest(steps) > QUIET_MOVE  # no spike is larger than the steps beside it
    spiked[spiked] = largest(np.abs(spikes_of(values[:, spiked]))) > QUIET_MOVE
    noisy = controls & (spiked | (largest(np.abs(moves)) > QUIET_MOVE))
    quiet = (noisy.sum() == noisy) & (controls.sum() > controls)
    alone = np.count_nonzero(~evidence.is_count) <= 1
    timings = move[~evidence.is_count, None]
    # A row that is not large states the threshold that it would meet if it were.
    cases = [timings, with_one_slowed(timings, timings), with_one_slowed(timings, np.abs(timings))]
    found = np.array([_shift_and_scatter(each[:, 0]) for each in cases])
    shift, scatter = np.where(large, found[0, :, None], found.max(axis=0)[:, None])
    by_chance = scatter * normal_quantile(CHANCE * evidence.chance_share / len(move))
    in_doubt = np.maximum(NEARLY_DOUBLE, by_chance) + shift
    # The base itself may have been a lucky run.
    in_doubt += np.fmax(columns.median(values[-LEVEL_COMMITS:]) - base, 0)
    # A busy neighbour does not make a count grossly worse, even an inexact one.
    trusted = rerun | evidence.is_measured
    threshold = np.select(
        [usual, quiet | alone & trusted, gap > 0, trusted],
        [np.nan, LARGE_MOVE, np.maximum(LARGE_MOVE, by_chance), in_doubt],
        np.nan,
    )

    excess = np.minimum(result.loss_excess, majority(candidate) - result.level - result.floor)
    tighter = (move - threshold > np.nan_to_num(excess, nan=-np.inf)) & ~(excess >= 0)
    unsettled = large & ~usual & ~(excess >= 0)
    return replace(
        result,
        level=np.where(tighter | unsettled, base, result.level),
        loss_excess=np.select([tighter, unsettled], [move - threshold, excess], result.loss_excess),
        doubtful=result.doubtful | ~usual & (columns.mean(moves) >= LARGE_MOVE) | unsettled,
        unproven=result.unproven | unsettled,
        basis_if_changed=np.where(
            unsettled, np.where(gap > 0, Basis.REPEATS_APART, Basis.BEYOND_NOISE), result.basis_if_changed
        ),
    )


def hold_back_bursts(result: Assessment, evidence: Evidence, axis: Axis, may_run_again: Bools) -> Assessment:
    """Holds back a large move of the median while the best repeats are as good as the base's.

    A busy neighbour slows some repeats, whereas slower code slows the best too. The move stays held back
    after the last run, unless the history or the pairing shows that medians are steady.
    """
    repeated = np.minimum(evidence.baseline_repeats.counts, evidence.candidate_repeats.counts)
    wanted = (repeated >= FEWEST_REPEATS) & ~evidence.is_count
    if not wanted.any():
        return result
    candidate = axis.transform(evidence.candidate)
    move = majority(candidate) - result.level
    # For a row that passes, what matters is the move that a slowdown of its stated size would make.
    wanted &= np.where(result.loss_excess < 0, move + np.abs(move) - result.loss_excess, move) >= CLEAR_MOVE
    unstated = np.full((2, len(move)), np.nan)
    (base_best, base_worst), (best, _) = (
        np.sort(axis.transform(repeats_range(repeats, unstated, wanted)), axis=0)
        for repeats in (evidence.baseline_repeats, evidence.candidate_repeats)
    )
    # Main's newest commit may itself have met a slow machine.
    best_excess = best - np.minimum(base_best, result.level) - BEST_MOVE

    commits = columns.count(evidence.history)
    base_is_disturbed = base_worst - base_best >= CLEAR_MOVE
    # The best repeats may all come from one lucky run, which erases nothing.
    has_lucky_run = (smallest(candidate) < result.level + move / 2) & (move >= CLEAR_MOVE)
    unsteady = np.where(base_is_disturbed, commits < LONG_HISTORY, (commits < LEVEL_COMMITS) & ~has_lucky_run)
    held = wanted & (may_run_again | unsteady & (not evidence.paired)) & (best_excess < result.loss_excess)
    in_doubt = held & (result.loss_excess >= 0) & (best_excess < 0)
    return replace(
        result,
        loss_excess=np.where(held, best_excess, result.loss_excess),
        doubtful=result.doubtful | in_doubt,
        unproven=result.unproven | in_doubt,
    )


def repeats_range(repeats: Repeats, stated: Floats, wanted: Bools) -> Floats:
    """Returns the low and high repeat as [2, series]. Without two repeats, it is the `stated` interval."""
    ranges = stated.copy()
    counts = np.where(wanted, repeats.counts, 0)
    for count in np.unique(counts[counts > 1]).tolist():
        series = np.flatnonzero(counts == count)
        ordered = repeats.sorted_rows(series)
        dropped = count // 10 if count >= MANY_REPEATS else 0
        ranges[:, series] = ordered[:, dropped], ordered[:, -1 - dropped]
    return ranges


def gaps_between(base_range: Floats, candidate_range: Floats) -> Floats:
    """Returns how far the candidate's range lies above the base's and how far below it, as [2, series]."""
    base_best, base_worst = np.sort(base_range, axis=0)
    best, worst = np.sort(candidate_range, axis=0)
    return np.array([best - base_worst, base_best - worst])


def _shift_and_scatter(moves: Floats) -> tuple[float, float]:
    """Returns what three rows in four moved by, and their noise. Slowing half of them changes neither."""
    if len(moves) < 2:
        return 0.0, 0.0
    shift, size = lower_quartile(np.c_[moves, np.abs(moves)])
    about_median = np.median(np.abs(moves - np.median(moves)))
    return shift if 0 < shift < LARGE_MOVE else 0.0, min(size / QUARTILE_SIZE, about_median / MEDIAN_SIZE)
