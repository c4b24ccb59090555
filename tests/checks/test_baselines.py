"""Which ancestor a change is held against, in real git repositories."""

import pytest


def propose(project, branch="feature", start="main", **levels):
    project.switch(branch, start)
    commit = project.commit()
    project.measure(**levels)
    return commit


def test_slow_pull_request_is_blocked_against_a_single_base_commit(project):
    (base,) = project.history(1)
    propose(project, Parse=200, Sort=150)
    check = project.check()
    assert (check.code, check["status"]) == (1, "failure")
    assert (check.named("regressed"), check.named("improved")) == (["Parse"], ["Sort"])
    assert -103 < check.row("Parse")["change_percent"] < -97
    assert check.row("Parse")["baseline_commit"] == base
    assert check["rows"][0] == check.row("Parse")


def test_history_shows_the_noise_so_a_small_slowdown_blocks(project):
    project.history(20)
    propose(project, Parse=110)
    check = project.check()
    assert check.named("regressed") == ["Parse"]
    assert 0.05 < check.row("Parse")["noise_percent"] < 1.5


def test_unchanged_pull_request_passes(project):
    project.history(5)
    propose(project)
    check = project.check()
    assert (check.code, check["status"], check["headline"]) == (0, "success", "no regressions; judged 4 of 4")


def test_fork_point_behind_the_tip_is_the_baseline(project):
    fork_point = project.history(3)[-1]
    tip = project.history(3, Parse=40)[-1]
    propose(project, start=fork_point)
    check = project.check()
    assert (check["status"], check["base_commit"]) == ("success", fork_point)
    latest = project.check("--baseline", "latest_default")
    assert (latest.named("regressed"), latest["base_commit"]) == (["Parse"], tip)


def test_earlier_push_of_the_branch_is_the_baseline_only_when_asked(project):
    project.history(2)
    first = propose(project, Parse=200)
    project.history(1, Parse=200)
    assert project.check()["status"] == "failure"
    parent = project.check("--baseline", "parent")
    assert (parent["status"], parent["base_commit"]) == ("success", first)


def test_explicit_runs_are_compared_with_each_other(project):
    project.commit()
    project.measure("--run-id", "fast")
    project.measure("--run-id", "slow", Parse=300)
    check = project.check("--run-id", "slow", "--baseline-run-id", "fast")
    assert check.named("regressed") == ["Parse"]
    assert project.check("--run-id", "fast", "--baseline-run-id", "slow").named("improved") == ["Parse"]
    assert "no run 'other'" in project.benchgate("check", "--run-id", "other").err


def test_test_merge_commit_is_held_against_its_first_parent(project):
    old = project.history(2)[-1]
    tip = project.history(3, Parse=200)[-1]
    project.switch("feature", old)
    project.commit()
    project.git("switch", "--detach", "main")
    project.git("merge", "--no-ff", "feature", "--message", "Test merge")
    project.as_pull_request_job(7, "feature")
    project.measure(Parse=200)
    check = project.check()
    assert (check["status"], check["base_commit"], check["pull_request"]) == ("success", tip, 7)

    project.env = {}
    project.switch("feature")  # the author asks about what they pushed
    assert project.check()["commit"] == check["commit"]


def test_unmeasured_base_falls_back_to_the_nearest_ancestor_for_each_series(project):
    oldest, partly = project.history(1)[0], project.commit()
    project.measure("--partial", only=["Sort"])
    project.commit()
    propose(project, Parse=200)
    check = project.check()
    parse, sort = check.row("Parse"), check.row("Sort")
    assert (parse["status"], parse["baseline_commit"], parse["baseline_lag"]) == ("regressed", oldest, 2)
    assert (sort["baseline_commit"], sort["baseline_lag"], sort["lag_reason"]) == (partly, 1, "not_measured")
    assert "2 commits behind the base" in project.benchgate("check").out


def test_baseline_that_arrives_later_updates_the_verdict(project):
    base = project.commit()
    propose(project, Parse=200)
    check = project.check()
    assert (check.code, check["status"], check.row("Parse")["status"]) == (0, "skipped", "missing_baseline")
    project.measure("--commit", base)
    assert project.check().named("regressed") == ["Parse"]


