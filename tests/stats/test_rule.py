"""The default rule, against planted truth."""

import numpy as np
import pytest

from benchgate.model.arrays import Repeats
from benchgate.stats.call import Call
from benchgate.stats.evidence import Basis, Evidence
from benchgate.stats.judging import unsettled
from tests.support.planted import blocked, call, timings, verdict

pytestmark = pytest.mark.filterwarnings("error")
seeds = pytest.mark.parametrize("seed", range(5))


def with_repeats(base, candidate, **known):
    base_repeats, repeats = (
        Repeats(np.array(side, float), np.array([0, len(side)])) for side in (base, candidate)
    )
    sides = [np.median(base)], [np.median(candidate)]
    return verdict(*sides, baseline_repeats=base_repeats, candidate_repeats=repeats, **known)


class TestHistory:
    @seeds
    @pytest.mark.parametrize("rows", [1, 2, 5, 200])
    @pytest.mark.parametrize("share", [0, 0.25, 0.75, 1])
    def test_five_percent_blocks_on_quiet_data(self, seed, rows, share):
        history, candidate = timings(seed, 30, rows, 0.005)
        slowed = max(1, int(rows * share))
        candidate[:, :slowed] *= 1.05
        found = blocked(history, candidate)
        assert set(found) <= set(range(slowed))
        assert len(found) >= 0.95 * slowed

    @seeds
    def test_a_quiet_row_does_not_pay_for_noisy_and_spiky_ones(self, seed):
        history, candidate = timings(seed, 30, 40, np.r_[0.005, np.full(39, 0.1)])
        history[::4, 1::3] *= 2
        candidate[:, 0] *= 1.05
        assert call(history, candidate) == Call.REGRESSED

    @pytest.mark.parametrize(("rows", "trials"), [(1, 100), (5, 100), (2000, 20)])
    def test_false_blocks_are_rare_at_any_size(self, rows, trials):
        blocks = sum(bool(blocked(*timings(seed, 30, rows, 0.04, 0.03))) for seed in range(trials))
        assert blocks <= 0.05 * trials

    @seeds
    def test_a_slow_machine_is_removed_and_a_slow_row_on_it_is_not(self, seed):
        history, candidate = timings(seed, 50, 30, 0.01, machine=0.1)
        candidate = candidate / np.median(candidate / np.median(history[-5:], axis=0)) * 1.12
        result = verdict(history, candidate)
        assert set(result.call) == {Call.STABLE}
        assert result.basis[0] == Basis.MACHINE_SHIFT
        assert np.array_equal(result.value, candidate[0])
        candidate[:, 3] *= 1.15
        assert blocked(history, candidate) == [3]

    @seeds
    def test_a_shift_of_all_rows_blocks_and_spares_the_constants(self, seed):
        history, candidate = timings(seed, 40, 30, np.r_[np.zeros(20), np.full(10, 0.01)])
        candidate[:, 20:] *= 1.2
        result = verdict(history, candidate)
        assert result.call.tolist() == [Call.STABLE] * 20 + [Call.REGRESSED] * 10
        assert set(result.basis[20:]) == {Basis.WHOLE_RUN_SHIFTED}

    @seeds
    def test_speeding_up_most_rows_does_not_blame_the_rest(self, seed):
        history, candidate = timings(seed, 40, 10, 0.005)
        candidate[:, :7] *= 0.7
        assert verdict(history, candidate).call.tolist() == [Call.IMPROVED] * 7 + [Call.STABLE] * 3

    @seeds
    @pytest.mark.parametrize("commits", range(2, 11))
    @pytest.mark.parametrize(("rows", "slowed"), [(1, 1), (20, 1), (20, 10), (20, 20)])
    def test_doubling_blocks_with_a_short_history(self, seed, commits, rows, slowed):
        history, candidate = timings(seed, commits, rows, 0.03, machine=0.02)
        candidate[:, :slowed] *= 2
        assert blocked(history, candidate) == list(range(slowed))

    @seeds
    @pytest.mark.parametrize("age", [1, 2, 3, 8])
    @pytest.mark.parametrize("stepped", [1, 10])
    def test_a_step_on_main_is_the_new_level(self, seed, age, stepped):
        history, candidate = timings(seed, 30, 10, 0.005)
        history[-age:, :stepped] *= 1.5
        candidate[:, :stepped] *= 1.5
        result = verdict(history, candidate)
        assert set(result.call) == {Call.STABLE}
        assert result.level == pytest.approx(candidate[0], rel=0.03)
        candidate[:, :stepped] *= 1.15
        assert blocked(history, candidate) == list(range(stepped))

    @seeds
    @pytest.mark.parametrize("age", [1, 2, 3, 8])
    @pytest.mark.parametrize("stepped", [1, 10])
    def test_undoing_a_fresh_improvement_is_seen(self, seed, age, stepped):
        history, candidate = timings(seed, 30, 10, 0.005, runs=2)
        history[-age:, :stepped] *= 0.6
        assert call(history, candidate[:1]) in (Call.SUSPECT, Call.REGRESSED)
        assert blocked(history, candidate) == list(range(stepped))
        candidate[:, :stepped] *= 0.6
        assert set(verdict(history, candidate[:1]).call) == {Call.STABLE}

    @seeds
    def test_outliers_and_holes_do_not_hide_a_slowdown(self, seed):
        history, candidate = timings(seed, 40, 6, 0.01)
        history[[10, 25, 36], 0] *= 3
        history[np.random.default_rng(seed).random(history.shape) < 0.2] = np.nan
        assert blocked(history, candidate) == []
        candidate[:, 0] *= 1.2
        assert blocked(history, candidate) == [0]

    @seeds
    @pytest.mark.parametrize("often", [0.1, 0.5])
    def test_a_two_valued_series_blocks_only_beyond_both_values(self, seed, often):
        history, candidate = timings(seed, 50, 1, 0.005, runs=2)
        history[np.random.default_rng(seed).permutation(50) < 50 * often] *= 1.3
        assert blocked(history, candidate * 1.3) == []
        assert blocked(history, candidate[:1] * 1.7) == [0]

    def test_one_step_of_a_rounded_timing_does_not_block(self):
        flickering = [0.011] * 12 + [0.012] + [0.011] * 17
        assert call(flickering, [0.012, 0.012]) == Call.STABLE
        assert call(flickering, [0.015]) == Call.REGRESSED
        assert call([0.011] * 30, [0.012, 0.012]) == Call.STABLE
        assert call([0.011] * 30, [0.013]) == Call.REGRESSED

    def test_negative_values_are_judged_by_distance(self):
        history = np.random.default_rng(0).normal(-50, 0.3, 30)
        assert [call(history, [value]) for value in (-40, -50, -60)] == [
            Call.REGRESSED,
            Call.STABLE,
            Call.IMPROVED,
        ]

    def test_an_accepted_level_replaces_the_old_one(self):
        history, candidate = timings(0, 30, 1, 0.01)
        history[-1] *= 0.8
        assert call(history, candidate) != Call.REGRESSED
        assert call(history, candidate, level_start=29) == Call.REGRESSED

    def test_reruns_of_one_commit_count_once(self):
        history, candidate = timings(0, 30, 1, 0.05)
        reruns = np.vstack([history, np.repeat(history[-1:], 60, axis=0)])
        result = verdict(reruns, candidate, history_commit=np.minimum(np.arange(90), 29))
        assert result.limit == verdict(history, candidate).limit

    def test_a_smaller_share_of_the_budget_raises_the_limit(self):
        sides = timings(0, 30, 5, 0.05)
        assert (verdict(*sides, chance_share=0.1).limit > verdict(*sides).limit).all()


