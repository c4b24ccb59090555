"""Picks the best evidence that each series has, applies the floors, and gives the calls."""

from dataclasses import replace

import numpy as np

from benchgate.model.arrays import Bools, Floats
from benchgate.model.limits import SETTLED_AFTER_ROUNDS, SETTLED_AFTER_RUNS
from benchgate.stats import columns
from benchgate.stats.evidence import Basis, Call, Evidence, Judgement
from benchgate.stats.rule.axis import HAIR, Axis
from benchgate.stats.rule.bursts import allowing_for_bursts
from benchgate.stats.rule.commits import one_row_per_commit
from benchgate.stats.rule.counts import exact_counts
from benchgate.stats.rule.finding import GROSS, Finding
from benchgate.stats.rule.first_days import against_one_commit
from benchgate.stats.rule.from_history import from_history
from benchgate.stats.rule.gross import with_gross_moves
from benchgate.stats.rule.neighbours import Neighbours
from benchgate.stats.rule.order import majority
from benchgate.stats.rule.paired import in_turns
from benchgate.stats.rule.repeats import gaps_between, repeats_range
from benchgate.stats.rule.rounding import rounding_floor
from benchgate.stats.rule.track import LEVEL_COMMITS, window_of


def judge(evidence: Evidence) -> Judgement:
    # Every test is computed for all series at once, and gives NaN for those that it does not apply to.
    with np.errstate(all="ignore"):
        evidence = one_row_per_commit(evidence)
        axis = Axis.of(evidence)
        return _call(evidence, axis, _find(evidence, axis))


def _find(evidence: Evidence, axis: Axis) -> Finding:
    history, candidate = axis.place(evidence.history), axis.place(evidence.candidate)
    known = columns.count(history)
    if evidence.paired:
        finding = in_turns(evidence, history, candidate)
    else:
        finding = from_history(evidence, history, candidate, axis.logarithmic & (known > 1))

    young = known < LEVEL_COMMITS
    base = window_of(history)[-1]
    wanted = young | (majority(candidate) - base >= GROSS)
    base_range = axis.place(repeats_range(evidence.baseline_repeats, evidence.baseline_interval, wanted))
    new_range = axis.place(repeats_range(evidence.candidate_repeats, evidence.candidate_interval, wanted))
    gaps = gaps_between(base_range, new_range)
    if young.any():
        first = against_one_commit(base, candidate, gaps)
        # A second commit must not hide what one commit would show, unless it shows that much noise.
        clear = (
            young & (columns.median(candidate) - finding.level > 3 * finding.noise) & (finding.past_worse < 0)
        )
        finding = replace(finding, doubtful=finding.doubtful | clear & first.doubtful)
        finding = finding.overruled((known == 1) | clear & (first.past_worse >= 0), first)
    if not evidence.paired or (known == 1).all():
        finding = with_gross_moves(finding, evidence, history, candidate, gaps[0])
    finding = allowing_for_bursts(finding, evidence, axis, _may_run_again(evidence))
    if evidence.is_count.any():
        finding = finding.overruled(*exact_counts(evidence, history, candidate, base_range, new_range))
    return finding


def _call(evidence: Evidence, axis: Axis, finding: Finding) -> Judgement:
    level, value = _as_measured(axis.read(finding.level), evidence), columns.median(evidence.candidate)
    relative_floor = np.where(np.isnan(evidence.relative_floor), finding.floor, evidence.relative_floor)
    floor = np.maximum(evidence.absolute_floor, relative_floor * np.abs(level))
    floor = np.maximum(floor, rounding_floor(evidence, finding.noise))
    # A move of exactly the floor counts, and no move at all does not.
    floor = np.maximum(floor - HAIR * np.abs(level), 2 * HAIR * np.abs(level) + np.finfo(float).tiny)
    moves = (evidence.candidate - level) * axis.sign
    past_floor = majority(moves) - floor

    regressed = (finding.past_worse >= 0) & (past_floor >= 0)
    improved = (finding.past_better >= 0) & (majority(-moves) >= floor)
    suspect = finding.doubtful & _may_run_again(evidence) & (columns.mean(moves) >= floor)
    small = (np.fmax(finding.past_worse, finding.past_better) >= 0) & (value != level)
    neighbours = Neighbours.of(evidence, axis, finding)
    left_behind = neighbours.left_behind & ~suspect
    cases, calls, bases = zip(
        (regressed, Call.REGRESSED, finding.basis_if_changed),
        (left_behind, Call.INSUFFICIENT, Basis.UNLIKE_HISTORY),
        (improved, Call.IMPROVED, finding.basis_if_changed),
        (suspect, Call.SUSPECT, Basis.NEEDS_CONFIRMATION),
        (finding.unproven, Call.INSUFFICIENT, Basis.TOO_LITTLE_HISTORY),
        (small, Call.STABLE, Basis.BELOW_FLOOR),
        strict=True,
    )

    place = axis.place(value)
    short_of_floor = axis.place(level + floor * axis.sign) - majority(axis.place(evidence.candidate))
    improved_alone = improved & (finding.basis_if_changed != Basis.WHOLE_RUN_SHIFTED)
    head_start = np.where(regressed, 0, neighbours.head_start(improved_alone))
    return Judgement(
        call=np.select(cases, calls, Call.STABLE),
        basis=np.select(cases, bases, finding.basis_if_stable),
        level=level,
        value=value,
        limit=axis.read(place + np.maximum(-finding.past_worse, short_of_floor) + head_start),
        noise=np.where(
            axis.logarithmic, finding.noise, columns.divide(finding.noise * axis.size, np.abs(level))
        ),
        z_score=columns.divide(finding.level - place, np.where(finding.noise > HAIR, finding.noise, 0)),
    )


def _may_run_again(evidence: Evidence) -> Bools:
    last_run = SETTLED_AFTER_ROUNDS if evidence.paired else SETTLED_AFTER_RUNS
    return columns.count(evidence.candidate) < last_run


def _as_measured(level: Floats, evidence: Evidence) -> Floats:
    """Undoes the logarithm's rounding, so that a count of 3 is not reported as 3.0000000000000004."""
    newest = window_of(evidence.history)[-1]
    return np.where(np.isclose(level, newest, rtol=HAIR, atol=0), newest, level)
