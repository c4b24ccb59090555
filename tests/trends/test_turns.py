"""Findings where commits of main took turns with their parents."""

import uuid

import httpx
import pytest

from benchgate.formats.model import Result
from benchgate.formats.results import skipped
from benchgate.history.retention import spared_submissions
from benchgate.v1.records_pb2 import PAIRED_SIDE_BASE_TURNS, PAIRED_SIDE_HEAD_TURNS
from benchgate_gate.web.server import serving_pages
from tests.support.runs import upload


def take_turns(
    main, ratio, *, behind=1, rounds=8, scatter=0.002, lower_is_better=True, same_work=(), **revision
):
    """Stores the newest commit's turns of `parse`, whose short batches are quicker than the suite's."""
    attempt, number, uploads = uuid.uuid4().hex, main.length - 1, []
    for side, level in ((PAIRED_SIDE_BASE_TURNS, 0.7), (PAIRED_SIDE_HEAD_TURNS, 0.7 * ratio)):
        samples = [level * main.rng.gauss(1, scatter) for _ in range(rounds)]
        results = [Result("parse", "time", "s", lower_is_better, None, samples), skipped("listed", "")]
        fields = {"paired_side": side, "attempt_id": attempt, "run_id": f"{attempt}-{side}", "partial": True}
        uploads.append(run := upload(main.repository, f"c{number}", results, **fields))
        run.header.run.same_work.extend(same_work if side == PAIRED_SIDE_BASE_TURNS else ())
        run.header.run.revision.MergeFrom(
            type(run.header.run.revision)(base_commit=f"c{number - behind}", **revision)
        )
    return main.client.submit(uploads, [])[0].run_id


def slow_down(main, level=1.2, ratio=1.2, history=20, **options):
    main.grow(history, parse=1.0, **options)
    main.grow(1, parse=level, **options)
    return take_turns(main, ratio)


@pytest.mark.parametrize(("level", "history"), [(1.1, 2), (1.1, 20), (1.4, 20)])
def test_a_confirmed_slowdown_is_one_finding_from_its_first_commit_to_its_fix(main, level, history):
    main.subscribe()
    slow_down(main, level, history=history)
    assert main.news() == [("opened", f"c{history}")]
    scan = main.scan()
    (first,) = scan["findings"]
    assert (first["commit_count"], first["in_turns"], scan["coverage"]["total"]) == (1, True, 5)
    assert (first["before"], first["change_percent"]) == pytest.approx((1, -20), rel=0.03)
    for commits in (1, 12):
        main.grow(commits, parse=level)
        assert main.scan()["findings"] == [first]
    assert main.news() == []
    main.grow(6, parse=1.0)
    assert main.news() == [("resolved", f"c{history}")]
    assert {state for _, _, state in main.found()} == {"recovered"}


@pytest.mark.parametrize("history", [2, 20])
def test_one_that_the_next_commit_reverts_closes_for_good(main, history):
    main.subscribe()
    slow_down(main, history=history)
    news = main.news()
    for commits in (2, 6, 20):
        main.grow(commits, parse=1.0)
        news += main.news()
    assert news == [("opened", f"c{history}"), ("resolved", f"c{history}")]


def test_one_within_the_noise_of_history_stays_open(main):
    main.subscribe()
    slow_down(main, level=1.15, ratio=1.06, noise=0.03)
    news = main.news()
    for _ in range(4):
        main.grow(6, parse=1.06, noise=0.03)
        news += main.news()
    assert news == [("opened", "c20")]


def test_two_in_a_row_are_two_findings(main):
    slow_down(main)
    main.grow(1, parse=1.32)
    take_turns(main, 1.1)
    main.grow(12, parse=1.32)
    levels = [(each["commit"], round(each["before"], 1)) for each in main.scan()["findings"]]
    assert levels == [("c20", 1.0), ("c21", 1.2)]


def test_a_refuted_step_is_no_finding_and_hides_no_later_one(main):
    run_id = slow_down(main, level=1.5, ratio=1.0)
    main.grow(12, parse=1.5)
    assert main.found() == []
    assert main.json("history", "parse")["series"][0]["not_reported"]["reason"] == "refuted"
    main.grow(12, parse=2.0)
    assert main.found() == [("parse", "c33", "open")]
    main.project.ok("exclude", run_id, "--reason", "it ran the wrong build")
    assert sorted(main.found()) == [("parse", "c20", "open"), ("parse", "c33", "open")]