class TestConfirmation:
    @pytest.fixture
    def suspect(self):
        """A history, a usual value, and a value between the two bars."""
        history = np.tile([0.85, 1, 1.15, 1], 10)
        usual = verdict(history, history[-1:]).level[0]
        return (
            history,
            usual,
            (verdict(history, [usual]).limit[0] + verdict(history, [usual] * 2).limit[0]) / 2,
        )

    def test_a_second_run_settles_a_suspect(self, suspect):
        history, usual, slow = suspect
        assert verdict(history, [slow]).basis[0] == Basis.NEEDS_CONFIRMATION
        assert call(history, [slow, slow]) == Call.REGRESSED
        assert call(history, [slow, usual]) == Call.STABLE

    @pytest.mark.parametrize(("noise", "runs", "again"), [(0.01, 1, [0]), (0.01, 2, []), (0, 1, [])])
    def test_a_block_is_run_again_once_unless_it_is_exact(self, noise, runs, again):
        history, candidate = timings(0, 30, 5, noise, runs=runs)
        candidate[:, 0] *= 1.2
        evidence = Evidence.of_values(history, candidate, np.ones(5, bool))
        assert blocked(history, candidate) == [0]
        assert np.flatnonzero(unsettled(evidence, verdict(history, candidate))).tolist() == again

    @pytest.mark.parametrize("commits", [1, 3, 30])
    def test_a_timing_is_run_again_however_constant_it_looks(self, commits):
        history = np.full((commits, 3), 123.0)
        candidate = history[:1] * [2, 1, 1]
        evidence = Evidence.of_values(history, candidate, np.ones(3, bool))
        result = verdict(history, candidate, is_timing=True)
        assert (result.call[0], unsettled(evidence, result).tolist()) == (
            Call.REGRESSED,
            [True, False, False],
        )

    def test_one_lucky_run_erases_nothing(self, suspect):
        history, usual, _ = suspect
        assert call(history, [2 * usual, usual]) == Call.SUSPECT
        assert call(history, [2 * usual, 2 * usual, usual]) == Call.REGRESSED
        assert call(history, [2 * usual, usual, usual]) == Call.STABLE


