import numpy as np
import pytest

from benchgate.stats.trend import Suite, scan
from benchgate.stats.trend.compiled.loading import Kernels
from benchgate.stats.trend.detectors.default import estimate_shared_noise
from benchgate.stats.trend.kernels.block import Block

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def trends_of(values):
    values = values.reshape(len(values), -1)
    return scan(Suite.of_values(values, np.ones(values.shape[1], bool)))


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


NOISES = {
    "normal": lambda random, shape: random.normal(0, 0.05, shape),
    "heavy tails": lambda random, shape: 0.02 * random.standard_t(2, shape),
    "two values": lambda random, shape: 0.2 * (random.random(shape) < 0.4),
    "shared": lambda random, shape: random.normal(0, 0.1, (shape[0], 1)) + random.normal(0, 0.01, shape),
    "noisy era": lambda random, shape: random.normal(0, 0.01, shape) * np.repeat([10, 1], [66, 134])[:, None],
}


@pytest.mark.parametrize("noise", NOISES)
def test_noise_alone_gives_under_one_finding_per_10k_points(noise):
    trends = trends_of(np.exp(NOISES[noise](np.random.default_rng(0), (200, 250))))
    assert sum(len(trend.steps) + len(trend.drifts) for trend in trends) < 5


def test_step_smaller_than_the_shared_noise_is_found():
    logs = 0.1 * normal(150, 1) + 0.01 * normal(150, 30, seed=1)
    logs[90:, 3] += 0.06
    found = [(series, step.index) for series, t in enumerate(trends_of(np.exp(logs))) for step in t.steps]
    assert found == [(3, 90)]


def test_step_in_every_series_is_not_cancelled_as_noise():
    logs = 0.03 * normal(150, 1) + 0.01 * normal(150, 30, seed=1)
    logs[90:] += 0.2
    assert {tuple(step.index for step in trend.steps) for trend in trends_of(np.exp(logs))} == {(90,)}


def test_independent_series_keep_their_noise():
    block = Block.of(normal(64, 30))
    block.residuals[:] = block.points
    estimate_shared_noise(block, Kernels().on(block))
    assert (block.residuals - block.shared).std() > 0.9


@pytest.mark.parametrize(("noise", "size"), [(0, 0.01), (0.005, 0.1)])
def test_large_step_is_found_at_its_second_commit_and_stays_found(noise, size):
    values = 1000 * (1 + noise * normal(70, 300))
    values[40:, 0] *= 1 + size
    assert not trends_of(values[:41])[0].steps
    for commits in range(42, 70):
        assert [step.index for step in trends_of(values[:commits])[0].steps] == [40]


def test_two_slow_runs_are_no_news_in_a_series_that_has_them():
    values = 1 + 0.005 * normal(60)
    values[[10, 31, 58, 59]] *= 1.3
    assert not trends_of(values)[0].steps


@pytest.mark.parametrize(("lead", "tail"), [(0, 0), (60, 0), (60, 60)])
def test_drift_is_told_from_steps(lead, tail):
    level = 1 + np.pad(np.linspace(0, 0.1, 100), (lead, tail), "edge")[:, None]
    trends = trends_of(level * (1 + 0.02 * normal(len(level), 100)))
    drifts = [trend.drifts[0] for trend in trends if len(trend.drifts) == 1 and not trend.steps]
    assert len(drifts) >= 95
    assert np.median([drift.size for drift in drifts]) == pytest.approx(0.1, abs=0.01)
    assert np.median([(drift.start, drift.end) for drift in drifts], axis=0) == pytest.approx(
        [lead, lead + 99], abs=8
    )


def test_step_after_a_drift():
    level = np.concatenate([np.linspace(1, 1.1, 100), np.repeat([1.1, 1.4], 40)])
    (trend,) = trends_of(level * (1 + 0.01 * normal(180)))
    assert [step.index for step in trend.steps] == [140]
    assert [drift.size for drift in trend.drifts] == pytest.approx([0.1], abs=0.015)


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize(("size", "noise"), [(0.1, 0), (0.1, 0.01), (0.5, 0.001), (0.5, 0.01)])
@pytest.mark.parametrize(("flat", "ramp"), [(20, 40), (40, 100), (100, 300)])
def test_a_drift_and_the_step_that_undoes_it_are_both_found(flat, ramp, size, noise, backwards):
    level = 1 + np.pad(np.linspace(0, size, ramp), flat)[:: -1 if backwards else 1]
    (trend,) = trends_of(level * (1 + noise * normal(len(level))))
    (step,) = [each for each in trend.steps if abs(each.size) > size / 2]
    assert step.index == (flat if backwards else flat + ramp)
    assert {drift.size > 0 for drift in trend.drifts} == {step.size < 0}


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize(("ramp", "size"), [(15, 0.3), (25, 0.4), (40, 0.2), (40, 0.8)])
def test_a_large_step_at_the_end_of_a_drift_the_same_way_is_found(ramp, size, backwards):
    level = np.concatenate([np.ones(60), np.linspace(1, 1 + size, ramp), np.full(60, 2 * (1 + size))])
    (trend,) = trends_of(level[:: -1 if backwards else 1] * (1 + 0.015 * normal(len(level))))
    assert (60 if backwards else 60 + ramp) in [step.index for step in trend.steps]


