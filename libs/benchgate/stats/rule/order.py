"""The order statistics that only the default rule needs. They run down the first axis and skip NaN."""

import numpy as np

from benchgate.model.arrays import Floats, Ints
from benchgate.stats import columns

_FAR = 10  # on the rule's axis, further than any limit


def largest(values: Floats) -> Floats:
    return np.asarray(np.fmax.reduce(values, axis=0, initial=np.nan))


def smallest(values: Floats) -> Floats:
    return np.asarray(np.fmin.reduce(values, axis=0, initial=np.nan))


def majority(runs: Floats) -> Floats:
    """The highest value that more than half of the runs reach."""
    return at_rank(np.sort(runs, axis=0), (columns.count(runs) - 1) // 2)


def lower_quartile(values: Floats) -> Floats:
    """The value that three in four reach, so that raising most of them leaves it be. Zero for a lone value."""
    count = columns.count(values)
    if not len(values):
        return np.zeros(len(count))
    return np.where(count > 1, at_rank(np.sort(values, axis=0), count // 4), 0)


def with_one_slowed(moves: Floats, keys: Floats) -> Floats:
    """The moves, with the one that has the smallest key put far past all the rest."""
    if not len(moves):
        return moves
    chosen = np.argmin(np.nan_to_num(keys, nan=np.inf), axis=0)
    return np.where(np.arange(len(moves))[:, None] == chosen, largest(moves) + _FAR, moves)


def median_of_others(values: Floats) -> Floats:
    """For each entry, the median of the rest of its column, so that no row vouches for itself."""
    ordered, count = np.sort(values, axis=0), columns.count(values)

    def without_own(rank: Ints) -> Floats:
        here = at_rank(ordered, rank)
        return np.where(values <= here, at_rank(ordered, rank + 1), here)

    # An entry that is itself missing takes nothing away, so it gets the plain median.
    others = (without_own((count - 2) // 2) + without_own((count - 1) // 2)) / 2
    middle = (at_rank(ordered, (count - 1) // 2) + at_rank(ordered, count // 2)) / 2
    return np.where(count < 2, np.nan, np.where(np.isnan(values), middle, others))


def at_rank(ordered: Floats, rank: Ints) -> Floats:
    return np.asarray(np.take_along_axis(ordered, np.clip(rank, 0, len(ordered) - 1)[None], axis=0)[0])