class TestCounts:
    @pytest.mark.parametrize(("commits", "is_count"), [(1, True), (3, True), (30, True), (30, False)])
    @pytest.mark.parametrize(
        ("before", "after", "expected"),
        [
            (0, 0, Call.STABLE),
            (0, 1, Call.REGRESSED),
            (1, 0, Call.IMPROVED),
            (10, 11, Call.REGRESSED),
            (1e6, 1.01e6, Call.REGRESSED),
            (1e6, 1e6 + 20, Call.STABLE),
        ],
    )
    def test_constant_counts(self, commits, is_count, before, after, expected):
        assert call([before] * commits, [after], is_count=is_count, absolute_floor=1.0) == expected

    def test_a_move_of_exactly_a_floor_counts(self):
        for floor in ({"absolute_floor": 5.0}, {"relative_floor": 0.05}):
            assert call([100] * 9, [105], is_count=True, **floor) == Call.REGRESSED
            assert verdict([100] * 9, [104], is_count=True, **floor).basis[0] == Basis.BELOW_FLOOR

    def test_the_newest_commit_is_a_counts_level(self):
        assert call([12] * 9 + [10], [12], is_count=True) == Call.REGRESSED
        assert call([10] * 9 + [12], [12], is_count=True) == Call.STABLE

    def test_a_flickering_count_is_noise(self):
        assert call([20, 20, 21, 20, 20, 20] * 5, [21], is_count=True) == Call.STABLE

    def test_one_percent_blocks_on_a_count_that_barely_jitters(self):
        history, candidate = timings(0, 30, 1, 0.0005)
        assert call(history, candidate * 1.01, is_count=True) == Call.REGRESSED

    def test_bytes_must_show_that_they_repeat(self):
        as_bytes = {"is_count": True, "is_bytes": True}
        assert call([5e7], [5.04e7], **as_bytes) == Call.STABLE
        assert call([1024], [1056], **as_bytes) == Call.SUSPECT
        assert call([1024], [1056, 1056], **as_bytes) == Call.REGRESSED
        assert call([64], [80], **as_bytes) == Call.REGRESSED
        assert with_repeats([1000] * 3, [1008] * 3, **as_bytes).call[0] == Call.REGRESSED
        assert with_repeats([1000, 1003, 1001], [1008, 1006, 1009], **as_bytes).call[0] == Call.STABLE


