import pytest
from scipy import stats

from benchgate.stats.tails import sign_tail, student_quantile, student_tail


@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 7, 20, 41])
def test_students_t_is_scipys(freedom):
    for chance in (0.7, 0.1, 0.025, 1e-4, 5e-8):
        assert student_quantile(freedom, chance) == pytest.approx(stats.t.isf(chance, freedom), rel=1e-6)
        assert student_tail(freedom, stats.t.isf(chance, freedom)) == pytest.approx(chance, rel=1e-6)


@pytest.mark.parametrize(("heads", "tosses"), [(0, 0), (3, 3), (8, 8), (5, 12), (70, 100)])
def test_the_sign_test_is_scipys(heads, tosses):
    assert sign_tail(heads, tosses) == pytest.approx(stats.binom.sf(heads - 1, tosses, 0.5))