def test_results_out_of_order_are_ordered_by_ancestry(project):
    first, second, third = project.commit(), project.commit(), project.commit()
    project.measure("--commit", third, Parse=50)
    project.measure("--commit", first, Parse=200)
    project.measure("--commit", second, Parse=200)
    propose(project, Parse=200)
    for selector in ("fork_point", "latest_default"):
        row = project.check("--baseline", selector).row("Parse")
        assert (row["baseline_commit"], row["status"]) == (third, "regressed")


def test_rerun_of_an_old_main_job_leaves_the_tip(project):
    old, _, tip = project.history(3)
    project.git("switch", "--detach", old)
    project.as_github_job()
    project.measure()
    project.env = {}
    propose(project)
    assert project.check("--baseline", "latest_default")["base_commit"] == tip


def test_force_push_drops_the_commits_that_left_the_line(project):
    kept = project.history(2)[-1]
    dropped = project.history(3, Parse=30)[-1]
    project.git("reset", "--hard", kept)
    (tip,) = project.history(1)
    project.measure("--commit", dropped, "--branch", "main", Parse=30)  # its job is run again
    propose(project)
    check = project.check("--baseline", "latest_default")
    assert (check["status"], check["base_commit"]) == ("success", tip)
    assert 95e-9 < check.row("Parse")["baseline"] < 105e-9


def test_stacked_pull_request_answers_only_for_its_own_change(project):
    project.history(3)
    lower = propose(project, "lower", Parse=200)
    project.switch("upper", "lower")
    project.commit()
    project.measure("--base", "lower", Parse=200, Sort=900)
    check = project.check()
    assert (check["base_commit"], check.named("regressed")) == (lower, ["Sort"])
    assert project.check("--base", "main").named("regressed") == ["Parse", "Sort"]


def test_release_branch_has_a_history_of_its_own(project):
    project.commit(files={"benchgate.toml": 'release_branches = ["release/*"]\n'})
    project.measure()
    project.switch("release/1", "main")
    first, second = project.history(2, Parse=200)
    check = project.check()
    assert (check["status"], check["base_commit"]) == ("success", first)
    project.switch("backport", "release/1")
    project.commit()
    project.measure("--base", "release/1", Parse=200)
    check = project.check()
    assert (check["status"], check["base_commit"]) == ("success", second)


def test_changed_cpu_is_not_comparable_and_does_not_block(project):
    project.history(3)
    propose(project, cpu="Other CPU", Parse=500)
    check = project.check()
    assert (check.code, check["status"]) == (0, "skipped")
    assert {(row["status"], row["reason"]) for row in check["rows"]} == {("not_comparable", "other_machine")}
    assert "judged 0 of 4" in check["headline"]


def test_clock_speed_is_not_part_of_the_machine(project):
    project.history(1, cpu="Example CPU @ 2.10GHz")
    propose(project, cpu="Example CPU @ 3.40GHz")
    assert project.check()["coverage"]["judged"] == 4


def test_other_context_and_new_benchmarks_say_why(project):
    project.history(1, "--context", "python=3.11")
    propose(project, Fresh=5)
    check = project.check()
    assert (check.row("Parse")["status"], check.row("Parse")["reason"]) == ("not_comparable", "other_context")
    assert (check.row("Fresh")["status"], check.row("Fresh")["reason"]) == (
        "missing_baseline",
        "new_benchmark",
    )


def test_failed_baseline_is_not_comparable(project):
    project.history(1, Parse=None)
    propose(project)
    row = project.check().row("Parse")
    assert (row["status"], row["reason"]) == ("not_comparable", "baseline_failed")


def test_change_that_main_made_on_another_machine_is_not_blamed_on_the_pull_request(project):
    project.history(2, cpu="B")
    project.history(1, cpu="A")
    project.history(1, cpu="B", Parse=200)
    propose(project, cpu="A", Parse=200, Sort=600)
    check = project.check()
    assert (check.row("Parse")["status"], check.row("Parse")["reason"]) == (
        "insufficient",
        "baseline_outdated",
    )
    assert (check.named("regressed"), check.row("Sort")["lag_reason"]) == (["Sort"], "other_machine")
    assert "unmeasured" not in check["headline"]
    propose(project, "worse", cpu="A", Parse=600)
    assert project.check().named("regressed") == ["Parse"]


def test_change_that_main_shows_after_an_unmeasured_base_is_not_blamed_on_the_pull_request(project):
    project.history(2)
    base = project.commit()
    project.history(1, Parse=200)
    propose(project, start=base, Parse=200)
    assert project.check().row("Parse")["reason"] == "baseline_outdated"


