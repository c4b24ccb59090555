"""Statistics of each column of a matrix, skipping NaN. NumPy's nan-functions loop over columns, and warn."""

import numpy as np

from benchgate.model.arrays import Floats, Ints


def count(values: Floats) -> Ints:
    missing = np.isnan(values)
    return len(values) - (missing.sum(axis=0) if missing.any() else np.zeros(values.shape[1:], np.int64))


def divide(top: Floats, bottom: Floats | Ints) -> Floats:
    """Returns the quotient, or NaN where the divisor is zero."""
    return top / np.where(bottom == 0, np.nan, bottom)


def total(values: Floats) -> Floats:
    sums = values.sum(axis=0)  # np.nansum copies the values, even if none is missing
    return np.asarray(np.nansum(values, axis=0) if np.isnan(sums).any() else sums)


def mean(values: Floats) -> Floats:
    return divide(total(values), count(values))


def standard_deviation(values: Floats) -> Floats:
    """Returns the sample standard deviation, which is exactly zero for a constant column."""
    shifted = values - smallest(values)
    squares = total((shifted - mean(shifted)) ** 2)
    return np.sqrt(divide(squares, np.maximum(count(values) - 1, 0)))


def quantiles(values: Floats, *shares: float) -> Floats:
    """Returns the quantiles as [share, column], interpolated as np.quantile does."""
    ordered = np.sort(values, axis=0)
    if not len(ordered):
        return np.full((len(shares), ordered.shape[1]), np.nan)
    position = np.outer(shares, np.maximum(count(ordered) - 1, 0))
    whole = position.astype(np.int64)
    below, above = in_rows(ordered, whole), in_rows(ordered, whole + (position > whole))
    return np.asarray(below + (above - below) * (position - whole))


def median(values: Floats) -> Floats:
    return np.asarray(quantiles(values, 0.5)[0])


def medians_by_commit(values: Floats, commits: Ints) -> Floats:
    """Returns the median of each commit's rows. `commits` numbers the rows, in rising order."""
    _, firsts, sizes = np.unique(commits, return_index=True, return_counts=True)
    medians = values[firsts]
    for commit in np.flatnonzero(sizes > 1):
        medians[commit] = median(values[firsts[commit] :][: sizes[commit]])
    return medians


def close_holes(values: Floats) -> Floats:
    """Returns the values with each column's NaN moved to the top, so that all end at the last row."""
    missing = np.isnan(values)
    gapped = (missing[1:] > missing[:-1]).any(axis=0)
    if not gapped.any():
        return np.ascontiguousarray(values)
    closed = values.copy()
    closed[:, gapped] = in_rows(values[:, gapped], np.argsort(~missing[:, gapped], axis=0, kind="stable"))
    return closed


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
    return medians_with_and_without(values)[1]


def medians_with_and_without(values: Floats) -> tuple[Floats, Floats]:
    """Returns each column's `median`, and `median_of_others`."""
    size = count(values)
    below, middle, above = _around_middle(values, size)
    is_even = size % 2 == 0
    low, high = np.where(is_even, below, middle), np.where(is_even, middle, above)
    # Taking an entry from the lower half moves the middle up, and one from the upper half moves it down.
    others = np.where(values <= low, (below + high) / 2, (below + low) / 2)
    others = np.where(values <= below, (middle + high) / 2, others)
    if (size < len(values)).any():  # an entry that is missing takes nothing away, so it gets the plain median
        others = np.where(np.isnan(values), (low + middle) / 2, others)
    others[:, size < 2] = np.nan
    return np.where(size > 1, low + (middle - low) / 2, middle), others


def _around_middle(values: Floats, size: Ints) -> tuple[Floats, Floats, Floats]:
    """Returns each column's value at the rank `size // 2`, between its neighbours. Sorting would take twice as long."""
    middle = len(values) // 2
    if (size < len(values)).any():
        # NaN sorts last, so as many holes go first as bring every column's middle to the same row.
        missing = np.isnan(values)
        values = np.where(missing & (missing.cumsum(axis=0) <= middle - size // 2), -np.inf, values)
    parted = np.partition(values, middle, axis=0)
    return largest(parted[:middle]), parted[middle], smallest(parted[middle + 1 :])


def at_rank(ordered: Floats, rank: Ints) -> Floats:
    """Returns each sorted column's value at its own zero-based rank."""
    return in_rows(ordered, np.minimum(np.maximum(rank, 0), len(ordered) - 1))


def in_rows(values: Floats, rows: Ints) -> Floats:
    """Returns each column's values in its own rows: np.take_along_axis, which is slow to start."""
    return values[rows, np.arange(values.shape[1])]
