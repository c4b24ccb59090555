"""A row that is grossly worse than its own base commit is never stable, whatever came before that commit."""

from dataclasses import replace

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.stats import columns
from benchgate.stats.evidence import Basis, Evidence
from benchgate.stats.rule.chance import CHANCE, normal_quantile
from benchgate.stats.rule.finding import GROSS, NEARLY_DOUBLE, Finding
from benchgate.stats.rule.order import largest, lower_quartile, majority, with_one_slowed
from benchgate.stats.rule.track import LEVEL_COMMITS, spikes_of, window_of

# A suite is quiet when no other row has spiked by this much, on main or in the candidate's runs.
CALM = 0.15
# Two regressions that were merged and reverted make this many jumps. More are the series' own habit.
MOST_JUMPS = 4
# For normal noise of width 1: the median and the lower quartile of a value's size.
MEDIAN_SIZE, QUARTILE_SIZE = 0.67, 0.32


def with_gross_moves(
    finding: Finding, evidence: Evidence, history: Floats, candidate: Floats, gap: Floats
) -> Finding:
    """`gap` is how far the candidate's repeats lie clear of the base's."""
    values = window_of(history)
    base = values[-1]
    moves = candidate - base
    move, rerun = majority(moves), columns.count(moves) > 1
    gross = move >= GROSS
    usual = np.count_nonzero(np.abs(np.diff(values, axis=0)) > GROSS / 2, axis=0) > MOST_JUMPS

    # Counts do not feel the machine, so they say nothing about it.
    witnesses = ~evidence.is_count & ~gross
    restless = witnesses & (np.fmax(largest(np.abs(spikes_of(values))), largest(np.abs(moves))) > CALM)
    quiet = (restless.sum() == restless) & (witnesses.sum() > witnesses)
    alone = np.count_nonzero(~evidence.is_count) <= 1
    timings = move[~evidence.is_count, None]
    # A row that is not gross states the bar that it would meet if it were.
    cases = [timings, with_one_slowed(timings, timings), with_one_slowed(timings, np.abs(timings))]
    found = np.array([_shift_and_scatter(each[:, 0]) for each in cases])
    shift, scatter = np.where(gross, found[0, :, None], found.max(axis=0)[:, None])
    by_chance = scatter * normal_quantile(CHANCE * evidence.budget_share / len(move))
    in_doubt = np.maximum(NEARLY_DOUBLE, by_chance) + shift
    # The base itself may have been a lucky run.
    in_doubt += np.fmax(columns.median(values[-LEVEL_COMMITS:]) - base, 0)
    # A busy neighbour does not make a count grossly worse, even an inexact one.
    trusted = rerun | evidence.is_measured
    bar = np.select(
        [usual, quiet | alone & trusted, gap > 0, trusted],
        [np.nan, GROSS, np.maximum(GROSS, by_chance), in_doubt],
        np.nan,
    )

    past = np.minimum(finding.past_worse, majority(candidate) - finding.level - finding.floor)
    tighter = (move - bar > np.nan_to_num(past, nan=-np.inf)) & ~(past >= 0)
    unsettled = gross & ~usual & ~(past >= 0)
    return replace(
        finding,
        level=np.where(tighter | unsettled, base, finding.level),
        past_worse=np.select([tighter, unsettled], [move - bar, past], finding.past_worse),
        doubtful=finding.doubtful | ~usual & (columns.mean(moves) >= GROSS) | unsettled,
        unproven=finding.unproven | unsettled,
        basis_if_changed=np.where(
            unsettled, np.where(gap > 0, Basis.REPEATS_APART, Basis.BEYOND_NOISE), finding.basis_if_changed
        ),
    )


def _shift_and_scatter(moves: Floats) -> tuple[float, float]:
    """What three rows in four moved by, and their noise. Slowing down half of them changes neither."""
    if len(moves) < 2:
        return 0.0, 0.0
    shift, size = lower_quartile(np.c_[moves, np.abs(moves)])
    about_median = np.median(np.abs(moves - np.median(moves)))
    return shift if 0 < shift < GROSS else 0.0, min(size / QUARTILE_SIZE, about_median / MEDIAN_SIZE)
