"""A pull request is not blamed for one that was merged before it, which main has not measured yet."""

import pytest

MERGES = {
    "merge commit": [("merge", "--no-ff", "slow", "--message", "Bring it in")],
    "rebase": [("cherry-pick", "main..slow")],
    "squash": [("merge", "--squash", "slow"), ("commit", "--message", "Bring it in")],
}


def propose(project, branch, *options, start="main", **levels):
    project.switch(branch, start)
    project.commit()
    project.history(1, *options, **levels)
    return project.check()


def merge(project, way="squash"):
    project.switch("main")
    project.commit()
    for command in MERGES[way]:
        project.git(*command)


@pytest.mark.parametrize("way", MERGES)
def test_only_what_goes_beyond_the_merged_change_blocks(project, way):
    project.history(1)
    propose(project, "slow", Parse=200, Sort=600)
    merge(project, way)
    check = propose(project, "next", Parse=200, Sort=1200, Hash=800)
    assert (check.row("Parse")["reason"], check.named("regressed")) == ("baseline_outdated", ["Hash", "Sort"])


def test_the_merged_change_may_have_run_on_another_machine_and_as_a_test_merge(project):
    project.history(1, cpu="B", Parse=50)
    project.history(1)
    project.switch("slow", "main")
    project.commit()
    project.git("switch", "--detach", "main")
    project.git("merge", "--no-ff", "slow", "--message", "Test merge")
    project.as_pull_request_job(7, "slow")
    project.measure(cpu="B", Parse=100)
    project.env = {}
    merge(project)
    assert propose(project, "next", Parse=200)["status"] == "success"


def test_a_change_that_inherited_the_slowdown_does_not_count_it_again(project):
    project.history(1)
    for _ in range(2):
        propose(project, "slow", Parse=200, Sort=600)
        merge(project)
    assert propose(project, "next", Parse=400, Sort=600).named("regressed") == ["Parse"]


def test_a_slowdown_that_the_baseline_holds_is_not_counted_again(project):
    project.history(1)
    project.commit()
    propose(project, "slow", Parse=200)
    project.switch("main")
    project.history(1, Parse=200)
    merge(project)
    assert propose(project, "next", Parse=400).named("regressed") == ["Parse"]


def test_a_merged_repair_ends_the_excuse(project):
    project.history(1)
    for level in (200, 100):
        propose(project, "slow", Parse=level)
        merge(project)
    assert propose(project, "next", Parse=200).named("regressed") == ["Parse"]


@pytest.mark.parametrize("way", ["merge commit", "squash"])
def test_a_push_that_was_changed_before_the_merge_excuses_nothing(project, way):
    project.history(1)
    propose(project, "slow", Parse=200)
    project.commit("Make it fast again")
    merge(project, way)
    assert propose(project, "next", Parse=200).named("regressed") == ["Parse"]


@pytest.mark.parametrize(("base", "is_main_measured"), [("lower", False), ("main", True)])
def test_a_stacked_change_does_not_count_the_one_below_it_again(project, base, is_main_measured):
    project.history(1)
    propose(project, "lower", Parse=200)
    propose(project, "slow", "--base", base, start="lower", Parse=200, Sort=600)
    project.switch("main")
    project.git("merge", "--no-ff", "lower", "--message", "The lower one")
    if is_main_measured:
        project.measure(Parse=200)
    merge(project, "merge commit")
    assert propose(project, "next", Parse=400, Sort=600).named("regressed") == ["Parse"]


def test_a_change_that_was_open_beside_the_slow_one_is_no_repair(project):
    project.history(1)
    propose(project, "beside")
    propose(project, "slow", Parse=200)
    merge(project)
    project.git("merge", "--no-ff", "beside", "--message", "The other one")
    assert propose(project, "next", Parse=200)["status"] == "success"


def test_a_disturbed_run_of_a_merged_change_excuses_nothing(project):
    project.history(1)
    propose(project, "slow", Parse=300)
    project.measure()
    merge(project)
    assert propose(project, "next", Parse=200).named("regressed") == ["Parse"]


def test_a_fork_cannot_say_which_change_was_merged(project):
    project.history(1)
    propose(project, "abandoned", Parse=200)
    abandoned = project.git("rev-parse", "HEAD")
    project.switch("slow", "main")
    project.commit()
    project.as_pull_request_job(7, "slow", fork=True)
    project.git("switch", "--detach", abandoned)
    project.measure()
    project.env = {}
    project.switch("main")
    project.git("merge", "--no-ff", "slow", "--message", "Merge pull request #7")
    assert propose(project, "next", Parse=200).named("regressed") == ["Parse"]


def test_a_slowdown_that_only_another_machine_has_seen_on_main_is_not_counted_again(project):
    project.history(1)
    project.measure(cpu="B", Parse=50)
    project.history(1, Parse=200)
    propose(project, "slow", cpu="B", Parse=100)
    merge(project)
    assert propose(project, "next", Parse=400).named("regressed") == ["Parse"]
