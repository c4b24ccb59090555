import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import pdist

from benchgate.stats.trend.detectors.e_divisive import energy
from benchgate.stats.trend.detectors.segments import t_test_p

POINTS = np.random.default_rng(0).normal(0, 3, 12)


def test_energy_follows_its_definition():
    left, right = POINTS[:5, None], POINTS[5:, None]
    distance = 2 * np.abs(left - right.T).mean() - pdist(left).mean() - pdist(right).mean()
    assert energy(POINTS)[2] == pytest.approx(5 * 7 / 12 * distance)


def test_t_test_agrees_with_scipy():
    assert t_test_p(POINTS[:5], POINTS[5:]) == pytest.approx(stats.ttest_ind(POINTS[:5], POINTS[5:]).pvalue)
