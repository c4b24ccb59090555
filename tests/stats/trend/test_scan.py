"""What every detector must do."""

import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import get_args

import numpy as np
import pytest
from msgspec.structs import replace

from benchgate.model.policy_settings import Detector
from benchgate.stats.trend import HeldBack, Suite, Unjudged, scan, strongest_suspect

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
each_detector = pytest.mark.parametrize("detector", get_args(Detector))


def suite_of(*series, **known):
    suite = Suite.of_values(np.column_stack(series).astype(float), np.ones(len(series), bool))
    return replace(suite, **{name: np.array(values) for name, values in known.items()})


def noisy(levels, lengths, noise=0.01, seed=0):
    return np.repeat(levels, lengths) * np.random.default_rng(seed).lognormal(0, noise, np.sum(lengths))


@each_detector
def test_step_is_blamed_on_its_first_commit(detector):
    stepped, flat = scan(suite_of(noisy([10, 12], [47, 53]), noisy([10], [100], seed=1)), detector)
    (step,) = stepped.steps
    assert (step.earliest, step.index, step.latest) == (47, 47, 47)
    assert (step.before, step.after, stepped.level) == pytest.approx((10, 12, 12), rel=0.01)
    assert step.confidence > 0.95
    assert flat.steps == flat.drifts == stepped.drifts == ()
    assert flat.noise == pytest.approx(0.1, rel=0.3)


@each_detector
def test_unmeasured_commits_widen_the_range(detector):
    values = noisy([10, 12], [40, 40])
    values[37:43] = np.nan
    values[5] = np.inf
    (step,) = scan(suite_of(values), detector)[0].steps
    assert (step.earliest, step.index, step.latest) == (37, 43, 43)


@each_detector
@pytest.mark.parametrize("noise", [0, 0.01])
def test_one_spike_is_never_a_finding(detector, noise):
    series = [noisy([5], [40], noise, seed) for seed in range(5)]
    for values, commit in zip(series, [0, 1, 20, 38, 39], strict=True):
        values[commit] *= 100
    assert not any(trend.steps or trend.drifts for trend in scan(suite_of(*series), detector))


@each_detector
@pytest.mark.parametrize(("before", "after", "size"), [(0, 3, math.inf), (-8, -4, 0.5), (-1, 1, 2)])
def test_zero_and_negative_levels(detector, before, after, size):
    (step,) = scan(suite_of(np.repeat([before, after], 20)), detector)[0].steps
    assert (step.index, step.before, step.after, step.size) == pytest.approx((20, before, after, size))


@each_detector
def test_floors_are_met_exactly(detector):
    values = np.repeat([100, 105], 20)
    floors = {"absolute_floor": [5, 6, 0, 0], "relative_floor": [0, 0, 0.05, 0.06]}
    trends = scan(suite_of(*[values] * 4, **floors), detector)
    assert [len(trend.steps) for trend in trends] == [1, 0, 1, 0]


@each_detector
def test_blessing_accepts_only_what_came_before(detector):
    (trend,) = scan(suite_of(noisy([10, 12, 15], [30] * 3), level_start=[30]), detector)
    assert [step.index for step in trend.steps] == [60]


@each_detector
def test_short_series_are_not_judged(detector):
    suite = suite_of([np.nan] * 20, [np.nan] * 11 + [1] * 9, [0] * 20, [1] * 20, level_start=[0, 0, 0, 15])
    blessed = None if detector == "default" else Unjudged.TOO_FEW_POINTS_SINCE_BLESSING
    assert [trend.unjudged for trend in scan(suite, detector)] == [
        *[Unjudged.TOO_FEW_POINTS] * 2,
        None,
        blessed,
    ]
    assert scan(Suite.of_values(np.empty((0, 0)), np.empty(0, bool)), detector) == []


@pytest.mark.parametrize("detector", ["default", "pelt", "e_divisive"])
def test_several_steps_in_one_series(detector):
    (trend,) = scan(suite_of(noisy([10, 12, 10, 7], [60, 15, 80, 45])), detector)
    assert [step.index for step in trend.steps] == [60, 75, 155]


def test_gated_detector_reports_only_regressions():
    suite = suite_of(*[np.linspace(10, 12, 30)] * 2, lower_is_better=[True, False])
    time, rate = scan(suite, "gated")
    (drift,) = time.drifts
    assert (drift.start, drift.end, drift.before, drift.after) == pytest.approx((0, 29, 10, 12))
    assert rate.drifts == ()
    assert rate.suspects[0].reason == HeldBack.IMPROVEMENT


def test_a_large_suite_needs_clearer_evidence():
    # Six points a side give p = 2 * 3 * (2 / 924) / 0.9, which passes 0.1 / series up to six series.
    step, flat = np.repeat([10, 20], 6), np.ones(12)
    assert scan(suite_of(step, *[flat] * 5), "gated")[0].steps[0].p_value == pytest.approx(12 / 924 / 0.9)
    assert scan(suite_of(step, *[flat] * 6), "gated")[0].suspects[0].reason == HeldBack.CHANCE_IN_SUITE


def test_threads_do_not_change_the_answer():
    suite = suite_of(*(noisy([10, 11], [seed % 50 + 20, 80 - seed % 50], seed=seed) for seed in range(200)))
    with ThreadPoolExecutor(3) as callers:
        first, *others = callers.map(lambda threads: scan(suite, threads=threads), [1, 2, 5])
    assert all(trend.steps for trend in first)
    assert others == [first, first]


@pytest.mark.parametrize(
    ("values", "known", "reason", "index"),
    [
        (noisy([10, 20], [39, 1]), {}, HeldBack.TOO_RECENT, 39),
        (noisy([10, 10.5], [20, 20], 0.002), {"relative_floor": [0.1]}, HeldBack.BELOW_FLOOR, 20),
        (noisy([10, 12], [20, 20]), {"level_start": [20]}, HeldBack.BLESSED, 20),
        (np.tile([8, 12, 9, 11], 6) + np.repeat([0, 1.5], 12), {}, HeldBack.WITHIN_NOISE, 13),
    ],
)
def test_suspect_says_why_it_was_held_back(values, known, reason, index):
    suite = suite_of(values, **known)
    suspect = strongest_suspect(suite, 0, scan(suite)[0])
    assert (suspect.reason, suspect.change.index) == (reason, index)


def test_reported_and_constant_series_have_no_suspect():
    suite = suite_of(np.repeat([3, 7], 20), np.full(40, 0.1))
    assert [strongest_suspect(suite, *entry) for entry in enumerate(scan(suite))] == [None, None]


def test_importing_loads_nothing_slow():
    code = "import sys, benchgate.stats.trend; sys.exit(bool({'llvmlite', 'scipy', 'ruptures'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@each_detector
def test_blessing_changes_no_other_series(detector):
    sizes = np.linspace(10.2, 11.5, 40)
    series = [noisy([10, size], [50, 14], 0.04, seed) for seed, size in enumerate(sizes)]
    free = scan(suite_of(*series), detector)
    blessed = scan(suite_of(*series, level_start=[0] * 25 + [63] * 15), detector)
    assert blessed[:25] == free[:25]
    assert [each.blessed for each in blessed[25:]] == [each.steps + each.drifts for each in free[25:]]
    assert any(each.blessed for each in blessed)