@pytest.mark.parametrize(("ratio", "own"), [(1.0, []), (1.2, [("c59", "c59")])])
def test_turns_say_nothing_of_unmeasured_commits_before_the_parent(main, ratio, own):
    main.grow(55, every=5, parse=1.0)
    main.grow(5, every=5, parse=1.5 * ratio)
    take_turns(main, ratio)
    main.grow(25, every=5, parse=1.5 * ratio)
    ranges = [(each["earliest_commit"], each["latest_commit"]) for each in main.scan()["findings"]]
    assert sorted(ranges) == [("c55", "c58"), *own]


@pytest.mark.parametrize(
    "flaw", [{"behind": 2}, {"rounds": 3}, {"scatter": 0.2}, {"from_fork": True}, {"diff_hash": "ab"}]
)
def test_unsettled_or_foreign_turns_neither_confirm_nor_refute(main, flaw):
    main.grow(21, parse=1.0)
    take_turns(main, 1.1, **flaw)
    assert main.found() == []
    main.grow(1, parse=1.5)
    take_turns(main, 1.0, **flaw)
    main.grow(5, parse=1.5)
    assert main.found() == [("parse", "c21", "open")]


@pytest.mark.parametrize("detector", ["default", "pelt"])
def test_a_blessing_accepts_it_and_not_the_next(main, detector):
    main.settings = f'[trend]\ndetector = "{detector}"'
    slow_down(main, level=1.1)
    main.project.ok("bless", "parse", "--commit", "c20", "--reason", "it validates now")
    main.grow(4, parse=1.1)
    scan = main.scan()
    assert (scan["findings"], [each["commit"] for each in scan["accepted"]]) == ([], ["c20"])
    main.grow(1, parse=1.32)
    take_turns(main, 1.2)
    assert main.found() == [("parse", "c25", "open")]


def test_a_pools_other_machine_joins_the_finding(main):
    pool = {"machines": ("box", "box2")}
    slow_down(main, history=40, **pool)
    main.grow(30, parse=1.2, **pool)
    (finding,) = main.scan()["findings"]
    assert (finding["commit"], finding["commit_count"], len(finding["machines"])) == ("c40", 1, 2)


def test_it_keeps_its_id_when_it_passes_into_the_older_stretch(main):
    slow_down(main)
    first = main.scan()["findings"]
    main.grow(340, parse=1.2)
    assert main.scan()["findings"] == first != []


def test_the_same_instructions_at_other_addresses_confirm_nothing(main):
    main.grow(20, parse=1.0)
    main.grow(1, parse=1.1)
    take_turns(main, 1.1, same_work=["parse"])
    assert main.scan()["findings"] == []
    main.grow(1, parse=1.32)
    take_turns(main, 1.2, same_work=["another"])
    assert [each["commit"] for each in main.scan()["findings"] if each["in_turns"]] == ["c21"]


def test_turns_are_no_points_of_history(main):
    slow_down(main)
    (track,) = main.json("history", "parse")["series"][0]["tracks"]
    assert min(point["value"] for point in track["points"]) > 0.9


def test_pages_say_what_rests_on_turns(main):
    slow_down(main)
    main.scan()
    with serving_pages(main.host, "127.0.0.1:0") as url, httpx.Client(base_url=url, trust_env=False) as web:
        runs, check, benchmark = (
            web.get(path, params={"repository": main.repository, **more}, timeout=60).text
            for path, more in (("runs", {}), ("check", {"commit": "c20"}), ("benchmark", {"name": "parse"}))
        )
    assert runs.count("turns, not in history") == 2
    assert "8 rounds in turns" in check
    assert "confirmed in turns" in benchmark


def test_turns_keep_their_samples_when_old_ones_go(main):
    run_id = slow_down(main)
    main.grow(40, parse=1.2)
    with main.host.store.journals.current(main.repository) as journal:
        assert journal.of_run(run_id)[0].id in set(spared_submissions(journal))


def test_go_reports_a_slowdown_of_main_at_once_also_without_a_check(project):
    suite = 'package work\nimport "testing"\nfunc BenchmarkWait(b *testing.B) { for i := 0; i < b.N; i++ { Wait() } }\n'
    work = 'package work\nimport "time"\nfunc Wait() {{ time.Sleep({} * time.Millisecond) }}\n'
    command = (
        "run",
        "--no-check",
        "--no-count",
        "--no-explain",
        "--",
        "go",
        "test",
        "-bench=.",
        "-benchtime=2x",
        "-count=5",
    )
    project.commit(files={"go.mod": "module work\n", "work_test.go": suite, "work.go": work.format(3)})
    assert "in turns" not in project.ok(*command).err
    slow = project.commit(files={"work.go": work.format(90)})
    project.ok(*command)
    (finding,) = project.ok("scan", "--json").json["findings"]
    assert (finding["commit"], finding["status"], finding["in_turns"]) == (slow, "regressed", True)
