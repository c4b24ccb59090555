"""The sequential test keeps its error rates however often it looks, in noise of several kinds."""

import math

import numpy as np
import pytest
from scipy.stats import trim_mean

from benchgate.stats.call import Call
from benchgate.stats.sequential import Estimate, Round, is_settled, steadier_pairs

FLOOR, ROWS, MOST = math.log(1.03), 10, 100

NOISES = {
    "steady": lambda rng: rng.normal(0, 0.005, (2, MOST)),
    "heavy tails": lambda rng: 0.01 * rng.standard_t(2, (2, MOST)),
    "bursts": lambda rng: (
        rng.normal(0, 0.005, (2, MOST)) + (rng.random((2, MOST)) < 0.2) * rng.exponential(0.4, (2, MOST))
    ),
    "quick or slow processes": lambda rng: (
        rng.normal(0, 0.001, (2, MOST)) + 0.1 * rng.integers(2, size=(2, MOST))
    ),
    "drift": lambda rng: rng.normal(0, 0.01, (2, MOST)) + rng.normal(0, 0.05, MOST).cumsum(),
}


def settle(noise, factor):
    base, head = np.exp(noise)
    for count in range(2, MOST + 1):
        estimate = Estimate.of(base[:count], factor * head[:count])
        if is_settled(call := estimate.call(FLOOR, ROWS)):
            break
    return call, estimate


def trials(kind, factor, count):
    rng = np.random.default_rng(7)
    return [settle(NOISES[kind](rng), factor) for _ in range(count)]


@pytest.mark.parametrize("kind", NOISES)
def test_at_most_one_unchanged_run_in_a_hundred_blocks(kind):
    assert sum(call == Call.REGRESSED for call, _ in trials(kind, 1, 100 * ROWS)) <= 1


@pytest.mark.parametrize("kind", NOISES)
@pytest.mark.parametrize(("factor", "share"), [(1.05, 0.9), (1.1, 0.97)])
def test_a_slowdown_blocks_or_stays_open_where_processes_differ_by_more_than_it(kind, factor, share):
    calls = [call for call, _ in trials(kind, factor, 100)]
    is_seen = [call != Call.STABLE if "processes" in kind else call == Call.REGRESSED for call in calls]
    assert np.mean(is_seen) >= share


@pytest.mark.parametrize("kind", NOISES)
@pytest.mark.parametrize("factor", [1, 1.1])
def test_the_interval_holds_the_true_move(kind, factor):
    intervals = [estimate.interval for _, estimate in trials(kind, factor, 200)]
    assert np.mean([low <= math.log(factor) <= high for low, high in intervals]) >= 0.85


def test_a_steady_row_passes_in_four_rounds_and_blocks_in_eight():
    steady = np.zeros((2, MOST))
    outcomes = [settle(steady, factor) for factor in (1, 1.02, 1.04, 0.8)]
    assert [(call, each.rounds) for call, each in outcomes] == [
        (Call.STABLE, 4),
        (Call.STABLE, 4),
        (Call.REGRESSED, 8),
        (Call.IMPROVED, 8),
    ]


@pytest.mark.parametrize("kind", NOISES)
def test_a_slowdown_of_the_stated_limit_would_not_have_passed(kind):
    rng = np.random.default_rng(3)
    for _ in range(50):
        call, estimate = settle(noise := NOISES[kind](rng), 1)
        base, head = np.exp(noise[:, : estimate.rounds])
        planted = Estimate.of(base, head * math.exp(estimate.limit(FLOOR, ROWS) + 1e-9))
        assert planted.call(FLOOR, ROWS) != Call.STABLE, call


def test_the_move_is_the_trimmed_mean_of_the_quieter_rounds():
    moves = np.random.default_rng(1).normal(0.05, 0.02, 15)
    load = np.arange(15.0)
    assert Estimate.of(np.exp(load), np.exp(load + moves)).move == pytest.approx(trim_mean(moves[:10], 0.2))


def test_a_rate_that_falls_is_worse():
    assert Estimate.of([100] * 8, [90] * 8, lower_is_better=False).call(FLOOR, ROWS) == Call.REGRESSED


def move_of(batches):
    return Estimate.of_pairs(steadier_pairs([Round.of(*each) for each in batches])).move


def test_the_best_batches_stand_where_most_are_disturbed():
    batches = 1 + np.random.default_rng(2).exponential(0.5, (10, 2, 10))
    batches[:, :, 0] = 1
    assert move_of(batches) == 0


def test_a_few_lucky_batches_do_not_hide_a_slowdown_of_the_rest():
    batches = np.random.default_rng(2).normal(1, 0.02, (10, 2, 10))
    batches[:, 1] *= 1.2
    batches[:, :, 0] = 0.9
    assert math.exp(move_of(batches)) == pytest.approx(1.2, abs=0.02)