def test_steps_under_the_floor_add_up_to_a_drift():
    (trend,) = trends_of(np.repeat(1000 + 4.0 * np.arange(8), 25))
    assert not trend.steps
    assert [(drift.start, drift.end) for drift in trend.drifts] == [(24, 175)]


def test_blessing_takes_its_part_out_of_a_drift():
    suite = Suite.of_values(np.linspace(100, 120, 101)[:, None], np.ones(1, bool))
    suite.level_start[0] = 50
    (drift,) = scan(suite)[0].drifts
    assert (drift.start, drift.before) == pytest.approx((50, 110), rel=0.01)


def test_range_holds_the_true_commit():
    logs = 0.03 * normal(160, 300)
    logs[70:] += 0.06
    steps = [step for trend in trends_of(np.exp(logs)) for step in trend.steps]
    assert len(steps) > 270
    assert np.mean([step.earliest <= 70 <= step.latest for step in steps]) > 0.95
    assert np.median([step.latest - step.earliest for step in steps]) < 8


@pytest.mark.parametrize("seed", range(40))
def test_any_history_gives_ordered_changes_whatever_its_unit(seed):
    random = np.random.default_rng(seed)
    shape = random.integers(10, 200), 8
    moves = random.normal(0, 0.3, shape) * (random.random(shape) < 0.05) + random.normal(0, 0.003, 8)
    values = np.exp(moves.cumsum(axis=0) + random.standard_t(3, shape) * random.choice([0, 0.002, 0.05], 8))
    values = np.where(random.random(shape) < 0.1, np.nan, values - random.choice([0, 0, 1], 8))
    for column, trend, rescaled in zip(values.T, trends_of(values), trends_of(values * 1e-9), strict=True):
        assert [step.index for step in trend.steps] == [step.index for step in rescaled.steps]
        assert [step.index for step in trend.steps] == sorted({step.index for step in trend.steps})
        for step in trend.steps:
            assert 0 < step.earliest <= step.index <= step.latest < len(values)
            assert np.isfinite([column[step.index], step.before, step.after]).all()
        assert all(0 <= drift.start < drift.end < len(values) for drift in trend.drifts)


@pytest.mark.parametrize("commits", [30, 100, 500])
@pytest.mark.parametrize("factor", [1.05, 2, 10])
@pytest.mark.parametrize("noise", [0, 0.005])
def test_steady_growth_is_one_drift(commits, factor, noise):
    (trend,) = trends_of(np.linspace(1, factor, commits) * (1 + noise * normal(commits)))
    (drift,) = trend.drifts
    assert not trend.steps
    assert drift.end - drift.start > commits / 2


@pytest.mark.parametrize(("first", "found"), [(1, []), (2, [2]), (5, [5])])
def test_step_among_the_oldest_points_is_found_unless_it_is_one_spike(first, found):
    values = 1 + 0.005 * normal(40)
    values[first:] *= 1.2
    values[25:] *= 1.2
    assert [step.index for step in trends_of(values)[0].steps] == [*found, 25]


@pytest.mark.parametrize("first", range(2, 9))
def test_a_count_and_its_twin_that_step_anywhere_in_the_shortest_history_are_found(first):
    allocations = (np.arange(10) >= first).astype(float)
    trends = trends_of(np.column_stack([allocations, 8 * allocations]))
    assert [[step.index for step in each.steps] for each in trends] == [[first], [first]]


def test_a_level_of_zero_is_exactly_zero():
    values = np.exp(np.random.default_rng(2).normal(0, 0.01, (35, 6)))
    values[:, 0] = [0] * 20 + [48] * 15
    (step,) = scan(Suite.of_values(values, np.ones(6, bool)), "default")[0].steps
    assert step.before == 0


@pytest.mark.parametrize(
    ("levels", "lengths", "found"),
    [
        pytest.param([1, 1.2, 1.5], [40, 2, 30], [40, 42], id="a stair"),
        pytest.param([1, 1.2, 1.5], [40, 1, 30], [41], id="one result on the way is no stair"),
        pytest.param([1, 1.3, 1], [40, 3, 30], [], id="a burst"),
        pytest.param([1, 1.3, 1], [40, 3, 1], [40], id="one good result is no revert"),
        pytest.param([1, 1.3, 1, 1.3], [40, 15, 3, 1], [40, 55], id="one bad result is no relanding"),
        pytest.param([1, 1.3, 1, 1.3], [40, 4, 3, 2], [47], id="a relanding"),
        pytest.param([1, 1.3, 1, 1.3], [40, 30, 25, 30], [40, 70, 95], id="a revert that lasted"),
        pytest.param([1.3, 1, 1.3, 1], [40, 15, 3, 30], [40], id="an improvement keeps its commit"),
    ],
)
def test_close_steps(levels, lengths, found):
    (trend,) = trends_of(np.repeat(levels, lengths) * (1 + 0.01 * normal(sum(lengths))))
    assert [step.index for step in trend.steps] == found
