"""Statistics of columns with holes, against NumPy's own."""

import numpy as np
import pytest

from benchgate.stats import columns


@pytest.mark.parametrize("rows", [1, 2, 3, 4, 7, 30])
def test_medians_with_and_without_each_entry(rows):
    rng = np.random.default_rng(rows)
    values = rng.integers(0, 9, (rows, 20)).astype(float)  # with ties
    values[1:][rng.random((rows - 1, 20)) < np.linspace(0, 1, 20)] = np.nan
    values = rng.permuted(values, axis=0)
    median, of_others = columns.medians_with_and_without(values)
    np.testing.assert_array_equal(median, np.nanmedian(values, axis=0))
    enough = columns.count(values) > 1
    assert np.isnan(of_others[:, ~enough]).all()
    for row in range(rows if enough.any() else 0):
        rest = np.delete(values, row, axis=0)[:, enough]
        np.testing.assert_array_equal(of_others[row, enough], np.nanmedian(rest, axis=0))
