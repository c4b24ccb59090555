"""Blessings, exclusions and acknowledgements, on findings and on checks."""

import csv

import pytest

from benchgate.client.acknowledgements import AcknowledgementClient
from benchgate.v1.gate_pb2 import (
    CHECK_STATUS_ACTION_REQUIRED,
    CHECK_STATUS_FAILURE,
    CHECK_STATUS_SUCCESS,
    WithdrawRequest,
)
from benchgate.v1.verdict_pb2 import REASON_BASELINE_OUTDATED
from tests.support.runs import comparison, edge


def propose(main, levels, number=7, commit="proposal"):
    run = main.run(commit, levels, branch=f"feature{number}")
    run.header.run.revision.pull_request = number
    run.header.run.revision.base_commit = base = f"c{main.length - 1}"
    main.client.submit([run], [edge(commit, base)])
    return comparison(main.repository, commit)


def test_a_blessing_closes_the_finding_and_unblessing_reopens_the_same_one(main):
    main.grow(20, parse=1.0, render=1.0)
    main.grow(12, parse=1.3, render=1.5)
    ids = {each["name"]: each["id"] for each in main.scan()["findings"]}
    assert main.json("bless", "*r*e*", "--commit", "c20", "--reason", "new format")["blessed"] == [
        "parse",
        "render",
    ]
    scan = main.scan()
    assert (scan["outcome"], len(scan["accepted"])) == ("clean", 2)
    assert scan["accepted"][0]["acceptance"]["reason"] == "new format"
    assert "Blessed at c20 by tester" in main.project.ok("history", "parse").out

    assert main.json("unbless", "parse")["commit"] == "c20"
    assert [(each["id"], each["state"]) for each in main.scan()["findings"]] == [(ids["parse"], "open")]


def test_a_blessing_does_not_cover_what_comes_after_it(main):
    main.grow(20, parse=1.0)
    main.grow(12, parse=1.3)
    main.scan()
    assert main.json("bless", "parse", "--reason", "fine")["commit"] == "c31"
    main.grow(12, parse=1.7)
    assert main.found() == [("parse", "c32", "open")]


def test_a_run_can_declare_a_new_level(main):
    main.grow(20, parse=1.0, render=1.0)
    main.grow(1, run={"new_levels": ["parse"]}, parse=1.3, render=1.3)
    main.grow(12, parse=1.3, render=1.3)
    assert main.found() == [("render", "c20", "open")]


def test_an_opt_in_detector_waits_for_points_after_a_blessing(main):
    main.settings = '[trend]\ndetector = "gated"'
    main.grow(20, parse=1.0)
    main.json("bless", "parse", "--reason", "fine")
    scan = main.scan()
    assert (scan["trial"], scan["coverage"]["unjudged"]["too_few_points_since_blessing"]) == (False, 1)


def test_checks_compare_with_the_blessed_level(main, client):
    main.settings = '[[policy]]\nrule = "percentage"\nupper_boundary = 0.1'
    main.grow(20, parse=1.0)
    main.grow(2, parse=1.5)
    asked = propose(main, {"parse": 1.5})
    assert client.check(asked).summary.status == CHECK_STATUS_FAILURE
    main.json("bless", "parse", "--commit", "c20", "--reason", "new format")
    assert client.check(asked).summary.status == CHECK_STATUS_SUCCESS
    main.json("unbless", "parse")
    assert client.check(asked).summary.status == CHECK_STATUS_FAILURE


def test_a_baseline_from_before_the_blessing_blames_nobody(main, client):
    main.grow(20, parse=1.0)
    main.grow(1, parse=None, run={"partial": True})
    asked = propose(main, {"parse": 2.0})
    assert client.check(asked).summary.coverage.blocking == 1
    main.json("bless", "parse", "--reason", "more work now")
    assert [row.reason for row in client.check(asked).rows if row.name == "parse"] == [
        REASON_BASELINE_OUTDATED
    ]


def test_an_excluded_run_is_no_history_no_baseline_and_no_candidate(main, client):
    main.grow(20, parse=1.0)
    bad = [receipt.run_id for receipt in main.grow(3, parse=3.0)]
    asked = propose(main, {"parse": 2.0})
    assert main.found() == [("parse", "c20", "open")]
    for run_id in bad:
        main.json("exclude", run_id, "--reason", "a backup was running")
    assert main.scan()["outcome"] == "clean"
    assert "c20" not in {
        cell for row in csv.reader(main.project.ok("export").out.splitlines()) for cell in row
    }
    report = client.check(asked)
    assert (report.summary.status, report.rows[0].baseline_commit) == (CHECK_STATUS_ACTION_REQUIRED, "c19")
    assert report.summary.coverage.blocking == 1

    main.json("exclude", report.summary.run_ids[0], "--reason", "so was here")
    assert not client.check(asked).rows
    assert client.check(asked).summary.status == CHECK_STATUS_ACTION_REQUIRED
    for run_id in bad:
        main.json("restore", run_id)
    assert main.found() == [("parse", "c20", "open")]


@pytest.mark.parametrize(("landed", "news"), [(1.5, []), (2.0, [("opened", "c20")])])
def test_a_squashed_pull_request_alerts_only_beyond_what_was_acknowledged(main, client, landed, news):
    main.subscribe()
    main.grow(20, parse=1.0)
    client.acknowledge(propose(main, {"parse": 1.5}), ["parse"], reason="safer", author="ann")
    main.grow(1, subject="Validate input (#7)", parse=landed)
    main.grow(12, parse=landed)
    assert main.news() == news
    assert [each["acceptance"]["author"] for each in main.scan()["accepted"]] == ([] if news else ["ann"])
    request = WithdrawRequest(
        revision={"repository": main.repository, "pull_request": 7}, names=["*"], signature={"author": "bo"}
    )
    AcknowledgementClient(client).withdraw(request)
    assert main.found() == [("parse", "c20", "open")]


def test_an_acknowledgement_that_never_landed_excuses_nothing(main, client):
    main.grow(20, parse=1.0)
    client.acknowledge(propose(main, {"parse": 1.5}), ["parse"], reason="safer", author="ann")
    main.grow(12, parse=1.5)
    assert main.found() == [("parse", "c20", "open")]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["bless", "nothing", "--reason", "x"], "matches no benchmark"),
        (["bless", "steady0", "--reason", " "], "give the reason"),
        (["bless", "steady0", "--reason", "x", "--metric", "bytes"], "with that metric"),
        (["bless", "steady0", "--reason", "x", "--commit", "abcdef"], "is not on main"),
        (["unbless", "steady0"], "no such blessing"),
        (["exclude", "nothing", "--reason", "x"], "has no run"),
        (["exclude", "job", "--reason", "x"], "several commits"),
        (["restore", "job", "--commit", "c1"], "is not excluded"),
        (["history", "stead"], "they include steady0"),
        (["history", "steady0", "--metric", "bytes"], "it has time"),
        (["export", "--benchmark", "stead"], "matches no benchmark"),
        (["scan", "--branch", "mian"], "its default branch is main"),
    ],
)
def test_mistakes_are_refused_with_the_cure(main, arguments, words):
    main.grow(2, run={"run_id": "job"})
    outcome = main.project.benchgate(*arguments)
    assert outcome.code == 2
    assert words in outcome.err