def test_run_from_a_fork_is_never_a_baseline(project):
    project.history(1)
    project.switch("contribution", "main")
    project.commit()
    project.as_pull_request_job(3, "contribution", fork=True)
    project.measure(Parse=900)
    assert project.check()["status"] == "failure"
    project.env = {}
    project.switch("main")
    project.git("merge", "--ff-only", "contribution")
    propose(project, Parse=200)
    assert project.check().named("regressed") == ["Parse"]


def test_uncommitted_edits_are_judged_against_head_and_stay_out_of_history(project):
    project.commit(files={"code.txt": "fast\n"})
    project.measure()
    head = project.git("rev-parse", "HEAD")
    (project.folder / "code.txt").write_text("slow\n")
    assert project.check().problems == ["no_results"]
    project.measure(Parse=200)
    check = project.check()
    assert (check["dirty"], check["base_commit"], check.named("regressed")) == (True, head, ["Parse"])

    (project.folder / "code.txt").write_text("fast again\n")
    project.measure()
    assert project.check()["status"] == "success"
    project.git("restore", "code.txt")
    propose(project, Parse=200)
    row = project.check().row("Parse")
    assert row["status"] == "regressed"
    assert row["baseline"] < 105e-9


def test_uncommitted_edits_on_an_unmeasured_commit_answer_for_the_whole_branch(project):
    project.history(1)
    propose(project, Parse=200)
    project.commit(files={"code.txt": "one\n"})
    (project.folder / "code.txt").write_text("two\n")
    project.measure(Parse=200)
    assert project.check().named("regressed") == ["Parse"]


def shallow_pull_request(project):
    project.history(2)
    project.switch("feature", "main")
    for _ in range(3):
        project.commit()
    project.switch("main")
    clone = project.clone("feature", depth=1)
    clone.as_pull_request_job(5, "feature")
    return clone


def test_shallow_clone_is_deepened_in_ci(project):
    clone = shallow_pull_request(project)
    clone.measure(Parse=200)
    assert clone.check().named("regressed") == ["Parse"]


def test_shallow_clone_that_may_not_fetch_prints_the_command_that_mends_it(project):
    clone = shallow_pull_request(project)
    clone.measure("--no-fetch", Parse=200)
    check = clone.check("--no-fetch")
    assert (check.code, check["status"], check.problems) == (1, "action_required", ["ancestry_too_shallow"])
    clone.git(*check["problems"][0]["message"].split("`")[1].split()[1:])
    assert clone.check("--no-fetch").named("regressed") == ["Parse"]


def test_shallow_push_to_main_finds_a_baseline_past_unmeasured_commits(project):
    (measured,) = project.history(1)
    for _ in range(3):
        project.commit()
    clone = project.clone("main", depth=1)
    clone.as_github_job()
    clone.measure(Parse=200)
    row = clone.check().row("Parse")
    assert (row["status"], row["baseline_commit"], row["baseline_lag"]) == ("regressed", measured, 2)


def test_repository_without_a_remote_or_a_main_branch_works(project):
    project.git("remote", "remove", "origin")
    project.git("symbolic-ref", "HEAD", "refs/heads/trunk")
    project.commit(files={"name.txt": project.repository})
    project.measure()
    propose(project, start="trunk", Parse=200)
    assert project.check().named("regressed") == ["Parse"]


def test_ssh_and_https_remotes_are_one_repository(project):
    project.history(1)
    host, _, path = project.repository.partition("/")
    project.git("remote", "set-url", "origin", f"git@{host}:{path.upper()}.git")
    propose(project, Parse=200)
    assert project.check().named("regressed") == ["Parse"]


@pytest.mark.parametrize("default", ["develop", "anything"])
def test_default_branch_of_another_name_is_found_before_the_first_push(project, default):
    project.git("symbolic-ref", "HEAD", f"refs/heads/{default}")
    project.history(1)
    propose(project, start=default, Parse=200)
    assert project.check().named("regressed") == ["Parse"]


def test_without_git_the_base_can_be_named_by_its_branch(project, tmp_path):
    project.folder = tmp_path
    project.measure("--repo", project.repository, "--commit", "build-1", "--branch", "main")
    change = ["--repo", project.repository, "--commit", "build-2", "--branch", "feature"]
    project.measure(*change, Parse=200)
    assert "--base COMMIT" in project.check(*change)["problems"][0]["message"]
    assert project.check(*change, "--base", "main").named("regressed") == ["Parse"]
