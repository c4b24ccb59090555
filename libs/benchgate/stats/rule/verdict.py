"""The rule's entry point: picks the best test that each series allows, applies the floors and gives the calls."""

from dataclasses import replace

import numpy as np

from benchgate.model.arrays import Bools, Floats
from benchgate.model.limits import SETTLED_AFTER_ROUNDS, SETTLED_AFTER_RUNS
from benchgate.stats import columns
from benchgate.stats.call import Call
from benchgate.stats.columns import majority
from benchgate.stats.evidence import Basis, Evidence, Judgement
from benchgate.stats.reuse import reusable
from benchgate.stats.rule.against_history import OtherRows, against_history
from benchgate.stats.rule.assessment import EPSILON, LARGE_MOVE, Assessment, Axis
from benchgate.stats.rule.discrete import exact_counts, rounding_floor
from benchgate.stats.rule.large_moves import (
    against_one_commit,
    flag_large_moves,
    gaps_between,
    hold_back_bursts,
    repeats_range,
)
from benchgate.stats.rule.noise import LEVEL_COMMITS, newest_values
from benchgate.stats.rule.t_tests import against_paired_runs
from benchgate.stats.rule.tolerance import WEIGHTS, Weights


def judge(evidence: Evidence, weights: Weights = WEIGHTS) -> Judgement:
    """Returns each series' call, with its reason, level and limit."""
    # Every test is computed for all series at once, and gives NaN for those that it does not apply to.
    with np.errstate(all="ignore"):
        evidence = _one_row_per_commit(evidence)
        axis = Axis.of(evidence)
        return _decide(evidence, axis, _assess(evidence, axis, weights))


def _assess(evidence: Evidence, axis: Axis, weights: Weights) -> Assessment:
    """Runs the main test, and lets the special ones replace its result where they know better."""
    history = _on_axis(evidence.history, axis.sign, axis.logarithmic, axis.size)
    candidate = axis.transform(evidence.candidate)
    known = columns.count(history)
    if evidence.paired:
        result = against_paired_runs(evidence, history, candidate)
    else:
        result = against_history(evidence, history, candidate, axis.logarithmic & (known > 1), weights)

    young = known < LEVEL_COMMITS
    base = newest_values(history)[-1]
    wanted = young | (majority(candidate) - base >= LARGE_MOVE)
    base_range = axis.transform(repeats_range(evidence.baseline_repeats, evidence.baseline_interval, wanted))
    new_range = axis.transform(repeats_range(evidence.candidate_repeats, evidence.candidate_interval, wanted))
    gaps = gaps_between(base_range, new_range)
    if young.any():
        first = against_one_commit(base, candidate, gaps)
        # A second commit must not hide what one commit would show, unless it shows that much noise.
        clear = (
            young & (columns.median(candidate) - result.level > 3 * result.noise) & (result.loss_excess < 0)
        )
        result = replace(result, doubtful=result.doubtful | clear & first.doubtful)
        result = result.replaced((known == 1) | clear & (first.loss_excess >= 0), first)
    if not evidence.paired or (known == 1).all():
        result = flag_large_moves(result, evidence, history, candidate, gaps[0])
    result = hold_back_bursts(result, evidence, axis, _may_run_again(evidence))
    if evidence.is_count.any():
        result = result.replaced(*exact_counts(evidence, history, candidate, base_range, new_range))
    return result


@reusable
def _on_axis(history: Floats, sign: Floats, logarithmic: Bools, size: Floats) -> Floats:
    return Axis(sign, logarithmic, size).transform(history)


def _decide(evidence: Evidence, axis: Axis, result: Assessment) -> Judgement:
    """Applies the floors, and turns the assessment into calls and limits in each series' unit."""
    level, value = _as_measured(axis.restore(result.level), evidence), columns.median(evidence.candidate)
    relative_floor = np.where(np.isnan(evidence.relative_floor), result.floor, evidence.relative_floor)
    floor = np.maximum(evidence.absolute_floor, relative_floor * np.abs(level))
    floor = np.maximum(floor, rounding_floor(evidence, result.noise))
    # A move of exactly the floor counts, and no move at all does not.
    floor = np.maximum(floor - EPSILON * np.abs(level), 2 * EPSILON * np.abs(level) + np.finfo(float).tiny)
    moves = (evidence.candidate - level) * axis.sign
    floor_excess = majority(moves) - floor

    regressed = (result.loss_excess >= 0) & (floor_excess >= 0)
    improved = (result.gain_excess >= 0) & (majority(-moves) >= floor)
    suspect = result.doubtful & _may_run_again(evidence) & (columns.mean(moves) >= floor)
    small = (np.fmax(result.loss_excess, result.gain_excess) >= 0) & (value != level)
    others = OtherRows.of(evidence, axis, result)
    left_behind = others.left_behind & ~suspect
    cases, calls, bases = zip(
        (regressed, Call.REGRESSED, result.basis_if_changed),
        (left_behind, Call.INSUFFICIENT, Basis.UNLIKE_HISTORY),
        (improved, Call.IMPROVED, result.basis_if_changed),
        (suspect, Call.SUSPECT, Basis.NEEDS_CONFIRMATION),
        (result.unproven & ~(result.loss_excess >= 0), Call.INSUFFICIENT, Basis.TOO_LITTLE_HISTORY),
        (small, Call.STABLE, Basis.BELOW_FLOOR),
        strict=True,
    )

    point = axis.transform(value)
    short_of_floor = axis.transform(level + floor * axis.sign) - majority(axis.transform(evidence.candidate))
    improved_alone = improved & (result.basis_if_changed != Basis.WHOLE_RUN_SHIFTED)
    head_start = np.where(regressed, 0, others.head_start(improved_alone))
    return Judgement(
        call=np.select(cases, calls, Call.STABLE),
        basis=np.select(cases, bases, result.basis_if_stable),
        level=level,
        value=value,
        limit=axis.restore(point + np.maximum(-result.loss_excess, short_of_floor) + head_start),
        noise=np.where(
            axis.logarithmic, result.noise, columns.divide(result.noise * axis.size, np.abs(level))
        ),
        z_score=columns.divide(result.level - point, np.where(result.noise > EPSILON, result.noise, 0)),
    )


def _may_run_again(evidence: Evidence) -> Bools:
    last_run = SETTLED_AFTER_ROUNDS if evidence.paired else SETTLED_AFTER_RUNS
    return columns.count(evidence.candidate) < last_run


def _as_measured(level: Floats, evidence: Evidence) -> Floats:
    """Undoes the logarithm's rounding, so that a count of 3 is not reported as 3.0000000000000004."""
    newest = newest_values(evidence.history)[-1]
    return np.where(np.isclose(level, newest, rtol=EPSILON, atol=0), newest, level)


def _one_row_per_commit(evidence: Evidence) -> Evidence:
    """Returns the evidence with the runs of each commit replaced by their median.

    Re-runs mostly share a host, so counting each would hide the noise and outvote the other commits.
    With only a few commits the re-runs are most of what is known about the noise, and they stay.
    """
    _, firsts = np.unique(evidence.history_commit, return_index=True)
    if len(firsts) < LEVEL_COMMITS or len(firsts) == len(evidence.history):
        return evidence
    return replace(
        evidence,
        history=columns.medians_by_commit(evidence.history, evidence.history_commit),
        history_commit=evidence.history_commit[firsts],
        history_age_seconds=evidence.history_age_seconds[firsts],
        level_start=np.searchsorted(firsts, evidence.level_start, side="right") - 1,
    )
