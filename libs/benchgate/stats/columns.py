"""Statistics of each column of a matrix, skipping NaN. NumPy's nan-functions loop over columns, and warn."""

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints


def count(values: Floats) -> Ints:
    return np.asarray(np.count_nonzero(~np.isnan(values), axis=0), np.int64)


def divide(top: Floats, bottom: Floats | Ints) -> Floats:
    """Returns the quotient, or NaN where the divisor is zero."""
    return top / np.where(bottom == 0, np.nan, bottom)


def mean(values: Floats) -> Floats:
    return divide(np.nansum(values, axis=0), count(values))


def standard_deviation(values: Floats) -> Floats:
    """Returns the sample standard deviation, which is exactly zero for a constant column."""
    shifted = values - smallest(values)
    squares = np.nansum((shifted - mean(shifted)) ** 2, axis=0)
    return np.sqrt(divide(squares, np.maximum(count(values) - 1, 0)))


def quantiles(values: Floats, *shares: float) -> Floats:
    """Returns the quantiles as [share, column], interpolated as np.quantile does."""
    if not len(values):
        return np.full((len(shares), values.shape[1]), np.nan)
    ordered = np.sort(values, axis=0)
    position = np.outer(shares, np.maximum(count(values) - 1, 0))
    below = np.take_along_axis(ordered, np.floor(position).astype(np.int64), axis=0)
    above = np.take_along_axis(ordered, np.ceil(position).astype(np.int64), axis=0)
    return np.asarray(below + (above - below) * (position % 1))


def median(values: Floats) -> Floats:
    return np.asarray(quantiles(values, 0.5)[0])


def holes_first(missing: Bools) -> Ints:
    """Returns the row order that moves each column's missing values to the top."""
    return np.argsort(~missing, axis=0, kind="stable")


def close_holes(values: Floats) -> Floats:
    """Returns the values with each column's NaN moved to the top, so that all end at the last row."""
    return np.take_along_axis(values, holes_first(np.isnan(values)), axis=0)


def relative_steps(values: Floats) -> Floats:
    """Returns how far each row is from the one before it, as a fraction of the newer one."""
    return np.abs(divide(np.diff(values, axis=0), values[1:]))


def largest(values: Floats) -> Floats:
    return np.asarray(np.fmax.reduce(values, axis=0, initial=np.nan))


def smallest(values: Floats) -> Floats:
    return np.asarray(np.fmin.reduce(values, axis=0, initial=np.nan))


def majority(runs: Floats) -> Floats:
    """Returns the highest value that more than half of the runs reach."""
    return at_rank(np.sort(runs, axis=0), (count(runs) - 1) // 2)


def lower_quartile(values: Floats) -> Floats:
    """Returns the value that three in four reach, without interpolation. Zero for a lone value."""
    size = count(values)
    if not len(values):
        return np.zeros(len(size))
    return np.where(size > 1, at_rank(np.sort(values, axis=0), size // 4), 0)


def median_of_others(values: Floats) -> Floats:
    """Returns, for each entry, the median of the rest of its column."""
    ordered, size = np.sort(values, axis=0), count(values)

    def without_own(rank: Ints) -> Floats:
        here = at_rank(ordered, rank)
        return np.where(values <= here, at_rank(ordered, rank + 1), here)

    # An entry that is itself missing takes nothing away, so it gets the plain median.
    others = (without_own((size - 2) // 2) + without_own((size - 1) // 2)) / 2
    middle = (at_rank(ordered, (size - 1) // 2) + at_rank(ordered, size // 2)) / 2
    return np.where(size < 2, np.nan, np.where(np.isnan(values), middle, others))


def at_rank(ordered: Floats, rank: Ints) -> Floats:
    """Returns each sorted column's value at its own zero-based rank."""
    return np.asarray(np.take_along_axis(ordered, np.clip(rank, 0, len(ordered) - 1)[None], axis=0)[0])
