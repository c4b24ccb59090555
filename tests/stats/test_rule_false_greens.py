"""Slowdowns that the default rule must not pass, and short histories that it must not cry wolf on."""

import numpy as np
import pytest

from benchgate.model.arrays import Repeats
from benchgate.stats.call import Call
from benchgate.stats.evidence import Basis, Evidence, with_kinds
from benchgate.stats.rule import judge
from tests.support.planted import blocked, call, timings, verdict

pytestmark = pytest.mark.filterwarnings("error")
seeds = pytest.mark.parametrize("seed", range(5))


class TestAgainstTheBaseCommit:
    @pytest.mark.parametrize("commits", [1, 2, 3, 4, 6, 9, 15, 30])
    @pytest.mark.parametrize("rows", [2, 5, 200])
    @pytest.mark.parametrize("before", [1, 1.6, 4])
    def test_half_as_slow_again_blocks_in_a_quiet_suite(self, commits, rows, before):
        history, candidate = timings(commits, commits, rows, 0.01)
        history[:-1, 0] *= before
        assert blocked(history, candidate) == []
        candidate[:, 0] *= max(before, 1.6)
        assert blocked(history, candidate) == [0]
        assert verdict(history, candidate).level[0] == pytest.approx(history[-1, 0], rel=0.05)

    def test_repeats_that_are_apart_need_no_other_rows(self):
        base, new = (Repeats(np.array([0.99, 1, 1.01]) * value, np.array([0, 3])) for value in (50, 200))
        result = verdict([200, 200, 50], [200], baseline_repeats=base, candidate_repeats=new)
        assert (result.call[0], result.basis[0], result.level[0]) == (Call.REGRESSED, Basis.REPEATS_APART, 50)

    @pytest.mark.parametrize("history", [[200, 50], [200, 200, 50], [50, 200, 50], [200] * 8 + [50]])
    def test_a_lone_value_is_a_suspect_until_it_is_confirmed(self, history):
        assert call(history, [200]) == Call.SUSPECT
        assert call(history, [200, 200]) == Call.REGRESSED

    def test_a_noisy_suite_leaves_it_open(self):
        history, candidate = timings(0, 4, 20, 0.1, runs=3)
        history[:, 0], candidate[:, 0] = [200, 200, 200, 100], 200
        assert call(history, candidate[:1]) == Call.SUSPECT
        assert verdict(history, candidate).basis[0] == Basis.TOO_LITTLE_HISTORY

    @pytest.mark.parametrize("commits", [2, 3, 5, 30])
    @pytest.mark.parametrize("jitter", [0, 0.0002])
    @pytest.mark.parametrize("is_bytes", [False, True])
    def test_undoing_a_counts_improvement_blocks(self, commits, jitter, is_bytes):
        history, candidate = timings(0, commits, 1, jitter)
        history[-1] *= 0.85
        assert call(history, candidate, is_count=True, is_bytes=is_bytes) == Call.REGRESSED


class TestAnotherMachine:
    def test_a_row_that_doubled_beside_the_others_has_not_improved(self):
        history = 100 * np.exp(np.random.default_rng(0).normal(0, 0.05, (11, 4)))
        result = verdict(history, [[57, 28, 29, 28.5]])
        assert (result.call[0], result.basis[0]) == (Call.INSUFFICIENT, Basis.UNLIKE_HISTORY)
        assert (result.limit / result.level > 3).all()

    @pytest.mark.parametrize("commits", [1, 2, 4, 11, 60])
    @pytest.mark.parametrize("rows", [2, 3, 4, 40])
    @pytest.mark.parametrize("machine", [0.1, 0.28, 0.5, 0.7, 1.4, 3])
    def test_a_doubling_never_passes_quietly(self, commits, rows, machine):
        for seed, (noise, runs) in enumerate([(0.003, 1), (0.003, 3), (0.05, 1), (0.05, 2)]):
            history, candidate = timings(seed, commits, rows, noise, noise, runs)
            candidate *= machine
            candidate[:, 0] *= 2
            assert call(history, candidate, is_timing=True) not in (Call.STABLE, Call.IMPROVED)

    @seeds
    def test_the_one_row_that_a_wide_gain_missed_does_not_block_on_its_noise(self, seed):
        history, candidate = timings(seed, 30, 20, 0.03, runs=2)
        candidate[:, 1:] *= 0.4
        candidate[:, 0] = np.median(history[-5:, 0]) * 1.035
        assert verdict(history, candidate).basis[0] == Basis.UNLIKE_HISTORY

    def test_a_slow_machine_at_the_base_excuses_no_row_of_a_usual_run(self):
        history, candidate = timings(0, 30, 10, 0.005, runs=2)
        history[-1] *= 2
        candidate[:, 0] *= 1.9
        assert verdict(history, candidate).basis[0] == Basis.UNLIKE_HISTORY


