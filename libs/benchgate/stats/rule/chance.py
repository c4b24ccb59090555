"""How far chance alone moves a row, given how many rows get a try and how well their noise is known."""

from statistics import NormalDist

import numpy as np

from benchgate.model.arrays import Floats

# The share of unchanged pull requests that may block on well-behaved noise. Real spikes use up the rest.
CHANCE = 0.03
# However alike the rows look, the others never count for more than this many degrees of freedom.
MOST_BORROWED_FREEDOM = 20


def normal_quantile(chance: float) -> float:
    return -NormalDist().inv_cdf(chance)


def student_quantile(chance: float, freedom: Floats) -> Floats:
    """Wallace's approximation (1959), inverted; SciPy takes longer to import than a check takes to run."""
    widths = normal_quantile(chance) * (8 * freedom + 3) / (8 * freedom + 1)
    quantile: Floats = np.sqrt(freedom * np.expm1(widths**2 / freedom))
    return quantile


def chance_margin(error: Floats, freedom: Floats, chance: float) -> Floats:
    """The move that a row with this estimated standard error passes with this chance.

    A few runs say little about one row's noise, so rows borrow from each other as far as their noise
    is alike. This is Smyth's moderated t (2004), with short series for digamma and trigamma.
    """
    usable = (error > 0) & (freedom > 0)
    borrowed = typical = 0.0
    if usable.sum() > 2:
        own = freedom[usable]
        logs = 2 * np.log(error[usable]) + _log_variance_bias(own)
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


def _log_variance_bias(freedom: Floats) -> Floats:
    return 1 / freedom + 1 / (3 * freedom**2)
