"""What `scan` finds, and what becomes of a finding as the history grows."""

import math

import pytest

from benchgate.errors import Damaged
from benchgate.formats.model import Result
from benchgate.runtime.decisions import attach_culprit
from benchgate.store.results import ResultTables
from benchgate_analysis.trends.past import RECENT_COMMITS
from tests.support.runs import edge, upload


def test_steps_are_named_with_commit_size_and_direction_but_a_spike_is_not(main):
    main.grow(20, parse=1.0, spiky=lambda index: 3.0 if index == 12 else 1.0)
    main.grow(20, parse=1.2, spiky=1.0)
    main.grow(20, parse=1.8, spiky=1.0, steady0=0.9)
    scan = main.scan()
    assert scan["outcome"] == "findings"
    assert [
        (each["name"], each["kind"], each["status"], each["commit"], each["change_percent"])
        for each in scan["findings"]
    ] == [
        ("parse", "step", "regressed", "c40", pytest.approx(-50, abs=1)),
        ("parse", "step", "regressed", "c20", pytest.approx(-20, abs=1)),
        ("steady0", "step", "improved", "c40", pytest.approx(10, abs=1)),
    ]
    statuses = {each["name"]: each["status"] for each in main.json("history")["benchmarks"]}
    assert (statuses["parse"], statuses["steady0"], statuses["spiky"]) == ("regressed", "improved", "stable")


def test_a_drift_is_told_from_a_step(main):
    main.grow(40, noise=0.02, parse=1.0)
    main.grow(100, noise=0.02, parse=lambda index: 1 + index / 1000)
    (finding,) = main.scan()["findings"]
    assert (finding["name"], finding["kind"], finding["status"]) == ("parse", "drift", "regressed")


def test_unmeasured_commits_make_a_range_that_a_culprit_narrows(main, host):
    main.grow(60, every=5, parse=1.0)
    main.grow(40, every=5, parse=1.3)
    (finding,) = main.scan()["findings"]
    keys = ("good_commit", "earliest_commit", "latest_commit", "unmeasured_count")
    assert [finding[key] for key in keys] == ["c59", "c60", "c64", 4]
    attach_culprit(host, main.repository, finding["id"], "c62", "bisection")
    main.grow(5, every=5, parse=1.3)
    (narrowed,) = main.scan()["findings"]
    assert [narrowed[key] for key in ("id", "bisected", *keys)] == [
        finding["id"],
        True,
        "c61",
        "c62",
        "c62",
        0,
    ]


def test_a_rotating_pool_gives_one_finding_at_the_commit_that_its_machines_agree_on(main):
    pool = ("box", "box1", "box22")
    main.grow(40, pool, parse=1.0)
    main.grow(30, pool, parse=1.3)
    (finding,) = main.scan()["findings"]
    assert (finding["earliest_commit"], finding["latest_commit"]) == ("c40", "c40")
    assert sorted(finding["machines"]) == list(pool)
    assert main.scan()["coverage"]["total"] == 5


def test_a_machine_with_too_few_points_of_its_own_still_narrows_the_range(main):
    main.grow(20, parse=1.0)
    main.grow(4, ["box1"], parse=1.0)
    main.grow(2, ["box1"], parse=1.3)
    main.grow(12, parse=1.3)
    (finding,) = main.scan()["findings"]
    assert (finding["earliest_commit"], finding["latest_commit"], finding["machines"]) == (
        "c24",
        "c24",
        ["box"],
    )


def test_a_change_of_machine_is_no_finding_and_no_proof_of_health(main):
    main.grow(20)
    main.grow(6, ["box22"])
    scan = main.scan()
    assert (scan["outcome"], scan["coverage"]["unjudged"]["too_few_points"]) == ("insufficient_baseline", 4)


def test_runs_of_one_commit_are_one_point_and_only_the_branchs_own_count(main, client):
    main.grow(15, parse=1.0)
    client.submit([main.run("c14", {"parse": 2.0}, run_id=f"again{number}") for number in range(12)])
    dirty, fork = main.run("c13", {"parse": 2.0}), main.run("c13", {"parse": 2.0}, branch="patch")
    dirty.header.run.revision.diff_hash = "abc"
    fork.header.run.revision.from_fork = True
    client.submit([dirty, fork, main.run("side", {"parse": 2.0}, branch="feature")], [edge("side", "c14")])
    assert main.scan()["outcome"] == "clean"
    (series,) = main.json("history", "parse")["series"]
    points = series["tracks"][0]["points"]
    assert [(round(each["value"]), each["runs"]) for each in points[-2:]] == [(1, 1), (2, 13)]
    assert (series["not_reported"]["reason"], series["not_reported"]["commit"]) == ("too_recent", "c14")


