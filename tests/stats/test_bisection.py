"""The search, against planted steps."""

import math
from itertools import count

import numpy as np
import pytest

from benchgate.stats.bisection import Conclusion, Outcome, Search, Side

LAST = 64
NOISES = {
    "normal": lambda random: random.normal(0, 0.02),
    "heavy tails": lambda random: 0.018 * random.standard_t(3),
    "a second mode": lambda random: random.normal(0, 0.016) + 0.3 * (random.random() < 0.15),
}


def finish(measure, last=LAST, broken=(), **limits):
    search = Search(last, **limits)
    while (position := search.next_probe()) is not None:
        if position in broken:
            search.skipped.add(position)
        else:
            search.add(position, measure(position))
    return search


def stepping(steps, noise=0.002, seed=0):
    random = np.random.default_rng(seed)
    draw = noise if callable(noise) else lambda random: random.normal(0, noise)
    return lambda position: math.exp(draw(random) + sum(size for at, size in steps.items() if position >= at))


def found(position):
    return Conclusion(Outcome.FOUND, position - 1, position)


@pytest.mark.parametrize("noise", NOISES)
def test_a_step_of_three_noise_widths_is_blamed_on_its_commit_in_few_runs(noise):
    culprits = range(1, LAST + 1, 3)
    searches = [finish(stepping({at: 0.06}, NOISES[noise], seed=at)) for at in culprits]
    ends = [(search.conclusion(), at) for search, at in zip(searches, culprits, strict=True)]
    assert sum(end == found(at) for end, at in ends) >= len(ends) - 1
    assert not any(end.outcome == Outcome.FOUND and end.first_bad != at for end, at in ends)
    assert np.mean([len(search.runs.in_order) for search in searches]) <= 60


@pytest.mark.parametrize("noise", [*NOISES.values(), 0])
def test_equal_ends_are_not_reproduced(noise):
    assert {finish(stepping({}, noise, seed)).conclusion().outcome for seed in range(3)} == {"not_reproduced"}


@pytest.mark.parametrize(
    ("before", "after"), [(1000, 1002), (0, 1), (5, 0), (-3, -4), (2e-9, 1e-9), (1e12, 3e12)]
)
def test_exact_values_of_any_size_and_direction(before, after):
    assert finish(lambda position: after if position >= 20 else before).conclusion() == found(20)


@pytest.mark.parametrize("culprit", [1, 2, LAST - 1, LAST])
@pytest.mark.parametrize("noise", [0, 0.002])
def test_a_clear_step_beside_an_end_is_found(culprit, noise):
    search = finish(stepping({culprit: 0.7}, noise))
    assert search.conclusion() == found(culprit)
    assert len(search.runs.in_order) <= 40


@pytest.mark.parametrize(("last", "culprit"), [(1, 1), (2, 1), (2, 2), (5000, 3777)])
def test_lines_of_any_length(last, culprit):
    assert finish(stepping({culprit: 0.2}), last).conclusion() == found(culprit)


def test_it_recovers_from_a_wrong_early_probe():
    honest, probes = stepping({50: 0.2}), count()
    search = finish(lambda position: honest(LAST if 0 < position < LAST and next(probes) == 0 else position))
    assert (search.conclusion(), search.side_of(32)) == (found(50), Side.GOOD)


def test_a_machine_that_slows_down_midway_is_not_blamed_on_a_commit():
    for start in (10, 14, 18):
        honest, runs = stepping({50: 0.1}, 0.01, start), count()
        search = finish(lambda position: honest(position) * (1.1 if next(runs) >= start else 1))  # noqa: B023
        assert search.conclusion().last_good < 50 <= search.conclusion().first_bad


def test_it_steps_round_broken_commits_or_answers_with_them():
    assert finish(stepping({40: 0.2}), broken=range(25, 38)).conclusion() == found(40)
    search = finish(stepping({40: 0.2}), broken=range(38, 43))
    assert (search.conclusion(), search.side_of(40)) == (Conclusion(Outcome.RANGE, 37, 43), Side.SKIPPED)


def test_too_few_runs_give_a_range_that_holds_the_step():
    end = finish(stepping({40: 0.2}), most_runs=13).conclusion()
    assert end.outcome == Outcome.RANGE
    assert end.last_good < 40 <= end.first_bad


def test_of_several_steps_the_largest_is_found():
    assert finish(stepping({20: 0.1, 45: 0.2})).conclusion() == found(45)
    assert finish(stepping({20: 0.3, 45: -0.1})).conclusion() == found(20)


def test_a_gradual_slowdown_names_no_commit():
    assert finish(stepping(dict.fromkeys(range(1, LAST + 1), 0.005))).conclusion().outcome == Outcome.RANGE


def built(steps, seed):
    """Precise runs of commits whose builds differ a little."""
    offsets, measure = np.random.default_rng(seed).normal(0, 0.004, LAST + 1), stepping(steps, 0.001, seed)
    return lambda position: measure(position) * math.exp(offsets[position])


def test_what_differs_between_builds_is_no_step_and_hides_none():
    for seed, at in enumerate(range(1, LAST + 1, 9)):
        assert finish(built({}, seed), build_noise=0.005).conclusion().outcome == Outcome.NOT_REPRODUCED
        search = finish(built({at: 0.05}, seed), build_noise=0.005)
        assert (search.conclusion(), len(search.runs.in_order) <= 30) == (found(at), True)


def laid_out(steps, seed):
    """Precise runs of commits of which every other, at random, is 3% slower for its layout."""
    is_slower, measure = np.random.default_rng(seed).random(LAST + 1) < 0.5, stepping(steps, seed=seed)
    is_slower[[0, LAST]] = False, True
    return lambda position: measure(position) * (1.03 if is_slower[position] else 1)


@pytest.mark.parametrize("at", [7, 30, 58])
def test_the_layout_of_code_is_not_blamed(at):
    alone = finish(laid_out({}, at), build_noise=0.005)
    assert (alone.conclusion(), alone.builds_scatter) == (Conclusion(Outcome.RANGE, 0, LAST), True)
    small = finish(laid_out({at: 0.05}, at), build_noise=0.005).conclusion()
    assert small.last_good < at <= small.first_bad <= small.last_good + 8
    assert finish(laid_out({at: 0.1}, at), build_noise=0.005).conclusion() == found(at)
