"""What a check makes of merged changes, and of their acknowledgements, until main is measured."""

import pytest

from benchgate.history.stacks import Stacks


def push(project, number, *, start=None, target="main", fork=False, measured=True, **levels):
    """Adds a commit to a pull request, whose job then measures it."""
    project.switch(f"change{number}", start)
    project.commit()
    project.as_pull_request_job(number, f"change{number}", target, fork)
    if measured:
        project.measure(**levels)
    return project


def ack(project, number, **job):
    project.switch(f"change{number}")
    project.as_pull_request_job(number, f"change{number}", **job)
    project.ok("ack", "BenchmarkParse", "--reason", "worth it")


def merge(project, number):
    project.env = {}
    project.switch("main")
    project.git("merge", "--squash", f"change{number}")
    project.git("commit", "--message", f"Bring it in (#{number})")


@pytest.fixture(autouse=True)
def _measured_main(project):
    project.history(1)


@pytest.mark.parametrize("fork", [False, True])
def test_a_repaired_change_excuses_nobody_else(project, fork):
    push(project, 1, start="main", fork=fork, Parse=200)
    ack(project, 1, fork=fork)
    push(project, 1, fork=fork)
    assert push(project, 2, start="change1", Parse=200).check()["status"] == "failure"
    merge(project, 1)
    assert push(project, 3, start="main", Parse=200).check()["status"] == "failure"


def test_a_stack_acknowledged_from_the_top_accepts_its_slowdown_once(project):
    push(project, 1, start="main", Parse=200)
    push(project, 2, start="change1", Parse=200)
    ack(project, 2)
    ack(project, 1)
    assert push(project, 2, Parse=200).check()["status"] == "success"
    assert push(project, 2, Parse=400).check()["status"] == "failure"

    merge(project, 1)
    project.measure(Parse=200)
    project.git("rebase", "--onto", "main", "change1", "change2")
    assert push(project, 2, Parse=400).check()["status"] == "failure"
    ack(project, 2)
    assert project.check()["status"] == "success"


def test_a_stack_counts_once_where_the_lower_runs_are_not_kept(project):
    push(project, 1, start="main", measured=False)
    push(project, 2, start="change1", target="change1", Parse=200)
    ack(project, 2, target="change1")
    push(project, 1, fork=True, Parse=200)
    ack(project, 1, fork=True)
    project.git("rebase", "change1", "change2")
    assert push(project, 2, target="change1", Parse=400).check()["status"] == "failure"


def test_undoing_a_merged_gain_is_in_doubt(project):
    project.history(5)
    push(project, 1, start="main", Parse=50)
    merge(project, 1)
    check = push(project, 2, start="main").check()
    assert (check.code, check.row("Parse")["reason"]) == (0, "baseline_outdated")
    assert "no regressions" not in check["headline"]


def test_a_merged_first_allocation_is_not_blamed_on_the_next_change(project):
    def measure(count):
        project.ok("submit", "-", "--suite", "counted", stdin=5 * f"BenchmarkWrite 1000 {count} allocs/op\n")

    project.commit()
    measure(0)
    push(project, 1, start="main", measured=False)
    measure(1)
    merge(project, 1)
    push(project, 2, start="main", measured=False)
    measure(1)
    check = project.check()
    assert (check.code, check.row("Write")["reason"]) == (0, "baseline_outdated")


def test_a_merged_run_on_a_fast_day_is_no_gain(project):
    for speed in (1.2, 0.8, 1.15, 0.85, 1.0, 1.0):
        project.history(1, Parse=100 * speed, Render=200 * speed, Sort=300 * speed, Hash=400 * speed)
    push(project, 1, start="main", Parse=80, Render=160, Sort=240, Hash=320)
    merge(project, 1)
    assert push(project, 2, start="main").check()["headline"] == "no regressions; judged 4 of 4"


@pytest.mark.parametrize(("merged", "following"), [(200, 200), (50, 100)])
def test_a_forks_word_neither_blocks_nor_clears_another_change(project, merged, following):
    push(project, 1, start="main", fork=True, Parse=merged)
    merge(project, 1)
    check = push(project, 2, start="main", Parse=following).check()
    assert (check.code, check.row("Parse")["reason"]) == (0, "baseline_outdated")
    assert (
        check["headline"] == "1 outdated baseline (`benchgate run --paired -- CMD` settles it); judged 3 of 4"
    )
    assert push(project, 2, Parse=400).check()["status"] == "failure"


def test_a_shard_that_the_base_lacks_is_not_blamed_for_a_merged_change(project):
    push(project, 1, start="main", Parse=200)
    merge(project, 1)
    project.measure("--shard", "1/2", only=["Sort", "Hash"])
    assert push(project, 2, start="main", Parse=200).check().row("Parse")["reason"] == "baseline_outdated"


def test_an_acknowledgement_does_not_take_in_what_a_merged_change_did(project):
    push(project, 1, start="main", Parse=200)
    merge(project, 1)
    push(project, 2, start="main", Parse=400)
    ack(project, 2)
    project.env = {}
    project.switch("main")
    project.measure(Parse=200)
    project.history(2, Parse=200)
    project.git("rebase", "main", "change2")
    assert push(project, 2, Parse=800).check()["status"] == "failure"


def test_a_block_says_when_unmeasured_commits_may_be_the_cause(project):
    push(project, 1, start="main", measured=False)
    merge(project, 1)
    check = push(project, 2, start="main", Parse=200).check()
    assert check["status"] == "failure"
    assert "the base is unmeasured: `benchgate run --paired -- CMD`" in check["headline"]
    assert "Unmeasured commits of the target branch may be the cause" in project.benchgate("check").out


def test_main_accepts_a_stacks_slowdown_once(project):
    project.history(7)
    push(project, 1, start="main", Parse=200)
    push(project, 2, start="change1", Parse=200)
    for number in (2, 1):
        ack(project, number)
    for number in (1, 2):
        merge(project, number)
    project.history(3, Parse=400)
    assert [each["name"] for each in project.ok("scan", "--json").json["findings"]] == ["BenchmarkParse"]


def test_a_scan_does_not_pair_acknowledgements_that_followed_one_another(project, monkeypatch):
    """Each pair costs a search of the history, and their number would grow with the square."""
    for number in (1, 2):
        push(project, number, start="main", Parse=100 * 2**number)
        ack(project, number)
        merge(project, number)
        project.measure(Parse=100 * 2**number)
    pairs = []
    monkeypatch.setattr(Stacks, "overlap", lambda _, *pair: pairs.append(pair))
    project.ok("scan")
    assert pairs == []
