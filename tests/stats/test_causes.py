"""Two profiles name the functions that account for a move, or none."""

import random

import numpy as np
import pytest

from benchgate.model.profiles import Cost, Frame, Profile
from benchgate.stats.causes import find_causes, pooled
from benchgate.v1 import records_pb2 as pb


def frame(word):
    """`name!` is edited, and `lib.name` is a library's."""
    name = word.rstrip("!")
    if name.startswith("lib."):
        return Frame(name, "/usr/lib/some.py")
    return Frame(name, "shop.py", 1, in_project=True, in_diff=word != name)


def profile(stacks, calls=(), **fields):
    return Profile(
        Cost.TIME,
        "s",
        {tuple(map(frame, text.split())): cost for text, cost in stacks.items()},
        {frame(word): count for word, count in dict(calls).items()},
        **{"per_iteration": True} | fields,
    )


def named(causes):
    return [(each.function, round(each.share, 2)) for each in causes]


def test_shares_are_of_the_slowdown_and_not_of_the_time():
    base = profile({"main big": 80, "main a": 10, "main b": 10})
    head = profile({"main big": 80, "main a!": 25, "main b": 15})
    causes = find_causes(base, head, 1.2)
    assert (named(causes), [each.in_diff for each in causes]) == ([("a", 0.75), ("b", 0.25)], [True, False])


def test_a_librarys_cost_goes_to_the_function_that_calls_it():
    base, head = (profile({"main": 5, "main load lib.json lib.scan": cost}) for cost in (5, 10))
    [cause] = find_causes(base, head, 1.5)
    assert (cause.function, cause.callee) == ("load", "lib.json")


def test_a_runtimes_own_threads_are_no_cause_but_keep_their_share():
    base, head = (profile({"main load": cost, "lib.collect": cost}) for cost in (5, 10))
    assert named(find_causes(base, head, 2)) == [("load", 0.5)]


@pytest.mark.parametrize(
    ("stack", "calls", "expected"),
    [
        ("main price", {"main": 1, "price": 10}, ("price", pb.HOW_SLOWER_EACH_TIME)),
        ("main price", {"main": 1, "price": 20}, ("price", pb.HOW_CALLED_MORE_OFTEN)),
        ("main! price", {"main!": 1, "price": 20}, ("main", pb.HOW_CALLS_MORE_OFTEN)),
    ],
)
def test_more_calls_are_told_from_dearer_ones(stack, calls, expected):
    [cause] = find_causes(
        profile({"main price": 5}, {"main": 1, "price": 10}), profile({stack: 10}, calls), 2
    )
    assert (cause.function, cause.how) == expected


def test_profiles_that_do_not_show_the_move_name_nothing():
    assert find_causes(profile({"main a": 100}), profile({"main a!": 101}), 1.5) == []


def test_a_function_that_moved_to_another_file_is_not_new():
    base = profile({"main a": 90, "main b": 10})
    head = profile({"main a!": 90, "main b": 30}).with_frames(
        lambda each: each._replace(file="new.py") if each.function == "a" else each
    )
    assert named(find_causes(base, head, 1.2)) == [("b", 1)]


@pytest.mark.parametrize("before", ["main parse", "main"])
def test_a_renamed_or_extracted_function_is_no_cause(before):
    base = profile({before: 80, "main check": 5})
    head = profile({"main! parse_order!": 80, "main! check!": 20, "main! audit!": 5})
    assert named(find_causes(base, head, 1.2)) == [("check", 0.75), ("audit", 0.25)]


def test_profiles_of_a_fixed_time_name_only_what_takes_a_larger_share():
    base = profile({"main a": 500, "main b": 500}, per_iteration=False)
    head = profile({"main a": 250, "main b": 750}, per_iteration=False)
    assert named(find_causes(base, head, 2)) == [("b", 1)]


def sampled(rng, costs):
    return profile({name: float(rng.poisson(cost)) for name, cost in costs.items()}, sample_cost=1)


def test_sampling_noise_is_seldom_a_cause_and_a_planted_one_comes_first():
    rng, blamed, first = np.random.default_rng(0), 0, 0
    for seed in range(100):
        choice = random.Random(seed)
        costs = {f"main f{number}": choice.uniform(50, 500) for number in range(8)}
        planted = choice.choice(list(costs))
        slower = costs | {planted: costs[planted] + 0.1 * sum(costs.values())}
        base, same, head = (pooled([sampled(rng, each) for _ in range(8)]) for each in (costs, costs, slower))
        blamed += bool(find_causes(base, same, 1.1))
        first += [each.function for each in find_causes(base, head, 1.1)][:1] == [planted.split()[1]]
    assert (blamed <= 2, first >= 95) == (True, True)