class TestMergedAndReverted:
    @pytest.mark.parametrize("lasted", [1, 2])
    @pytest.mark.parametrize(("factor", "rows", "runs"), [(2, 10, 1), (2, 1, 2), (1.2, 10, 2)])
    def test_a_timing_that_was_there_twice_blocks_the_third_time(self, lasted, factor, rows, runs):
        history, candidate = timings(0, 30, rows, 0.01, runs=runs)
        history[8 : 8 + lasted, 0] *= factor
        history[16 : 16 + lasted, 0] *= factor
        candidate[:, 0] *= factor
        assert call(history, candidate[:1]) in (Call.SUSPECT, Call.REGRESSED)
        assert blocked(history, candidate) == [0]

    @pytest.mark.parametrize("is_count", [True, False])
    @pytest.mark.parametrize("there", [[5], [5, 6], [5, 15]])
    def test_so_does_a_constant(self, is_count, there):
        history = np.full(30, 100.0)
        history[there] = 120
        assert call(history, [120, 120][: 2 - is_count], is_count=is_count) == Call.REGRESSED

    @pytest.mark.parametrize("seed", range(20))
    @pytest.mark.parametrize("runs", [1, 2])
    def test_nothing_passes_beyond_the_limit(self, seed, runs):
        random = np.random.default_rng(seed)
        history, candidate = timings(seed, random.choice([3, 8, 30]), 1, 0.01, runs=runs)
        history[random.random(len(history)) < 0.2] *= random.choice([1.2, 2])
        limit = verdict(history, candidate[:1].repeat(runs)).limit[0]
        for value in limit * np.geomspace(1.001, 3, 15):
            assert call(history, [value] * runs) in (Call.SUSPECT, Call.REGRESSED)


@pytest.mark.parametrize("seed", range(30))
def test_one_slow_row_of_four_hides_no_second_and_overstates_no_limit(seed):
    history, candidate = timings(seed, 6, 4, 0.004)
    candidate[:, 0] *= 1.41
    alone = verdict(history, candidate)
    assert (alone.limit / alone.level)[1:].max() < 1.25
    candidate[:, 1] *= 1.2
    assert blocked(history, candidate) == [0, 1]


class TestManyRows:
    @seeds
    @pytest.mark.parametrize("slowed", [80, 100, 120])
    def test_half_of_a_quiet_suite_is_named(self, seed, slowed):
        history, candidate = timings(seed, 30, 200, 0.005)
        candidate[:, :slowed] *= 1.05
        found = blocked(history, candidate)
        assert set(found) <= set(range(slowed))
        assert len(found) >= 0.95 * slowed

    @pytest.mark.parametrize("commits", [3, 5, 10])
    @pytest.mark.parametrize("noise", [0.1, np.geomspace(0.01, 0.2, 3000)], ids=["alike", "unlike"])
    def test_thousands_of_noisy_rows_seldom_block_on_a_short_history(self, commits, noise):
        assert sum(bool(blocked(*timings(seed, commits, 3000, noise, 0.05))) for seed in range(20)) <= 1

    def test_a_whole_run_that_moved_is_not_known_to_be_a_change_after_one_commit(self):
        history, candidate = timings(0, 1, 20, 0.02, runs=3)
        assert set(verdict(history, 1.6 * candidate).basis) == {Basis.TOO_LITTLE_HISTORY}
        assert len(blocked(history, 2 * candidate)) == 20


def with_rates(history, candidate, rated):
    """The verdict on timings of which the first `rated` also come as a throughput."""
    names = [f"case{row}" for row in (*range(history.shape[1]), *range(rated))]
    is_time = np.arange(len(names)) < history.shape[1]
    sides = (np.c_[side, 1 / side[:, :rated]] for side in (history, candidate))
    units, metrics = np.where(is_time, "s", "B/s").tolist(), np.where(is_time, "time", "throughput").tolist()
    return judge(with_kinds(Evidence.of_values(*sides, is_time), units, metrics, names))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("rows", "factor"), [(1, 1.07), (2, 1.07), (2, 1.9)])
def test_a_benchmarks_own_rate_does_not_pass_its_slowdown_off_as_the_machines(seed, rows, factor):
    history, candidate = timings(seed, 30, rows, 0.003)
    history[:, 1:] = candidate[:, 1:] = 100
    candidate[:, 0] *= factor
    result = with_rates(history, candidate, rated=1)
    assert result.call[[0, -1]].tolist() == [Call.REGRESSED] * 2
    assert result.basis[[0, -1]].tolist() == [Basis.BEYOND_NOISE] * 2


@pytest.mark.parametrize("seed", range(5))
def test_a_rate_is_excused_for_the_machine_as_its_time_is(seed):
    history, _ = timings(seed, 40, 6, 0.003, machine=0.1)
    result = with_rates(history, np.median(history[-5:], axis=0)[None] * 1.12, rated=3)
    assert result.basis.tolist() == [Basis.MACHINE_SHIFT] * 9
