"""Series that take few values: counts that repeat exactly, and measurements that were rounded."""

import numpy as np

from benchgate.model.arrays import Bools, Floats
from benchgate.stats import columns
from benchgate.stats.columns import largest, majority, smallest
from benchgate.stats.evidence import Basis, Evidence
from benchgate.stats.rule.assessment import COUNT_FLOOR, EPSILON, Assessment
from benchgate.stats.rule.noise import LEVEL_COMMITS, newest_values, spikes_of

# A large count shifts by a few parts in ten thousand with a longer path or one more environment variable.
EXACT_FLOOR = 0.001
# Bytes per operation and peak memory jitter by less than this between runs, when they jitter at all.
JITTER = 0.05

# Values one step apart may be all but equal, and two steps apart they are not.
STEPS_TO_CHANGE = 1.5


def exact_counts(
    evidence: Evidence, history: Floats, candidate: Floats, base_range: Floats, candidate_range: Floats
) -> tuple[Bools, Assessment]:
    """Returns which series are exact counts, and their assessment. Values and ranges are on the axis."""
    values = newest_values(history)
    commits, newest = columns.count(values), values[-1]
    moves = np.abs(np.diff(values, axis=0))
    # One excursion is a change that was reverted; more are noise.
    steady = (2 * np.count_nonzero(moves == 0, axis=0) >= commits - 1) & (
        np.count_nonzero(spikes_of(values), axis=0) < 2
    )
    spread = np.nan_to_num(np.fmax(np.ptp(base_range, axis=0), np.ptp(candidate_range, axis=0)))
    repeated = (np.ptp(base_range, axis=0) == 0) | (np.ptp(candidate_range, axis=0) == 0)
    # Repeats that agree exactly make a count exact even if every commit so far has changed it.
    steady |= repeated & (spread == 0) & (commits < LEVEL_COMMITS) & ~evidence.is_bytes
    rows = evidence.is_count & (steady | _moves_in_steps(moves)) & ((commits > 1) | (spread < JITTER / 2))

    reruns_agree = (columns.count(candidate) > 1) & (largest(candidate) == smallest(candidate))
    proven = (commits > 1) | (spread == 0) & (~evidence.is_bytes | repeated | reruns_agree)
    threshold = np.where(proven, 0, JITTER)
    series = len(newest)
    return rows, Assessment(
        level=newest,
        noise=np.where(proven, 0, np.nan),
        floor=np.where(steady, EXACT_FLOOR, COUNT_FLOOR),
        loss_excess=majority(candidate - newest) - threshold,
        gain_excess=majority(newest - candidate) - threshold,
        doubtful=columns.mean(candidate - newest) > threshold / 2,
        unproven=np.zeros(series, np.bool_),
        basis_if_changed=np.where(proven, Basis.CONSTANT_MOVED, Basis.BEYOND_NOISE),
        basis_if_stable=np.full(series, Basis.WITHIN_NOISE),
    )


def rounding_floor(evidence: Evidence, noise: Floats) -> Floats:
    """Returns the smallest move, in each series' unit, that is more than rounding. Zero for exact counts.

    Rounding comes from a printed last digit, or from a total that was spread over the iterations.
    """
    base = newest_values(evidence.history)[-1]
    margin = largest(np.abs(evidence.baseline_interval - base))
    # A count's stated margin holds however often it has repeated: so does the number of iterations.
    is_amortised = evidence.is_bytes | evidence.is_measured & ~(noise > EPSILON)
    digit = _last_digit(evidence, base, margin)
    return np.nan_to_num(np.fmax(np.where(is_amortised, margin, 0), STEPS_TO_CHANGE * digit))


def _moves_in_steps(moves: Floats) -> Bools:
    """Returns which series are still but for a change and its revert, or two such pairs if they are large."""
    changes = np.count_nonzero(moves > EXACT_FLOOR, axis=0)
    large = changes == np.count_nonzero(moves > 2 * JITTER, axis=0)
    mostly_still = 2 * changes <= columns.count(moves)
    return np.asarray(np.where(mostly_still, changes <= 2 + 2 * large, large & (changes == 1)))


def _last_digit(evidence: Evidence, base: Floats, margin: Floats) -> Floats:
    """Returns what the last printed digit of a coarse measurement is worth, such as 0.001 for 0.011, or NaN."""
    values = np.vstack([base, evidence.candidate])
    # 100 and 200 may have three good digits, so only a stated margin or a zero shows that there is just one.
    stated = _decade(margin)
    unstated = np.where(base == 0, _decade(largest(values)), _decade(np.abs(base)) / 10)
    unstated = np.where((base == 0) & (margin > 0), np.nan, unstated)
    digit = np.fmax(*(np.where(_are_multiples(values, each), each, np.nan) for each in (stated, unstated)))
    is_rounded = evidence.is_timing | ~evidence.is_count & (base % 1 > 0)
    return np.where(is_rounded, digit, np.nan)


def _decade(values: Floats) -> Floats:
    return np.asarray(10 ** np.floor(np.log10(values) + 1e-9))


def _are_multiples(values: Floats, step: Floats) -> Bools:
    return np.asarray(largest(np.abs(values / step - np.round(values / step))) < 1e-6)
