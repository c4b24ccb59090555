"""Moderated t-tests: the test for paired runs, and the margin for chance that the other tests use too."""

from statistics import NormalDist

import numpy as np

from benchgate.model.arrays import Floats, Ints
from benchgate.stats import columns
from benchgate.stats.columns import at_rank, largest, smallest
from benchgate.stats.defaults import TIMING_FLOOR
from benchgate.stats.evidence import Basis, Evidence
from benchgate.stats.rule.assessment import COUNT_FLOOR, LARGE_MOVE, Assessment

# Per pull request and test. There are two tests, and each added round is another try.
PAIRED_CHANCE = 0.01
# From this many rounds on, a side's best and worst are clipped, so that one disturbed run hides nothing.
ROUNDS_TO_CLIP = 5
# A row that is this many standard errors worse is worth another round.
DOUBTFUL_ERRORS = 2.5

# The share of unchanged pull requests that may block on well-behaved noise. Real spikes use up the rest.
CHANCE = 0.03
# However alike the rows look, the others never count for more than this many degrees of freedom.
MOST_BORROWED_FREEDOM = 20


def against_paired_runs(evidence: Evidence, base: Floats, candidate: Floats) -> Assessment:
    """Assesses the candidate against runs of the base that were made in turns with it, on one machine.

    There are two tests: the unpaired one knows the noise better, and the paired one cancels a drifting machine.
    """
    chance = PAIRED_CHANCE * evidence.chance_share / base.shape[1]
    level, base_error, base_freedom = _trimmed_mean(base)
    value, value_error, value_freedom = _trimmed_mean(candidate)
    move, error = value - level, np.hypot(base_error, value_error)
    margin = chance_margin(error, base_freedom + value_freedom, chance)

    rounds = min(len(base), len(candidate))
    round_move, round_error, round_freedom = _trimmed_mean(candidate[-rounds:] - base[-rounds:])
    round_margin = chance_margin(round_error, round_freedom, chance)

    # Sides this far apart need no estimate of the noise.
    far_worse = smallest(candidate) - largest(base) - LARGE_MOVE
    far_better = smallest(base) - largest(candidate) - LARGE_MOVE
    unlikely = (move > DOUBTFUL_ERRORS * error) | (round_move > DOUBTFUL_ERRORS * round_error)
    # One disturbed run inflates the error, but leaves the medians where they were.
    noise = 1.48 * columns.median(
        np.abs(np.vstack([side - columns.median(side) for side in (base, candidate)]))
    )
    unlikely |= columns.median(candidate) - columns.median(base) > 2 * DOUBTFUL_ERRORS * noise
    series = len(level)
    return Assessment(
        level=np.where(round_margin < margin, columns.median(candidate) - round_move, columns.median(base)),
        noise=error * np.sqrt(columns.count(base) / 2),
        floor=np.where(evidence.is_count, COUNT_FLOOR, TIMING_FLOOR),
        loss_excess=largest(np.array([move - margin, round_move - round_margin, far_worse])),
        gain_excess=largest(np.array([-move - margin, -round_move - round_margin, far_better])),
        doubtful=unlikely,
        unproven=np.zeros(series, np.bool_),
        basis_if_changed=np.full(series, Basis.BEYOND_NOISE),
        basis_if_stable=np.full(series, Basis.WITHIN_NOISE),
    )


def chance_margin(error: Floats, freedom: Floats, chance: float) -> Floats:
    """Returns the move that a row with this estimated standard error passes with this chance.

    A few runs say little about one row's noise, so rows borrow from each other as far as their noise
    is alike. This is Smyth's moderated t (2004), with short series for digamma and trigamma.
    """
    usable = (error > 0) & (freedom > 0)
    borrowed = typical = 0.0
    if usable.sum() > 2:
        own = freedom[usable]
        logs = 2 * np.log(error[usable]) + (1 / own + 1 / (3 * own**2))
        # The scatter of a few rows is itself uncertain, so lean towards their being unlike.
        scatter = logs.var(ddof=1) * (1 + 2 / np.sqrt(len(logs)))
        unlikeness = scatter - np.mean(2 / own + 2 / own**2 + 1 / own**3)
        borrowed = min(2 / max(unlikeness, 2 / MOST_BORROWED_FREEDOM), own.sum() / 2)
        typical = np.exp(logs.mean())
    variance = (freedom * error**2 + borrowed * typical) / (freedom + borrowed)
    # Borrowing never makes a row out to be quieter than it has shown itself to be.
    shared = student_quantile(chance, freedom + borrowed) * np.maximum(np.sqrt(variance), error)
    # Nor does it hold back a row that can speak for itself. That is a second try, so it gets less chance.
    alone = student_quantile(chance / 4, freedom) * error
    return np.where(error > 0, np.fmin(shared, alone), shared)


def normal_quantile(chance: float) -> float:
    """Returns the z-score that is exceeded with this chance."""
    return -NormalDist().inv_cdf(chance)


def student_quantile(chance: float, freedom: Floats) -> Floats:
    """Returns the t-score that is exceeded with this chance, by Wallace's approximation (1959).

    Importing scipy.special would add a sixth to a whole check without a server (benchmarks/scipy_speed.py).
    This is within 1% of SciPy from 10 degrees of freedom, and errs against blocking below that, far so under 3.
    """
    widths = normal_quantile(chance) * (8 * freedom + 3) / (8 * freedom + 1)
    quantile: Floats = np.sqrt(freedom * np.expm1(widths**2 / freedom))
    return quantile


def _trimmed_mean(runs: Floats) -> tuple[Floats, Floats, Floats]:
    """Returns Yuen's trimmed mean, its standard error and its degrees of freedom."""
    count = columns.count(runs)
    trimmed: Ints = (count >= ROUNDS_TO_CLIP).astype(np.int64)
    ordered = np.sort(runs, axis=0)
    low, high = at_rank(ordered, trimmed), at_rank(ordered, count - 1 - trimmed)
    clipped, kept = np.clip(runs, low, high), count - 2 * trimmed
    mean = (columns.total(clipped) - trimmed * (low + high)) / kept
    error = columns.standard_deviation(clipped) * np.sqrt((count - 1) / (kept * (kept - 1)))
    return mean, error, kept - 1.0
