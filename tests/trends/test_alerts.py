"""Who is told what, and how often."""

import re
from datetime import UTC, datetime
from threading import Event
from types import SimpleNamespace

import pytest

from benchgate.alerts.grouping import common_cause
from benchgate.runtime.decisions import attach_culprit
from benchgate.store.alerts import AlertRules, AlertTable
from benchgate.v1.records_pb2 import Cause, Signature
from benchgate.v1.trend_pb2 import Finding, Place
from benchgate_alert.routing import Dispatcher
from tests.support.cluster import eventually
from tests.support.runs import edge

OWNERS = '[owners]\nparsing = ["parse*"]\ngraphics = ["render*"]'


def regress(main, *names, level=1.5, commits=6):
    main.grow(20, **dict.fromkeys(names, 1.0))
    main.grow(commits, **dict.fromkeys(names, level))


def test_one_commit_that_moves_200_noisy_series_is_one_alert_once(main):
    names = [f"case{number}" for number in range(200)]
    main.subscribe()
    main.grow(40, noise=0.02, **dict.fromkeys(names, 1.0))
    events = []
    for _ in range(5):
        main.grow(5, noise=0.02, **{name: 1.06 + index / 1000 for index, name in enumerate(names)})
        events += main.news()
    assert events == [("opened", "c40")]
    (alert,) = main.json("alerts")["alerts"]
    assert (alert["finding_count"], alert["earliest_commit"], alert["latest_commit"]) == (200, "c40", "c40")


def test_neighbouring_commits_that_are_told_apart_are_two_alerts(main):
    main.subscribe()
    main.grow(20, parse=1.0, render=1.0)
    main.grow(1, parse=1.5, render=1.0)
    main.grow(10, parse=1.5, render=1.5)
    assert sorted(main.news()) == [("opened", "c20"), ("opened", "c21")]


def test_an_alert_opens_is_acknowledged_and_resolves_when_the_level_is_back(main, monkeypatch):
    monkeypatch.setenv("BENCHGATE_PUBLIC_URL", "https://bench.example.com/")
    main.subscribe()
    regress(main, "a&b c", commits=4)
    (event,) = main.events()
    alert = event["data"]
    assert re.fullmatch(r"a&b c time (49|50|51)% slower", alert["headline"])
    assert alert["chart_url"].startswith("https://bench.example.com/benchmark?repository=github.com%2F")
    assert alert["chart_url"].endswith("&name=a%26b%20c")

    answer = main.json("alerts", "ack", alert["id"], "--reason", "looking", "--author", " dana ")
    assert answer["author"] == "dana"  # as it was recorded, and not as it was given
    assert main.news() == [("acknowledged", "c20")]
    assert "looking" in main.project.ok("alerts").out
    events = []
    for _ in range(14):  # by the end the short level has gone from the fit
        main.grow(1, **{"a&b c": 1.0})
        events.append(main.news())
    assert [each for each in events if each] == [[("resolved", "c20")]]
    assert any(events[:4])
    assert main.json("alerts")["alerts"] == []
    assert [each["id"] for each in main.json("alerts", "--all")["alerts"]] == [alert["id"]]


def test_an_alert_keeps_its_identity_when_its_commit_shifts(main, client, host):
    main.subscribe()
    main.grow(60, every=5, parse=1.0)
    main.grow(30, every=5, parse=1.5)
    (opened,) = main.events()
    client.submit([main.run("c63", {"parse": 1.5})])
    assert main.events() == []
    (alert,) = main.json("alerts")["alerts"]
    assert (opened["data"]["commit"], alert["commit"], alert["id"]) == ("c64", "c63", opened["data"]["id"])
    cause = Cause(function="lex", file="lex.go", line=7, share=0.9)
    attach_culprit(host, main.repository, alert["findings"][0]["id"], "c61", "bisection", [cause])
    (updated,) = main.events()
    assert (updated["type"].endswith("updated"), updated["data"]["commit"]) == (True, "c61")
    assert updated["data"]["findings"][0]["causes"][0]["function"] == "lex"
    assert main.news() == []


def test_blessing_resolves_and_unblessing_reopens(main):
    main.subscribe()
    regress(main, "parse")
    main.events()
    main.json("bless", "parse", "--reason", "fine")
    assert main.news() == [("resolved", "c20")]
    main.json("unbless", "parse")
    assert main.news() == [("reopened", "c20")]


