import itertools

import numpy as np
import pytest
from scipy import stats

from benchgate.stats import columns, ranks
from benchgate.stats.rule.t_tests import student_quantile
from benchgate.stats.trend.judging import benjamini_hochberg


@pytest.mark.parametrize("seed", range(5))
def test_mann_whitney_agrees_with_scipy(seed):
    random = np.random.default_rng(seed)
    before, after = random.normal(0, 1, 9), random.normal(1, 1, 14)
    exact = stats.mannwhitneyu(before, after, method="exact").pvalue
    assert ranks.mann_whitney_p(before, after, exact=True) == pytest.approx(exact)
    before, after = before.round(), after.round()
    tied = stats.mannwhitneyu(after, before, method="asymptotic")
    assert ranks.mann_whitney_p(before, after, exact=False) == pytest.approx(tied.pvalue)
    assert ranks.superiority(before, after) == pytest.approx(tied.statistic / (9 * 14))


def test_exact_test_with_ties_agrees_with_counting():
    values = np.array([1.0, 1, 2, 4, 2, 4, 4, 5, 7])
    order = stats.rankdata(values)
    sums = np.array([sum(chosen) for chosen in itertools.combinations(order, 4)])
    expected = 2 * np.mean(sums <= order[:4].sum())
    assert ranks.mann_whitney_p(values[:4], values[4:], exact=True) == pytest.approx(expected)


@pytest.mark.parametrize("exact", [True, False])
def test_equal_values_do_not_differ(exact):
    assert ranks.mann_whitney_p(np.ones(4), np.ones(6), exact=exact) == 1


def test_mann_kendall_has_a_continuity_correction():
    values = np.array([3.0, 4, 6, 5, 9, 40, 11])
    # 19 rising pairs and 2 falling ones, against a variance of 7 * 6 * 19 / 18.
    assert ranks.mann_kendall_p(values) == pytest.approx(2 * stats.norm.sf(16 / np.sqrt(7 * 6 * 19 / 18)))


def test_adjustment_pays_for_every_split_that_could_have_won():
    values = np.repeat([4.0, 9.0], [6, 8])
    assert ranks.best_split(values) == 6
    # 3,003 arrangements, 5 possible splits, and a tenth of the error.
    assert ranks.adjusted_p(values, 6, 0.025, good_enough=1) == pytest.approx(2 / 3003 * 5 / 0.1)
    assert ranks.adjusted_p(values, 6, 0.025, good_enough=0) == pytest.approx(2 / 3003 * 5 / 0.9)
    assert ranks.best_split(values[2:]) is None


def test_adjusted_p_is_cautious_on_noise():
    samples = np.random.default_rng(0).normal(size=(100, 70))
    splits = [(values, ranks.best_split(values)) for values in samples]
    assert sum(ranks.raw_p(values, split) < 0.05 for values, split in splits if split) > 20
    assert sum(ranks.adjusted_p(values, split, 0.025, 0) < 0.05 for values, split in splits if split) <= 2


def test_benjamini_hochberg_agrees_with_scipy():
    p_values = np.random.default_rng(1).random(40) ** 4
    expected = stats.false_discovery_control(np.concatenate([p_values, np.ones(20)]))[:40] <= 0.1
    assert 0 < expected.sum() < 40
    assert (benjamini_hochberg(p_values, 0.1, family=60) == expected).all()


def test_column_summaries_skip_holes():
    random = np.random.default_rng(2)
    values = np.where(random.random((30, 8)) < 0.3, np.nan, random.normal(size=(30, 8)))
    assert columns.quantiles(values, 0.1, 0.75) == pytest.approx(np.nanquantile(values, [0.1, 0.75], axis=0))
    assert columns.standard_deviation(values) == pytest.approx(np.nanstd(values, axis=0, ddof=1))
    assert np.isnan(columns.median(np.full((3, 2), np.nan))).all()
    assert columns.standard_deviation(np.full((7, 1), 0.1)) == 0


@pytest.mark.parametrize("chance", [0.03, 1e-3, 1e-5])
def test_student_quantile_is_near_scipys_and_never_blocks_sooner(chance):
    freedom = np.geomspace(1, 500, 60)
    ratio = student_quantile(chance, freedom) / stats.t.isf(chance, freedom)
    assert (ratio > 0.9999).all()
    assert (ratio[freedom >= 10] < 1.01).all()
