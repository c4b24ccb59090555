import math

import numpy as np
import pytest
from scipy import stats

from benchgate.model.arrays import Repeats
from benchgate.stats import effect


def repeats(*samples):
    return Repeats(np.concatenate(samples), np.cumsum([0, *map(len, samples)]))


def test_geometric_mean_leaves_out_rows_without_a_ratio():
    before, after = np.array([1, 2, 0, 0, np.nan, 3]), np.array([2.0, 8, 0, 5, 1, -1])
    assert effect.geometric_mean_change(before, after) == pytest.approx(1.0)
    assert math.isnan(effect.geometric_mean_change(before[3:], after[3:]))


def test_halved_rate_counts_as_doubled_time():
    change = effect.geometric_mean_change(np.ones(2), np.array([2, 0.5]), np.array([True, False]))
    assert change == pytest.approx(1.0)


@pytest.mark.parametrize(
    ("worse", "better", "large", "expected"),
    [
        (0, 0, [], "none"),
        (0, 2, [], "improvement"),
        (7, 1, [0], "regression"),
        (7, 1, [], "mixed"),
        (30, 1, [0, 30], "mixed"),
        (1, 12, [], "improvement"),
    ],
)
def test_overall_direction(worse, better, large, expected):
    rows = np.arange(worse + better)
    assert effect.overall_direction(rows < worse, rows >= worse, np.isin(rows, large)) == expected


@pytest.mark.parametrize("size", [30, 101])
def test_bootstrap_agrees_with_resampling_the_samples(size):
    random = np.random.default_rng(size)
    before, after = random.lognormal(0, 0.1, size), random.lognormal(0.2, 0.1, size)
    old, new = (np.median(random.choice(side, (20_000, size)), axis=1) for side in (before, after))
    interval = effect.median_ratio_interval(repeats(before), repeats(after))[:, 0]
    assert interval == pytest.approx(np.quantile(new / old, [0.025, 0.975]), rel=0.01)


def test_bootstrap_of_a_series_ignores_its_neighbours():
    before, after = np.arange(10.0, 20), np.arange(12.0, 27)
    together = effect.median_ratio_interval(
        repeats(np.ones(2), np.zeros(5), before), repeats(np.ones(9), np.ones(5), after)
    )
    assert np.isnan(together[:, :2]).all()
    assert (together[:, 2] == effect.median_ratio_interval(repeats(before), repeats(after))[:, 0]).all()


@pytest.mark.parametrize("size", [6, 7, 13, 30, 31, 64, 1000])
def test_median_interval_just_covers(size):
    interval = effect.median_intervals(repeats(np.arange(1.0, size + 1)))
    covered = np.diff(stats.binom.cdf([interval.low[0] - 1, interval.high[0] - 1], size, 0.5))[0]
    assert 0.95 <= covered < 0.99


def test_median_interval_needs_six_samples():
    samples = repeats(np.arange(1.0, 6), np.array([9.0, 10, 10, 10, 10, 12]), np.zeros(6), np.empty(0))
    assert effect.median_intervals(samples).spread == pytest.approx([math.inf, 0.2, 0, math.nan], nan_ok=True)


def test_series_that_share_a_rank_test_get_their_own_p_values():
    random = np.random.default_rng(0)
    before, after = (
        [
            random.normal(0, 1, random.choice([0, 2, 4, 5])).round(random.choice([0, 0, 6]))
            for _ in range(1500)
        ]
        for _ in range(2)
    )
    alone = [
        effect.rank_test_p(old, new) if effect.rank_test_can_reach(0.05, len(old), len(new)) else math.nan
        for old, new in zip(before, after, strict=True)
    ]
    np.testing.assert_array_equal(effect.rank_test_p_values(repeats(*before), repeats(*after), 0.05), alone)


@pytest.mark.parametrize(("size", "method"), [(50, "exact"), (51, "asymptotic")])
def test_rank_test_is_exact_up_to_fifty(size, method):
    before, after = np.random.default_rng(0).normal([[0], [0.5]], 1, (2, size))
    expected = stats.mannwhitneyu(before, after, method=method).pvalue
    assert effect.rank_test_p(before, after) == pytest.approx(expected)