def test_each_team_hears_of_its_own_also_when_its_series_join_late(main):
    main.settings = OWNERS
    main.grow(20, parse=1.0, other=1.0, render=1.0)
    for team in ("parsing", "graphics", "default"):
        main.subscribe(team, "--team", team)
    main.grow(6, parse=1.5, other=1.5, render=None, run={"partial": True})

    def heard(team):
        return [
            (each["data"]["id"], [own["name"] for own in each["data"]["findings"]])
            for each in main.events(team)
        ]

    ((alert, names),) = heard("parsing")
    assert (names, heard("default"), heard("graphics")) == (["parse"], [(alert, ["other"])], [])
    main.grow(6, parse=1.5, other=1.5, render=1.5)
    assert (heard("parsing"), heard("graphics")) == ([], [(alert, ["render"])])
    assert main.json("alerts", "--team", "graphics")["alerts"][0]["finding_count"] == 1


def test_subscriptions_filter_by_pattern_size_and_kind(main):
    main.settings = 'report_only = ["muted"]'
    filters = {
        "pattern": ["--benchmark", "sm*"],
        "size": ["--min-change-percent", "30"],
        "kind": ["--kind", "improvement"],
    }
    for name, options in filters.items():
        main.subscribe(name, *options)
    main.grow(20, small=1.0, large=1.0, better=1.0, muted=1.0)
    main.grow(12, small=1.15, large=1.5, better=0.5, muted=2.0)
    heard = {
        name: [own["name"] for each in main.events(name) for own in each["data"]["findings"]]
        for name in filters
    }
    assert heard == {"pattern": ["small"], "size": ["large"], "kind": ["better"]}


def test_a_silence_holds_events_back_until_it_ends(main):
    main.subscribe()
    silence = main.json("alerts", "silence", "--benchmark", "par*", "--for", "1h", "--reason", "rewriting")
    regress(main, "parse")
    assert main.news() == []
    listing = main.json("alerts")
    assert (listing["alerts"][0]["state"], listing["silences"][0]["reason"]) == ("silenced", "rewriting")
    main.json("alerts", "unsilence", silence["id"])
    assert main.news() == [("opened", "c20")]


def test_a_silence_expires_by_itself(main, receiver):
    regress(main, "parse")
    main.scan()
    main.json("alerts", "silence", main.json("alerts")["alerts"][0]["id"], "--for", "2s", "--reason", "lunch")
    main.subscribe("hook", "--webhook", receiver.url)
    eventually(lambda: receiver.posts)
    assert main.json("alerts")["silences"] == []


def test_an_import_pages_nobody_even_at_the_next_live_runs(main):
    main.subscribe("team", *(f"--kind={kind}" for kind in ("step", "drift", "improvement", "stopped")))
    imported = {"imported": True, "partial": True}
    main.grow(30, run=imported, parse=1.0, creeping=1.0, gone=1.0)
    main.grow(80, run=imported, parse=1.5, creeping=lambda index: 1 + index / 400)
    assert main.news() == []
    main.grow(8, parse=1.5, creeping=lambda index: 1.2 + index / 400)
    assert main.news() == []
    assert {each["name"] for each in main.scan()["findings"]} == {"parse", "creeping"}
    main.grow(6, parse=3.0, creeping=1.22)
    assert main.news() == [("opened", "c118")]


def test_an_import_silences_no_change_that_was_also_measured(main):
    main.subscribe("team")
    main.grow(20, parse=1.0)
    main.grow(1, parse=2.0)
    main.client.submit([main.run("c20", {"parse": 2.0}, "other", imported=True)])
    main.grow(6, parse=2.0)
    assert main.news() == [("opened", "c20")]


def test_a_series_that_stops_alerts_those_who_ask_and_resolves_when_it_returns(main):
    main.subscribe("usual")
    main.subscribe("team", "--kind", "stopped")
    main.grow(12, parse=1.0, render=1.0)
    main.grow(2)
    assert main.news() == []
    main.grow(4)
    assert (main.news(), main.news("usual")) == ([("opened", "c11")], [])
    main.grow(1, parse=1.0, render=1.0)
    assert main.news() == [("resolved", "c11")]


