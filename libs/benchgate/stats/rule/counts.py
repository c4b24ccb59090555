"""Counts that repeat exactly, such as allocations and instructions: they have no noise to allow for."""

import numpy as np

from benchgate.model.arrays import Bools, Floats
from benchgate.stats import columns
from benchgate.stats.evidence import Basis, Evidence
from benchgate.stats.rule.finding import COUNT_FLOOR, Finding
from benchgate.stats.rule.order import largest, majority, smallest
from benchgate.stats.rule.track import LEVEL_COMMITS, spikes_of, window_of

# A large count shifts by a few parts in ten thousand with a longer path or one more environment variable.
EXACT_FLOOR = 0.001
# Bytes per operation and peak memory jitter by less than this between runs, when they jitter at all.
JITTER = 0.05


def exact_counts(
    evidence: Evidence, history: Floats, candidate: Floats, base_range: Floats, candidate_range: Floats
) -> tuple[Bools, Finding]:
    """Which series are such counts, and the finding for them. Values and ranges are places on the axis."""
    values = window_of(history)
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
    bar = np.where(proven, 0, JITTER)
    series = len(newest)
    return rows, Finding(
        level=newest,
        noise=np.where(proven, 0, np.nan),
        floor=np.where(steady, EXACT_FLOOR, COUNT_FLOOR),
        past_worse=majority(candidate - newest) - bar,
        past_better=majority(newest - candidate) - bar,
        doubtful=columns.mean(candidate - newest) > bar / 2,
        unproven=np.zeros(series, np.bool_),
        basis_if_changed=np.where(proven, Basis.CONSTANT_MOVED, Basis.BEYOND_NOISE),
        basis_if_stable=np.full(series, Basis.WITHIN_NOISE),
    )


def _moves_in_steps(moves: Floats) -> Bools:
    """All but still, apart from a change and its undoing, or two of them that are too large for flicker."""
    changes = np.count_nonzero(moves > EXACT_FLOOR, axis=0)
    large = changes == np.count_nonzero(moves > 2 * JITTER, axis=0)
    mostly_still = 2 * changes <= columns.count(moves)
    return np.asarray(np.where(mostly_still, changes <= 2 + 2 * large, large & (changes == 1)))