def test_a_lasting_change_that_is_undone_stays_listed_but_leaves_the_series_stable(main):
    for level in (1.0, 1.3, 1.0):
        main.grow(20, parse=level)
    assert sorted(main.found()) == [("parse", "c20", "recovered"), ("parse", "c40", "recovered")]
    assert main.json("history", "parse")["series"][0]["status"] == "stable"


def test_a_partial_repair_leaves_the_regression_open(main):
    for level in (1.0, 2.0, 1.2):
        main.grow(20, parse=level)
    assert ("parse", "c20", "open") in main.found()
    assert main.json("history", "parse")["series"][0]["status"] == "regressed"


def test_a_force_push_withdraws_the_findings_of_the_commits_that_left(main, client, host):
    main.grow(20, parse=1.0)
    main.grow(12, parse=1.3)
    assert main.found() == [("parse", "c20", "open")]
    client.submit([main.run("rewritten", {"parse": 1.0})], [edge("rewritten", "c19")])
    assert main.scan()["outcome"] == "clean"
    own = "FINAL WHERE repository = {name:String}"
    rows = host.store.database.rows
    assert rows(f"SELECT state FROM findings {own}", name=main.repository) == [(b"withdrawn",)]
    line = rows(
        f"SELECT commit, length(submissions) FROM lines {own} AND commit != '' ORDER BY position",
        name=main.repository,
    )
    assert line == [(f"c{number}".encode(), 1) for number in range(20)] + [(b"rewritten", 1)]


def test_a_rename_keeps_the_history_and_the_finding(main):
    main.grow(20, old=1.0)
    main.grow(10, old=1.3)
    (before,) = main.scan()["findings"]
    main.settings = '[renames]\nold = "new"'
    main.grow(3, new=1.3)
    scan = main.scan()
    assert [(each["id"], each["name"]) for each in scan["findings"]] == [(before["id"], "new")]
    assert scan["coverage"]["total"] == 5


def test_a_new_run_reads_recent_history_and_loses_nothing_older(main, host, monkeypatch):
    main.grow(30, parse=1.0, gone=1.0)
    main.grow(RECENT_COMMITS + 100, parse=1.3)
    before = main.scan()
    read, original = [], ResultTables.read

    def counting(self, repository, ids, *, samples):
        read.extend(ids := list(ids))
        return original(self, repository, ids, samples=samples)

    main.grow(1, parse=1.3)
    host.bus.drain()
    monkeypatch.setattr(ResultTables, "read", counting)
    after = main.scan()
    assert 0 < len(set(read)) <= RECENT_COMMITS
    assert [after[key] for key in ("findings", "stopped", "coverage")] == [
        before[key] for key in ("findings", "stopped", "coverage")
    ]
    assert (len(after["findings"]), len(after["stopped"])) == (1, 1)
    main.grow(12, parse=1.0)
    assert ("parse", "c30", "recovered") in main.found()


@pytest.mark.parametrize(
    ("commits", "settings", "outcome", "state"),
    [
        (0, "", "nothing_in_scope", "no_series"),
        (12, 'ignore = ["*"]', "nothing_in_scope", "nothing_in_scope"),
        (9, "", "insufficient_baseline", "nothing_judged"),
        (12, "", "clean", "full"),
    ],
)
def test_silence_says_what_it_covers(main, commits, settings, outcome, state):
    main.settings = settings
    if commits:
        main.grow(commits)
    scan = main.scan()
    assert (scan["outcome"], scan["coverage"]["state"]) == (outcome, state)


def test_every_report_carries_the_census(main, tmp_path):
    main.settings = 'ignore = ["steady0"]'
    main.grow(12, gone=1.0)
    main.grow(2, young=1.0)
    files = {option: tmp_path / "out" / option for option in ("markdown", "markdown-summary", "outcome")}
    text = main.project.ok("scan", *(f"--{option}={path}" for option, path in files.items())).out
    assert main.scan()["coverage"] == {
        "state": "partial",
        "total": 6,
        "in_scope": 4,
        "judged": 3,
        "unjudged": {
            "ghost": 1,
            "ignored": 1,
            "too_few_points": 1,
            "too_few_points_since_blessing": 0,
            "failing": 0,
        },
    }
    assert files.pop("outcome").read_text() == "partial\n"
    for report in (text, *(path.read_text().replace("\\", "") for path in files.values())):
        reasons = [f"1 not judged: {words}" for words in ("missing from", "ignored", "too few commits")]
        assert all(words in report for words in ("judged 3 of 4", *reasons))
        assert not any(word in report for word in ("ghost", "too_few"))


