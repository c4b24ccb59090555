from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from benchgate.model import policy_settings as settings
from benchgate.model.arrays import Repeats
from benchgate.stats.call import Call
from benchgate.stats.evidence import Basis, Evidence
from benchgate.stats.policies import apply
from benchgate.stats.policies.lookback import distribution, series_status

pytestmark = pytest.mark.filterwarnings("error")

WOBBLE = [50.0, 51, 49, 50.5, 49.5] * 8
HISTORY_POLICIES = [
    settings.Lookback(),
    settings.BranchRange(),
    settings.Fence(),
    settings.Percentage(lower_boundary=0.1, upper_boundary=0.1),
    settings.ZScore(lower_boundary=0.99, upper_boundary=0.99),
    settings.TTest(lower_boundary=0.99, upper_boundary=0.99, max_sample_size=20),
    settings.LogNormal(lower_boundary=0.99, upper_boundary=0.99),
    settings.Iqr(lower_boundary=3, upper_boundary=3),
    settings.DeltaIqr(lower_boundary=3, upper_boundary=3),
]
each_policy = pytest.mark.parametrize("policy", HISTORY_POLICIES, ids=lambda policy: type(policy).__name__)


def judge(policy, history, *values, unit="s", lower_is_better=True, **known):
    """Judges each value as a series of its own, against the same history."""
    tiled = np.tile(np.array(history, float)[:, None], len(values))
    evidence = Evidence.of_values(tiled, np.array([values], float), np.full(len(values), lower_is_better))
    return apply(policy, replace(evidence, **known), [unit] * len(values))


@each_policy
@pytest.mark.parametrize("lower_is_better", [True, False])
def test_limit_is_where_blocking_starts(policy, lower_is_better):
    limit = judge(policy, WOBBLE, 50, lower_is_better=lower_is_better).limit[0]
    worse = 1e-6 if lower_is_better else -1e-6
    values = limit - worse, limit + worse, 50 - 2e7 * worse
    calls = judge(policy, WOBBLE, *values, lower_is_better=lower_is_better).call
    assert calls.tolist() == [Call.STABLE, Call.REGRESSED, Call.IMPROVED]


@each_policy
def test_floor_holds_back_a_small_move(policy):
    judgement = judge(policy, WOBBLE, 70, 90, relative_floor=np.full(2, 0.5))
    assert judgement.basis.tolist() == [Basis.BELOW_FLOOR, Basis.BEYOND_POLICY]


@each_policy
def test_no_history_is_insufficient(policy):
    for history in ([], [np.nan] * 3):
        assert judge(policy, history, 1).call[0] == Call.INSUFFICIENT


@each_policy
def test_holes_and_neighbours_change_nothing(policy):
    random = np.random.default_rng(0)
    history = np.where(random.random((120, 12)) < 0.3, np.nan, 50 + random.standard_t(2, (120, 12)) / 4)
    together = apply(
        policy, Evidence.of_values(history, np.full((1, 12), 52.0), np.ones(12, bool)), ["s"] * 12
    )
    alone = [judge(policy, column[~np.isnan(column)], 52).limit[0] for column in history.T]
    assert together.limit == pytest.approx(alone, nan_ok=True)


def test_bencher_limits():
    sample = np.array([8.0, 10, 9, 12, 11, 16])
    mean, deviation, logs = 11, np.sqrt(8), np.log(sample)
    expected = {
        settings.Percentage(upper_boundary=0.5): 16.5,
        settings.ZScore(upper_boundary=0.9): stats.norm.ppf(0.9, mean, deviation),
        settings.TTest(upper_boundary=0.9): stats.t.ppf(0.9, 5, mean, deviation * np.sqrt(7 / 6)),
        settings.LogNormal(upper_boundary=0.9): np.exp(stats.norm.ppf(0.9, logs.mean(), logs.std(ddof=1))),
        settings.Iqr(upper_boundary=2): 10.5 + 2 * 2.5,
        settings.DeltaIqr(upper_boundary=2): 10.5 * (1 + 2 * (1 / 4 - 1 / 9)),
    }
    assert [judge(policy, sample, 1).limit[0] for policy in expected] == pytest.approx([*expected.values()])


def test_bencher_sample_is_cut_by_window_size_and_blessing():
    history, ages = [100, 40, 20, 10], np.array([40.0, 30, 20, 10])

    def level(level_start=0, **fields):
        policy = settings.Percentage(upper_boundary=0, **fields)
        return judge(policy, history, 1, history_age_seconds=ages, level_start=np.array([level_start])).level[
            0
        ]

    assert level(window_seconds=25) == level(max_sample_size=2) == level(level_start=2) == 15
    assert np.isnan(level(window_seconds=25, min_sample_size=3))


@pytest.mark.parametrize("history", [[], [np.nan], [500]])
def test_budget_needs_no_history_and_blocks_on_both_sides(history):
    judgement = judge(settings.Static(lower_boundary=1, upper_boundary=5), history, 0.5, 5, 6)
    assert judgement.call.tolist() == [Call.REGRESSED, Call.STABLE, Call.REGRESSED]
    assert judgement.limit.tolist() == [1, 5, 5]


