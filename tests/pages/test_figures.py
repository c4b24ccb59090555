"""Histograms and shortened errors."""

from hypothesis import given
from hypothesis import strategies as st

from benchgate.model.limits import shortened_error
from benchgate.report.html.distributions import distribution


@given(st.lists(st.floats(-1e12, 1e12), min_size=2))
def test_a_histogram_accounts_for_every_sample(samples):
    shape = distribution(samples)
    assert shape.below + sum(shape.counts) + shape.above == len(samples)
    assert min(shape.counts) >= 0
    assert 0 <= shape.place(shape.summary["median"]) <= 1


def test_one_outlier_does_not_squeeze_a_histogram():
    shape = distribution([*range(100, 200), 1e6])
    assert (shape.low, shape.high, shape.above) == (100, 199, 1)


@given(st.text(), st.text("abc: ", min_size=1, max_size=60), st.integers(80, 200))
def test_a_shortened_error_keeps_its_last_line(start, last, limit):
    shortened = shortened_error(f"{start * 20}\n{last}!\n", limit)
    assert len(shortened) <= limit
    assert shortened.rstrip().endswith(f"{last}!".strip())
