"""One commit slows two teams' benchmarks. What one team says or does changes nothing for the other."""

import re

import pytest

from benchgate.store.alerts import AlertRules
from benchgate.v1.records_pb2 import Signature
from benchgate_gate.web.server import make_app

OWNERS = '[owners]\nparsing = ["parse*"]\ngraphics = ["render*"]'
TEAMS = ("parsing", "graphics", "")


def shared_alert(main, settings=OWNERS, **late):
    main.settings = settings
    main.grow(20, parse=1.0, render=1.0)
    for team in TEAMS:
        main.subscribe(team or "all", "--team", team)
    main.grow(6, **({"parse": 1.5, "render": 1.5} | late))
    main.scan()
    news(main)
    return main.json("alerts")["alerts"][0]["id"]


def news(main):
    return [" ".join(kind for kind, _ in main.news(team or "all")) for team in TEAMS]


def seen(main, team):
    (alert,) = main.json("alerts", "--all", "--team", team)["alerts"]
    return alert


def states(main):
    return [seen(main, team)["state"] for team in TEAMS]


def sql_row(main):
    return main.host.store.database.rows(
        "SELECT state, acknowledged_by FROM latest_alerts WHERE repository = {name:String}",
        name=main.repository,
    )


def test_an_acknowledgement_is_one_team_s(main):
    alert = shared_alert(main)
    main.json("alerts", "ack", alert, "--team", "parsing", "--author", "dana")
    assert (states(main), news(main)) == (["acknowledged", "open", "open"], ["acknowledged", "", ""])
    assert (seen(main, "graphics")["acknowledgement"], seen(main, "graphics")["acknowledgements"]) == (
        None,
        {},
    )
    assert (seen(main, "")["acknowledgement"], list(seen(main, "")["acknowledgements"])) == (
        None,
        ["parsing"],
    )
    assert sql_row(main) == [(b"open", b"")]
    assert "dana" not in main.project.ok("alerts", "--team", "graphics").out
    pages = make_app(main.host).test_client()
    shown = [
        pages.get("/alerts", query_string={"repository": main.repository, "team": team}) for team in TEAMS
    ]
    assert [("dana" in each.text, "acknowledged</span>" in each.text) for each in shown] == [
        (True, True),
        (False, False),
        (True, False),
    ]

    main.json("alerts", "ack", alert, "--team", "graphics", "--author", "eli")
    assert (states(main), news(main)) == (["acknowledged"] * 3, ["", "acknowledged", "acknowledged"])
    assert sql_row(main) == [(b"acknowledged", b"eli")]

    main.json("alerts", "unack", alert, "--team", "parsing")
    assert states(main) == ["open", "acknowledged", "open"]
    assert "no acknowledgement" in main.project.benchgate("alerts", "unack", alert, "--team", "parsing").err


def test_a_team_that_has_mended_its_own_leaves_the_other_s_open(main):
    main.json("alerts", "ack", alert := shared_alert(main), "--team", "parsing")
    main.json("bless", "parse", "--reason", "intended")
    assert news(main)[0].endswith("resolved")
    assert states(main) == ["resolved", "open", "open"]
    for command in (["ack"], ["silence", "--for", "1h", "--reason", "later"]):
        assert "--team" in main.project.benchgate("alerts", *command, alert).err
    assert states(main) == ["resolved", "open", "open"]
    assert main.json("alerts", "ack", alert, "--team", "graphics")["teams"] == ["graphics"]


def test_owners_of_one_benchmark_each_speak_for_themselves(main):
    alert = shared_alert(main, '[owners]\nparsing = ["*"]\ngraphics = ["*"]')
    main.json("alerts", "ack", alert, "--team", "parsing")
    assert states(main) == ["acknowledged", "open", "open"]


@pytest.mark.parametrize("command", [["ack"], ["silence", "--for", "1h", "--reason", "later"]])
def test_the_team_must_be_named_and_concerned(main, command):
    alert = shared_alert(main)
    for team in ([], ["--team", "default"]):
        outcome = main.project.benchgate("alerts", *command, alert, *team)
        assert (outcome.code, "graphics, parsing" in outcome.err) == (2, True)
    assert states(main) == ["open"] * 3


def test_a_silence_is_one_team_s(main):
    alert = shared_alert(main)
    main.json("alerts", "silence", alert, "--team", "parsing", "--for", "1h", "--reason", "later")
    assert states(main) == ["silenced", "open", "open"]


def store_for_the_whole_alert(main, alert):
    signature = Signature(author="dana")
    signature.time.GetCurrentTime()
    AlertRules(main.host.store.database).put(main.repository, alert, signature)


def test_a_stored_acknowledgement_without_a_team_is_for_all_that_the_alert_had(main):
    store_for_the_whole_alert(main, shared_alert(main))
    assert states(main) == ["acknowledged"] * 3
    pages, query = make_app(main.host).test_client(), {"repository": main.repository}
    form = dict(re.findall(r'name="(\w+)" value="(.*?)"', pages.get("/decisions", query_string=query).text))
    pages.post("/undo", query_string=query, data=form | {"reason": "nobody is on it"})
    assert states(main) == ["open"] * 3


def test_one_team_takes_back_its_part_of_a_stored_acknowledgement(main):
    store_for_the_whole_alert(main, alert := shared_alert(main))
    main.json("alerts", "unack", alert, "--team", "parsing")
    assert states(main) == ["open", "acknowledged", "open"]


@pytest.mark.parametrize("way", ["ack", "silence", "stored"])
def test_a_team_whose_finding_joins_later_hears_of_an_open_alert(main, way):
    alert = shared_alert(main, render=None, run={"partial": True})
    if way == "stored":
        store_for_the_whole_alert(main, alert)
    else:
        main.json("alerts", way, alert, "--reason", "ours", *(["--for", "1h"] if way == "silence" else []))
    main.grow(6, parse=1.5, render=1.5)
    (event,) = main.events("graphics")
    assert (event["type"], event["data"]["id"], event["data"]["state"]) == ("alert.opened", alert, "open")
    assert states(main)[1:] == ["open", "open"]


def test_a_team_that_handed_its_benchmark_over_hears_of_its_end_alone(main):
    shared_alert(main)
    main.settings = '[owners]\nparsing = ["lex*"]\ngraphics = ["render*"]'
    main.grow(1, parse=1.5, render=1.5)
    assert main.news("parsing") == []
    main.json("bless", "parse", "--reason", "intended")
    (event,) = main.events("parsing")
    assert (event["type"], [each["name"] for each in event["data"]["findings"]]) == (
        "alert.resolved",
        ["parse"],
    )