def test_the_summary_holds_the_ten_largest_findings_as_text(main, tmp_path):
    names = [f"@team|[x](http://example.com){number}" for number in range(12)]
    main.grow(15, **dict.fromkeys(names, 1.0))
    main.grow(15, subject="Ask @all", **{name: 1.5 + number for number, name in enumerate(names)})
    main.project.ok("scan", "--markdown-summary", tmp_path / "summary.md")
    summary = (tmp_path / "summary.md").read_text()
    assert [f"com){number}`" in summary for number in range(12)] == [False] * 2 + [True] * 10
    assert "And 2 more" in summary
    assert "@all" not in summary


def test_nightly_partial_and_patchy_series_are_not_stale(main, client):
    main.grow(30, patchy=lambda index: None if index % 3 == 2 else 1.0)
    nightly = [main.run(f"c{number}", {"night": 1.0}, suite="nightly") for number in range(12)]
    client.submit(nightly)
    main.grow(6, run={"partial": True}, steady0=None)
    assert main.scan()["coverage"]["unjudged"]["ghost"] == 0


def test_a_policys_floor_applies_and_history_says_so(main):
    main.settings = "[[policy]]\nmin_change_percent = 25"
    main.grow(20, parse=1.0)
    main.grow(20, parse=1.2)
    assert main.scan()["outcome"] == "clean"
    text = main.project.ok("history", "parse", "--points").out
    assert "at c20, because it is under the floor" in text
    assert text.count("•") > 30


def test_under_lookback_the_status_is_benchdbs(main):
    main.settings = '[[policy]]\nrule = "lookback"\nbenchmark = "old*"'
    main.grow(20, old=1.0, default=1.0)
    main.grow(150, old=1.3, default=1.3)
    statuses = {each["name"]: each["status"] for each in main.json("history")["benchmarks"]}
    assert (statuses["old"], statuses["default"]) == ("stable", "regressed")


def test_another_detector_is_a_trial_that_changes_no_finding(main):
    main.grow(20, parse=1.0)
    main.grow(20, parse=0.7)
    official = main.scan()
    trial = main.scan("--detector", "gated")
    assert (trial["trial"], trial["detector"], trial["findings"]) == (True, "gated", [])
    assert main.scan() == official
    assert len(official["findings"]) == 1


def test_a_failed_scan_is_an_error_and_not_a_wait(main, monkeypatch):
    main.grow(12)
    monkeypatch.setattr("benchgate_analysis.trends.reading.scan", lambda *_: 1 / 0)
    outcome = main.project.benchgate("scan")
    assert (outcome.code, "ZeroDivisionError" in outcome.err) == (2, True)


def test_a_scan_of_a_damaged_store_gives_the_cure(main, monkeypatch):
    def damaged(*_):
        raise Damaged("results are missing; restore a backup")

    main.grow(12)
    monkeypatch.setattr("benchgate_analysis.trends.reading.scan", damaged)
    outcome = main.project.benchgate("scan")
    assert (outcome.code, "restore a backup" in outcome.err) == (2, True)


def test_a_benchmark_that_keeps_failing_stays_in_scope_with_its_regression(main):
    main.grow(15, parse=1.0)
    main.grow(10, parse=1.3)
    for commits in (1, 6):
        main.grow(commits, parse=math.nan, never=math.nan)
        scan = main.scan()
        assert (scan["coverage"]["in_scope"], scan["coverage"]["unjudged"]["failing"]) == (6, 2)
        assert [each["state"] for each in scan["findings"]] == ["open"]
    assert "2 series failing" in scan["headline"]
    main.grow(1, parse=1.3)
    coverage = main.scan()["coverage"]
    assert (coverage["state"], coverage["unjudged"]["ghost"]) == ("full", 1)


def test_a_count_with_fractions_has_no_floor_of_one(main, client):
    runs = [
        upload(
            main.repository,
            f"c{number}",
            [Result("parse", "collections", "count", True, 0.2 if number < 12 else 0.9)],
        )
        for number in range(24)
    ]
    client.submit(runs, [edge(f"c{number}", number and f"c{number - 1}") for number in range(24)])
    assert main.found() == [("parse", "c12", "open")]