class TestDayOne:
    @pytest.mark.parametrize(
        ("repeats", "expected", "basis"),
        [
            ([12.9, 13, 13.1], Call.REGRESSED, Basis.REPEATS_APART),
            ([6.9, 7, 7.1], Call.IMPROVED, Basis.REPEATS_APART),
            ([11.9, 12, 12.1], Call.STABLE, Basis.WITHIN_NOISE),
            ([10, 14, 15], Call.SUSPECT, Basis.NEEDS_CONFIRMATION),
        ],
    )
    def test_repeats(self, repeats, expected, basis):
        result = with_repeats([9.9, 10, 10.1], repeats)
        assert (result.call[0], result.basis[0]) == (expected, basis)

    def test_the_limit_is_thirty_percent(self):
        assert with_repeats([9.9, 10, 10.1], [10, 10.1, 10.2]).limit[0] == pytest.approx(13)

    def test_long_tails_do_not_hide_a_doubling(self):
        rounds = 1 + np.random.default_rng(0).pareto(3, (2, 5000)) / 5
        assert with_repeats(rounds[0], 2 * rounds[1]).call[0] == Call.REGRESSED

    def test_stated_intervals_stand_in_for_repeats(self):
        stated = {
            "baseline_interval": np.array([[9], [11.0]]),
            "candidate_interval": np.array([[14], [16.0]]),
        }
        assert call([10], [15], **stated) == Call.REGRESSED

    def test_lone_values(self):
        assert verdict([10], [11]).basis[0] == Basis.TOO_LITTLE_HISTORY
        assert call([10], [20]) == Call.SUSPECT
        assert call([10], [20, 21]) == Call.REGRESSED
        assert call([10], [20, 10, 10]) == Call.INSUFFICIENT


class TestBursts:
    BASE = (2.98, 2.12, 1.85, 2.33, 1.85, 9.31, 8.35)
    DISTURBED = (7.94, 12, 1.86, 9.51, 1.86, 8.08, 1.85)

    def judged(self, base, runs, commits=1):
        """Beside two quiet rows."""
        repeats = [Repeats(np.ravel(side), np.array([0] + [np.size(side)] * 3)) for side in (base, runs)]
        history, candidate = [[np.median(base), 5, 7]] * commits, [[np.median(run), 5, 7] for run in runs]
        return call(
            history, candidate, baseline_repeats=repeats[0], candidate_repeats=repeats[1], is_timing=True
        )

    @pytest.mark.parametrize("commits", [1, 3])
    @pytest.mark.parametrize("base", [BASE, (1.85, 1.86, 1.87, 1.85, 1.9)])
    def test_a_median_that_moved_without_the_best_repeats_does_not_block(self, base, commits):
        calls = [self.judged(base, [self.DISTURBED] * runs, commits) for runs in (1, 2, 3)]
        assert calls == [Call.SUSPECT, Call.SUSPECT, Call.INSUFFICIENT]

    def test_slower_code_blocks_through_the_bursts(self):
        assert self.judged(self.BASE, [2 * np.array(self.BASE)]) == Call.REGRESSED

    def test_one_lucky_run_is_no_burst(self):
        assert (
            self.judged([10, 10.1, 9.9], [[20, 20.1, 20.2], [10, 10.1, 9.9], [20, 21, 20]]) == Call.REGRESSED
        )

    def test_a_steady_history_lets_the_median_speak_after_the_last_run(self):
        assert self.judged(self.BASE, [self.DISTURBED] * 3, commits=30) == Call.REGRESSED