def test_a_branch_that_goes_silent_alerts_after_the_hours_in_the_settings(main):
    main.settings = f"[trend]\nstopped_after_hours = {1 / 3600}"
    main.subscribe("team", "--kind", "stopped")
    main.grow(12)
    assert eventually(main.news) == [("opened", "c11")]
    assert main.scan()["outcome"] == "nothing_in_scope"


def test_a_release_branch_alerts_for_its_own_commits_only(main, client, monkeypatch):
    monkeypatch.setenv("BENCHGATE_PUBLIC_URL", "https://bench.example.com/")
    main.settings = 'release_branches = ["release/*"]'
    main.subscribe()
    regress(main, "parse", commits=12)
    assert main.news() == [("opened", "c20")]
    for branch in ("release/1", "feature"):
        commits = ["c31", *(f"{branch}{number}" for number in range(6))]
        runs = [main.run(commit, {"parse": 3.0}, branch=branch) for commit in commits[1:]]
        client.submit(runs, list(map(edge, commits[1:], commits)))
        assert len(main.scan("--branch", branch)["findings"]) == 2
    (event,) = main.events()
    assert (event["type"], event["data"]["commit"]) == ("alert.opened", "release/10")
    assert "&branch=release%2F1&" in event["data"]["chart_url"]


def test_a_stream_resumes_after_what_was_confirmed(main):
    main.subscribe()
    regress(main, "parse", commits=12)
    main.grow(6, parse=3.0)
    main.scan()
    first, second = main.alerts.events("team")
    assert list(main.alerts.events("team")) == [first, second]
    main.alerts.confirm(first)
    assert [each.id for each in main.alerts.events("team")] == [second.id]
    assert main.json("alerts")["subscriptions"][0]["pending"] == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["subscribe", "x", "--team", "nobody"], "choose from: default"),
        (["subscribe", "a b"], "letters"),
        (["subscribe", "x", "--min-change-percent", "nan"], "percentage"),
        (["subscribe", "x", "--mail", "a@example.com", "--slack", "y"], "one of"),
        (["unsubscribe", "x"], "no subscription"),
        (["read", "x"], "no subscription"),
        (["ack", "123"], "has no alert"),
        (["silence", "--for", "1h", "--reason", "x"], "name an alert"),
        (["silence", "--benchmark", "*", "--for", "999w", "--reason", "x"], "within 366 days"),
        (["silence", "--benchmark", "*", "--for", "soon", "--reason", "x"], "such as 3d"),
        (["unsilence", "123"], "no silence"),
    ],
)
def test_mistakes_are_refused_with_the_cure(main, arguments, words):
    outcome = main.project.benchgate("alerts", *arguments)
    assert outcome.code == 2
    assert words in outcome.err


def test_of_two_findings_that_disagree_the_more_exact_names_the_commit():
    def finding(earliest, likeliest, latest):
        places = (Place(position=each) for each in (earliest, likeliest, latest))
        return Finding(**dict(zip(("earliest", "likeliest", "latest"), places, strict=True)))

    assert common_cause([finding(66, 70, 71), finding(76, 76, 76)]).likeliest.position == 76


def test_a_sweep_routes_only_where_something_has_changed(main, host, monkeypatch):
    main.subscribe()
    regress(main, "parse")
    assert main.news() == [("opened", "c20")]
    journals = SimpleNamespace(repositories=lambda: {main.repository: 1})
    store = SimpleNamespace(database=host.store.database, journals=journals)
    dispatcher, routed = Dispatcher(SimpleNamespace(store=store, bus=host.bus, stopping=Event())), []
    route = dispatcher.route
    monkeypatch.setattr(dispatcher, "route", lambda repository: routed.append(1) or route(repository))
    dispatcher.sweep()
    dispatcher.sweep()
    assert len(routed) == 1

    # Nothing announces this rule.
    rules = AlertRules(store.database)
    (alert,) = AlertTable(store.database).current(main.repository)
    rules.acknowledge(main.repository, alert.id, "", Signature(author="dana", time=datetime.now(UTC)))
    dispatcher.sweep()
    dispatcher.close()
    assert len(routed) == 2
    assert main.news() == [("acknowledged", "c20")]
