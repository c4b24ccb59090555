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