def test_lookback_spread_is_that_of_residuals_by_commit():
    known = distribution(np.array([[2.0], [4], [6], [8]]), np.array([0, 1, 1, 2]), np.array([0]))
    assert (known.mean[0], known.deviation[0]) == pytest.approx((5, np.std([0, 2, 4, 4], ddof=1)))
    known = distribution(np.array([[2.0], [4], [6], [8]]), np.arange(4), np.array([2]))
    assert (known.mean[0], known.deviation[0]) == pytest.approx((7, np.std([0, 2, 0, 2], ddof=1)))


def test_lookback_drops_a_spike_and_cannot_judge_a_constant():
    assert judge(settings.Lookback(), [*WOBBLE, 500, *WOBBLE], 60).level[0] == pytest.approx(50)
    assert judge(settings.Lookback(), [0.1] * 30, 9).call[0] == Call.INSUFFICIENT


def test_lookback_tolerances_follow_the_unit():
    history = np.array(WOBBLE) / 1000
    assert judge(settings.Lookback(metric_kind="duration"), history, 0.07).limit[0] == pytest.approx(0.08)
    assert judge(settings.Lookback(), history, 0.07, unit="B").call[0] == Call.REGRESSED
    assert judge(settings.Lookback(metric_kind="microbenchmark"), history, 0.07).call[0] == Call.REGRESSED
    assert judge(settings.Lookback(metric_kind="heap_live"), WOBBLE, 1, unit="B").limit[0] == 50 + 2**23


@pytest.mark.parametrize(("level", "limit"), [(1e-6, 1.1e-6), (0.05, 0.055), (0.5, 0.53)])
def test_lookback_without_a_kind_tolerates_30_ms_but_never_over_a_tenth(level, limit):
    history = level * np.array([1, 1.001, 0.999] * 4)
    assert judge(settings.Lookback(), history, level).limit[0] == pytest.approx(limit)
    assert judge(settings.Lookback(absolute=1), history, level).limit[0] == pytest.approx(level + 1)


def test_series_status_needs_two_results_that_agree():
    tails = [[60, 60], [50, 60], [40, 40], [60, np.nan]]
    values = np.column_stack([*([*WOBBLE, *tail] for tail in tails), [np.nan] * 37 + WOBBLE[:5]])
    status = series_status(settings.Lookback(), values, np.ones(5, bool), ["s"] * 5, np.zeros(5, int))
    assert status.tolist() == [
        Call.REGRESSED,
        Call.STABLE,
        Call.IMPROVED,
        Call.STABLE,
        Call.INSUFFICIENT,
    ]


def test_branch_range_uses_only_the_current_level():
    assert judge(settings.BranchRange(), [80] * 30 + WOBBLE, 80).limit[0] == pytest.approx(51 * 1.05)
    assert judge(settings.BranchRange(), WOBBLE + [80] * 6, 99).call[0] == Call.INSUFFICIENT


def test_branch_range_respects_stated_intervals():
    intervals = {
        "baseline_interval": np.array([[49.0, 49], [51, 51]]),
        "candidate_interval": np.array([[51.0, 59], [69, 61]]),
    }
    assert judge(settings.BranchRange(), WOBBLE, 60, 60, **intervals).call.tolist() == [0, Call.REGRESSED]


@pytest.mark.parametrize("unit", ["s", "1/s", "B/s"])
def test_fence_does_not_judge_a_timing_before_it_knows_the_noise(unit):
    assert (
        judge(settings.Fence(), WOBBLE[:30], 49, 51, unit=unit).basis.tolist()
        == [Basis.TOO_LITTLE_HISTORY] * 2
    )
    assert judge(settings.Fence(), WOBBLE[:31], 51, unit=unit).call[0] == Call.STABLE


def test_fence_asks_more_of_other_metrics_than_of_counts():
    assert judge(settings.Fence(), [1000], 1, unit="count").limit[0] == pytest.approx(1003)
    assert judge(settings.Fence(), [1000], 1, unit="B").limit[0] == pytest.approx(1004)
    # The changes are 1/101 and 1/100, so the fence is 1/100 + 3/10100; small starts at 1.5 fences.
    limit = judge(settings.Fence(), [100, 101] * 15 + [100], 1).limit[0]
    assert limit == pytest.approx(100 + 150 * (1 / 100 + 3 / 10100))


def test_mann_whitney_needs_four_repeats_a_side():
    offsets = np.array([0, 4, 7, 11])
    judgement = judge(
        settings.MannWhitney(),
        [2],
        *(7, 7, 3),
        baseline_repeats=Repeats(np.array([1.0, 2, 3, 4, 1, 2, 3, 1, 2, 3, 4]), offsets),
        candidate_repeats=Repeats(np.array([5.0, 6, 7, 8, 5, 6, 7, 2, 3, 4, 5]), offsets),
    )
    assert judgement.call.tolist() == [Call.REGRESSED, Call.INSUFFICIENT, Call.STABLE]
