"""A second regression right after one that was reported, blessed or acknowledged."""

import pytest

from tests.trends.test_decisions import propose


@pytest.mark.parametrize("gap", [1, 3])
def test_a_blessing_does_not_hide_a_regression_that_follows_at_once(main, gap):
    main.grow(40, noise=0.02, parse=1.0)
    main.grow(gap, noise=0.02, parse=1.2)
    main.json("bless", "parse", "--commit", "c40", "--reason", "validates now")
    main.grow(25, noise=0.02, parse=1.5)
    assert main.found() == [("parse", f"c{40 + gap}", "open")]


@pytest.mark.parametrize("gap", [2, 5])
def test_each_of_two_close_steps_has_its_own_alert(main, gap):
    main.subscribe()
    main.grow(40, noise=0.02, parse=1.0)
    main.grow(gap, noise=0.02, parse=1.2)
    assert main.news() == [("opened", "c40")]
    news = []
    for commits in (1, 1, 1, 25):
        main.grow(commits, noise=0.02, parse=1.5)
        news += main.news()
    assert news == [("opened", f"c{40 + gap}")]
    assert sorted(main.found()) == [("parse", "c40", "open"), ("parse", f"c{40 + gap}", "open")]


def test_an_acknowledgement_excuses_only_one_of_two_close_steps(main, client):
    main.grow(40, noise=0.02, parse=1.0)
    client.acknowledge(propose(main, {"parse": 1.2}), ["parse"], reason="safer", author="ann")
    main.grow(1, noise=0.02, subject="Validate input (#7)", parse=1.2)
    main.grow(1, noise=0.02, parse=1.2)
    assert main.found() == []
    main.grow(25, noise=0.02, parse=1.44)
    assert main.found() == [("parse", "c42", "open")]


def test_blessing_the_old_level_does_not_accept_a_step_whose_range_reaches_back_to_it(main):
    names = [f"parse{number}" for number in range(12)]
    main.grow(40, noise=0.02, **dict.fromkeys(names, 1.0))
    main.json("bless", "parse*", "--reason", "a fresh start")
    main.grow(25, noise=0.02, **dict.fromkeys(names, 1.1))
    scan = main.scan()
    assert any(each["earliest_commit"] == "c39" and each["commit"] == "c40" for each in scan["findings"])
    assert all(each["commit"] < "c40" for each in scan["accepted"])


@pytest.mark.parametrize(("slow", "back"), [(4, 3), (15, 3), (30, 11)])
def test_a_reverted_regression_that_lands_again_alerts_at_once_and_names_the_second_commit(main, slow, back):
    main.subscribe()
    main.grow(30, parse=1.0)
    news = []
    for commits, level in [(slow, 1.3), (back, 1.0), (2, 1.3), (15, 1.3)]:
        main.grow(commits, parse=level)
        news.append(main.news())
    again = f"c{30 + slow + back}"
    assert news == [[("opened", "c30")], [("resolved", "c30")], [("opened", again)], []]
    assert main.found() == [("parse", again, "open")]
