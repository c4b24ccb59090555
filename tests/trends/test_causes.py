"""Changes that come close together each reach their team, with their own commit."""

import pytest

from benchgate.runtime.decisions import attach_culprit
from tests.support.runs import edge
from tests.trends.test_alerts import OWNERS


def test_a_clear_step_right_after_another_benchmarks_has_its_own_alert(main):
    main.subscribe()
    main.grow(30, noise=0.02, parse=1.0, render=1.0)
    main.grow(2, noise=0.02, parse=1.2, render=1.0)
    assert main.news() == [("opened", "c30")]
    main.grow(4, noise=0.02, parse=1.2, render=1.6)
    assert main.news() == [("opened", "c32")]


def test_a_finding_leaves_its_alert_when_its_range_narrows_to_another_commit(main, client):
    main.subscribe()
    main.grow(60, every=5, parse=1.0, render=1.0)
    main.grow(15, every=5, parse=1.5, render=1.5)
    assert main.news() == [("opened", "c64")]
    levels = {"c60": (1.5, 1.0), "c62": (1.5, 1.0), "c63": (1.5, 1.5)}
    client.submit(
        [main.run(commit, {"parse": one, "render": other}) for commit, (one, other) in levels.items()]
    )
    assert [kind for kind, _ in main.news()] == ["opened"]
    alerts = main.json("alerts")["alerts"]
    assert sorted((each["commit"], each["finding_count"]) for each in alerts) == [("c60", 1), ("c63", 1)]


def test_each_culprit_in_one_range_is_told_once(main, host):
    main.subscribe()
    main.grow(60, every=5, parse=1.0, render=1.0, sort=1.0)
    main.grow(15, every=5, parse=1.5, render=1.4, sort=1.3)
    ids = {each["name"]: each["id"] for each in main.events()[0]["data"]["findings"]}
    attach_culprit(host, main.repository, ids["parse"], "c61", "bisection")
    assert main.news() == [("updated", "c61")]
    attach_culprit(host, main.repository, ids["render"], "c63", "bisection")
    main.scan()
    assert ") at c63\n" in main.project.ok("alerts", "read", "team").out
    main.settings = 'ignore = ["parse", "render"]'
    main.grow(5, every=5, sort=1.3)
    assert main.news() == []


def test_another_teams_culprit_is_told_only_when_the_runs_around_it_agree(main, host, client):
    main.settings = OWNERS
    main.grow(60, every=5, parse=1.0, render=1.0)
    main.grow(15, every=5, parse=1.6, render=1.5)
    main.subscribe("team", "--team", "graphics")
    assert main.news() == [("opened", "c64")]
    attach_culprit(host, main.repository, main.scan()["findings"][0]["id"], "c61", "bisection")
    assert main.news() == []
    client.submit([main.run("c60", {"render": 1.0}), main.run("c61", {"render": 1.5})])
    assert main.news() == [("updated", "c61")]


def test_a_smaller_regression_soon_after_a_revert_does_not_reopen_the_reverted_one(main):
    main.subscribe()
    main.grow(30, parse=1.0)
    news = []
    for commits, level in [(15, 1.5), (3, 1.0), (4, 1.2)]:
        main.grow(commits, parse=level)
        news.append(main.news())
    assert news == [[("opened", "c30")], [("resolved", "c30")], [("opened", "c48")]]


@pytest.mark.parametrize("start", [("box", "box1"), ("box",) * 9 + ("box1",)], ids=["judged", "young"])
def test_a_machine_that_has_hardly_seen_the_old_level_does_not_move_the_blame(main, start):
    for machines, commits, level in [(start, 30, 1.0), (("box",), 12, 1.4), (("box1",), 2, 1.4)]:
        main.grow(commits, machines, parse=level)
    main.grow(4, parse=1.7)
    (second,) = [each for each in main.scan()["findings"] if each["commit"] > "c40"]
    assert second["latest_commit"] == "c44"


def test_a_rewritten_branch_does_not_inherit_the_alert_of_the_commit_that_left(main, client):
    main.subscribe()
    main.grow(20, parse=1.0, render=1.0)
    main.grow(4, parse=1.5, render=1.0)
    main.json("alerts", "silence", main.events()[0]["data"]["id"], "--for", "1h", "--reason", "reverting")
    commits = ["c19", "new20", "new21", "new22"]
    runs = [main.run(commit, {"parse": 1.0, "render": 1.5}) for commit in commits[1:]]
    client.submit(runs, list(map(edge, commits[1:], commits)))
    assert sorted(main.news()) == [("opened", "new20"), ("resolved", "c20")]


def test_an_alert_waits_while_one_lucky_result_hides_its_young_finding(main):
    main.subscribe()
    main.grow(30, parse=1.0)
    main.grow(2, parse=1.3)
    assert main.news() == [("opened", "c30")]
    main.grow(2, parse=lambda index: (1.0, 1.3)[index])
    assert (main.found(), main.news()) == ([], [])
    for commits in (1, 1, 8):
        main.grow(commits, parse=1.3)
        assert main.news() == []
    assert main.found() == [("parse", "c30", "open")]
