"""The tolerance that a row gets from its own past, from similar runs and from the rest of the suite."""

import numpy as np
import pytest

from benchgate.model.arrays import Repeats
from benchgate.stats.call import Call
from tests.support.planted import blocked, call, timings, verdict

pytestmark = pytest.mark.filterwarnings("error")
seeds = pytest.mark.parametrize("seed", range(5))


def tolerance(history, candidate):
    result = verdict(history, candidate)
    return result.limit[0] / result.level[0] - 1


@seeds
def test_a_row_gets_more_tolerance_on_the_kind_of_machine_where_it_was_slow(seed):
    history, candidate = timings(seed, 50, 21, 0.01, runs=2)
    other_machine = np.r_[1.08, np.tile([0.9, 1.1], 10)]
    history[:20] *= other_machine
    history[30, 1:] *= np.linspace(0.7, 1.4, 20)  # spikes, so that the suite does not count as quiet
    candidate[:, 0] = history[-1, 0]
    assert tolerance(history, candidate * other_machine) > tolerance(history, candidate) + 0.02


@seeds
def test_no_row_blocks_where_it_has_just_been(seed):
    history, candidate = timings(seed, 50, 10, 0.02, runs=2)
    history[-7, 0] *= 1.3
    history[10, 1:] *= np.linspace(0.6, 1.6, 9)
    assert verdict(history, candidate).limit[0] >= 0.96 * history[-7, 0]


@seeds
def test_a_suite_that_often_spikes_takes_a_second_run_and_a_third_erases_nothing(seed):
    history, candidate = timings(seed, 50, 60, 0.01, runs=3)
    candidate[:, 0] *= 1.2
    assert call(history, candidate[:1]) == Call.REGRESSED
    history[np.arange(50), np.arange(1, 51)] *= 1.4
    calls = [call(history, candidate[:runs]) for runs in (1, 2, 3)]
    assert calls == [Call.SUSPECT, Call.REGRESSED, Call.REGRESSED]


@seeds
def test_a_scattered_run_takes_a_second(seed):
    history, candidate = timings(seed, 50, 21, 0.02)
    history[10, 1:] *= np.linspace(0.7, 1.4, 20)
    candidate[:, 0] = np.median(history[-5:, 0]) * 1.18
    assert call(history, candidate) == Call.REGRESSED
    candidate[:, 1:] *= np.tile([0.9, 1.1], 10)
    assert call(history, candidate) == Call.SUSPECT


@seeds
def test_a_row_that_misses_a_fresh_gain_of_the_whole_suite_takes_a_second_run(seed):
    history, candidate = timings(seed, 30, 10, 0.005, runs=2)
    history[-1] *= 0.7
    candidate *= np.r_[0.85, np.full(9, 0.7)]
    assert [call(history, candidate[:runs]) for runs in (1, 2)] == [Call.SUSPECT, Call.REGRESSED]


def test_a_second_commit_does_not_hide_repeats_that_are_apart():
    base, new = (Repeats(np.array([0.99, 1, 1.01]) * value, np.array([0, 3])) for value in (100, 135))
    assert call([103, 100], [135], baseline_repeats=base, candidate_repeats=new) == Call.REGRESSED


def test_two_runs_of_a_noisy_suite_seldom_block_against_one_commit():
    assert sum(bool(blocked(*timings(seed, 1, 200, 0.15, 0.1, runs=2))) for seed in range(20)) <= 2
