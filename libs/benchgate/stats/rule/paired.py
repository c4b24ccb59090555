"""Judges runs of the candidate against runs of the base made in turns with them, on one machine."""

import numpy as np

from benchgate.model.arrays import Floats, Ints
from benchgate.stats import columns
from benchgate.stats.evidence import Basis, Evidence
from benchgate.stats.rule.chance import chance_margin
from benchgate.stats.rule.finding import COUNT_FLOOR, GROSS, TIMING_FLOOR, Finding
from benchgate.stats.rule.order import at_rank, largest, smallest

# Per pull request and test. There are two tests, and each added round is another try.
CHANCE = 0.01
# From this many rounds on, a side's best and worst are clipped, so that one disturbed run hides nothing.
ROUNDS_TO_CLIP = 5
# A row that is this many standard errors worse is worth another round.
DOUBTFUL_ERRORS = 2.5


def in_turns(evidence: Evidence, base: Floats, candidate: Floats) -> Finding:
    """Two t-tests: side against side knows the noise better, and round by round cancels a drifting machine."""
    chance = CHANCE * evidence.budget_share / base.shape[1]
    level, base_error, base_freedom = _mean(base)
    value, value_error, value_freedom = _mean(candidate)
    move, error = value - level, np.hypot(base_error, value_error)
    margin = chance_margin(error, base_freedom + value_freedom, chance)

    rounds = min(len(base), len(candidate))
    round_move, round_error, round_freedom = _mean(candidate[-rounds:] - base[-rounds:])
    round_margin = chance_margin(round_error, round_freedom, chance)

    # Sides this far apart need no estimate of the noise.
    gross_worse = smallest(candidate) - largest(base) - GROSS
    gross_better = smallest(base) - largest(candidate) - GROSS
    unlikely = (move > DOUBTFUL_ERRORS * error) | (round_move > DOUBTFUL_ERRORS * round_error)
    # One disturbed run inflates the error, but leaves the medians where they were.
    noise = 1.48 * columns.median(np.abs(np.vstack([_about_median(base), _about_median(candidate)])))
    unlikely |= columns.median(candidate) - columns.median(base) > 2 * DOUBTFUL_ERRORS * noise
    series = len(level)
    return Finding(
        level=np.where(round_margin < margin, columns.median(candidate) - round_move, columns.median(base)),
        noise=error * np.sqrt(columns.count(base) / 2),
        floor=np.where(evidence.is_count, COUNT_FLOOR, TIMING_FLOOR),
        past_worse=largest(np.array([move - margin, round_move - round_margin, gross_worse])),
        past_better=largest(np.array([-move - margin, -round_move - round_margin, gross_better])),
        doubtful=unlikely,
        unproven=np.zeros(series, np.bool_),
        basis_if_changed=np.full(series, Basis.BEYOND_NOISE),
        basis_if_stable=np.full(series, Basis.WITHIN_NOISE),
    )


def _mean(runs: Floats) -> tuple[Floats, Floats, Floats]:
    """Yuen's trimmed mean, its standard error and its degrees of freedom."""
    count = columns.count(runs)
    trimmed: Ints = (count >= ROUNDS_TO_CLIP).astype(np.int64)
    ordered = np.sort(runs, axis=0)
    low, high = at_rank(ordered, trimmed), at_rank(ordered, count - 1 - trimmed)
    clipped, kept = np.clip(runs, low, high), count - 2 * trimmed
    mean = (np.nansum(clipped, axis=0) - trimmed * (low + high)) / kept
    error = columns.standard_deviation(clipped) * np.sqrt((count - 1) / (kept * (kept - 1)))
    return mean, error, kept - 1.0


def _about_median(runs: Floats) -> Floats:
    return runs - columns.median(runs)
