"""What a check makes of merged changes, and of their acknowledgements, until main is measured."""

import pytest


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
    assert push(project, 3, start="main", Parse=200).check()["status"] == "action_required"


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
    assert push(project, 2, target="change1", Parse=400).check()["coverage"]["blocking"] == 1


def test_check_that_cannot_tell_who_is_at_fault_names_the_command_that_can(project):
    push(project, 1, start="main", Parse=200)
    merge(project, 1)
    check = push(project, 2, start="main", Parse=200).check()
    assert (check.code, check["status"], check.problems) == (1, "action_required", ["base_unmeasured"])
    assert "`benchgate run --paired -- CMD`" in check["problems"][0]["message"]


@pytest.mark.parametrize(("base", "status"), [(100, "failure"), (200, "success")])
def test_measuring_the_base_settles_it(project, base, status):
    project.commit()
    push(project, 1, start="main", Parse=200)
    project.env = {}
    project.switch("main")
    project.measure(Parse=base)
    project.switch("change1")
    assert project.check()["status"] == status


@pytest.mark.parametrize(("later", "status"), [(100, "failure"), (200, "action_required")])
def test_later_run_of_main_settles_it_only_if_it_shows_no_slowdown(project, later, status):
    base = project.commit()
    project.history(1, Parse=later)
    assert push(project, 1, start=base, Parse=200).check()["status"] == status


def test_shard_that_the_base_lacks_is_in_doubt_and_the_others_are_not(project):
    project.commit()
    project.measure("--shard", "1/2", only=["Sort", "Hash"])
    assert push(project, 1, start="main", Parse=200).check()["status"] == "action_required"
    assert push(project, 1, Parse=200, Sort=600).check()["status"] == "failure"


def revert_by_squash(project):
    project.git("revert", "--no-commit", "HEAD")
    project.git("commit", "--message", 'Revert "Bring it in" (#13)')


def revert_by_merge(project):
    project.switch("undo", "main")
    project.git("revert", "--no-edit", "HEAD")
    project.switch("main")
    project.git("merge", "--no-ff", "undo", "--message", "Merge pull request #13 from example/undo")


def revert_without_saying_so(project):
    project.git("revert", "--no-commit", "HEAD")
    project.git("commit", "--message", "Make parsing quick again")


@pytest.mark.parametrize("revert", [revert_by_squash, revert_by_merge, revert_without_saying_so, None])
def test_acknowledgement_excuses_the_next_change_until_it_is_reverted(project, revert):
    push(project, 1, start="main", Parse=200)
    ack(project, 1)
    merge(project, 1)
    (revert or type(project).commit)(project)
    check = push(project, 2, start="main", Parse=200).check()
    assert check["status"] == ("action_required" if revert else "success")


@pytest.mark.parametrize(("level", "status"), [(200, "action_required"), (100, "success")])
def test_baseline_whose_slowdown_was_reverted_since_hides_no_other(project, level, status):
    push(project, 1, start="main", Parse=200)
    ack(project, 1)
    merge(project, 1)
    project.measure(Parse=200)
    revert_by_squash(project)
    assert push(project, 2, start="main", Parse=level).check()["status"] == status


def test_reverted_slowdown_casts_no_doubt_on_a_testbed_that_never_had_it(project):
    project.measure("--testbed", "other")
    push(project, 1, start="main", Parse=200)
    ack(project, 1)
    merge(project, 1)
    project.measure("--testbed", "other")
    revert_by_squash(project)
    push(project, 2, start="main", measured=False).measure("--testbed", "other")
    assert project.check().problems == []


def reland(project):
    for _ in range(2):
        project.git("revert", "--no-edit", "HEAD")


def reword(project):
    project.commit("Reword", {"notes.txt": "Parsing validates.\n"})


@pytest.mark.parametrize("later", [reland, reword])
def test_commit_that_leaves_the_slowdown_in_place_is_no_revert(project, later):
    project.switch("change1", "main")
    project.commit(files={"notes.txt": "Parsing validate.\n"})
    project.as_pull_request_job(1, "change1")
    project.measure(Parse=200)
    ack(project, 1)
    merge(project, 1)
    later(project)
    project.measure(Parse=200)
    assert project.check()["coverage"]["acknowledged"] == 1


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


@pytest.mark.parametrize(("level", "is_accepted"), [(214, True), (240, False)])
def test_check_and_scan_accept_the_same_levels(project, level, is_accepted):
    project.history(24)
    push(project, 1, start="main", Parse=200)
    ack(project, 1)
    merge(project, 1)
    project.measure(Parse=level)
    assert (project.check()["status"] == "success") == is_accepted
    project.history(4, Parse=level)
    assert bool(project.ok("scan", "--json").json["accepted"]) == is_accepted