class TestPaired:
    @pytest.mark.parametrize(("rounds", "noise"), [(3, 0.01), (6, 0.02)])
    @pytest.mark.parametrize("rows", [1, 30])
    def test_ten_percent_is_caught(self, rounds, noise, rows):
        caught = 0
        for seed in range(40):
            base, head = timings(seed, rounds, rows, noise, runs=rounds)
            head[:, 0] *= 1.1
            caught += call(base, head, paired=True) == Call.REGRESSED
        assert caught >= 36

    @pytest.mark.parametrize("rounds", [3, 8])
    @pytest.mark.parametrize("noise", [0.05, np.geomspace(0.005, 0.2, 100)], ids=["alike", "unlike"])
    def test_false_blocks_are_rare(self, rounds, noise):
        sides = (timings(seed, rounds, 100, noise, runs=rounds) for seed in range(300))
        assert sum(bool(blocked(base, head, paired=True)) for base, head in sides) <= 15

    def test_a_drifting_machine_and_a_disturbed_run_hide_nothing(self):
        base, head = timings(0, 6, 1, 0.005, runs=6)
        drift = np.linspace(1, 1.5, 6)[:, None]
        base[2] *= 2
        assert call(base * drift, head * drift * 1.1, paired=True) == Call.REGRESSED


@pytest.mark.parametrize("seed", range(60))
def test_invariants_on_messy_evidence(seed):
    random = np.random.default_rng(seed)
    commits, rows, runs = (
        random.choice([1, 2, 3, 6, 25, 70]),
        random.choice([1, 2, 3, 15]),
        random.integers(1, 5),
    )
    history, candidate = timings(seed, commits, rows, random.choice([0, 0.004, 0.05], rows), runs=runs)
    candidate *= random.choice([0.5, 1, 1.04, 1.2, 2], rows)
    history[1:][random.random((commits - 1, rows)) < 0.2] = np.nan
    sign = random.choice([1, 1, 1, -1, 0], rows)
    history, candidate = history * sign, candidate * sign
    known = {"lower_is_better": random.random(rows) < 0.7, "is_count": random.random(rows) < 0.2}
    paired = seed % 5 == 0
    result = verdict(history, candidate, paired=paired, **known)

    beyond = (result.value - result.limit) * np.where(known["lower_is_better"], 1, -1) >= 0
    assert np.array_equal(beyond, result.call == Call.REGRESSED)
    assert np.isfinite(result.level).all()
    assert runs < 3 or paired or Call.SUSPECT not in result.call

    order, unit = random.permutation(rows), 10 ** random.uniform(-9, 9, rows)
    known = {name: values[order] for name, values in known.items()}
    moved = verdict(history[:, order] * unit, candidate[:, order] * unit, paired=paired, **known)
    assert np.array_equal(moved.call, result.call[order])


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("runs", [1, 3])
def test_rows_that_stepped_late_in_a_short_history_are_not_blamed_for_it(seed, runs):
    history, candidate = timings(seed, 5, 5, 0.005, runs=runs)
    history[-2:, 0] *= 6.5
    history[-1:, 1] *= 4
    candidate *= [6.5 * 1.06, 4 * 1.06, 1.04, 1, 1]
    result = verdict(history, candidate)
    assert (result.value / result.level)[:2] == pytest.approx([1.06, 1.06], abs=0.03)
    assert Basis.WHOLE_RUN_SHIFTED not in result.basis[:2]


@pytest.mark.parametrize("commits", [3, 6, 30])
def test_a_move_that_only_the_floor_holds_does_not_ask_for_more_history(commits):
    result = verdict([0.251e-9] * commits, [0.953e-9], absolute_floor=1e-9, is_timing=True)
    assert (result.call[0], result.basis[0]) == (Call.STABLE, Basis.BELOW_FLOOR)
