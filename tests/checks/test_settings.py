"""benchgate.toml, and whose copy of it counts."""

from dataclasses import replace

import pytest


def configure(project, text, **levels):
    commit = project.commit(files={"benchgate.toml": text})
    project.measure(**levels)
    project.switch("feature", "main")
    project.commit()
    return commit


def test_pull_request_cannot_loosen_its_own_gate(project):
    on_main = configure(project, 'ignore = ["*Hash"]\n')
    project.commit(files={"benchgate.toml": 'ignore = ["*"]\n'})
    project.measure(Parse=200, Hash=900)
    check = project.check()
    assert (check.named("regressed"), check["coverage"]["ignored"]) == (["Parse"], 1)
    assert check["settings_source"] == on_main


def test_embedded_store_takes_the_working_tree_s_settings_outside_ci_only(embedded_project):
    project = embedded_project
    project.history(1)
    project.switch("feature", "main")
    project.commit(files={"benchgate.toml": 'ignore = ["*Parse"]\n'})
    project.measure(Parse=200)
    assert project.check()["status"] == "success"
    project.env = {"CI": "true"}
    assert project.check("--no-fetch")["status"] == "failure"


def test_report_only_rows_are_judged_and_do_not_block(project):
    configure(project, 'report_only = [{ benchmark = "*Parse", metric = "time" }]\n')
    project.measure(Parse=200)
    check = project.check()
    assert (check["status"], check.named("regressed")) == ("success", ["Parse"])
    assert "1 report-only regression" in check["headline"]


def test_required_suite_is_pending_until_it_arrives(project):
    configure(project, 'required_suites = ["micro"]\n')
    project.measure()
    assert "missing_suite" in project.check("--wait", "0.5").problems
    project.measure("--suite", "micro")
    assert project.check()["status"] == "success"


@pytest.mark.parametrize(
    ("blocker", "measure"),
    [
        ("new", {"Fresh": 5}),
        ("vanished", {"only": ["Parse", "Sort", "Hash"]}),
        ("unjudged", {"cpu": "Other"}),
    ],
)
def test_settings_can_make_gaps_block(project, blocker, measure):
    configure(project, f'block_on = ["{blocker}"]\n')
    project.measure(**measure)
    check = project.check()
    assert (check["status"], check.problems) == ("action_required", ["blocked_by_settings"])


def test_rename_keeps_the_history(project):
    configure(project, '[renames]\n"BenchmarkPar*" = "BenchmarkDecode*"\n')
    project.measure(only=["Decodese", "Render", "Sort", "Hash"], Decodese=200)
    check = project.check()
    assert (check.named("regressed"), check["vanished"]) == (["Decodese"], [])


def test_policy_sets_a_floor_or_another_rule_for_the_rows_that_it_selects(project):
    settings = """
    [[policy]]
    benchmark = "*Parse"
    min_change_percent = 150

    [[policy]]
    benchmark = "*Sort"
    rule = "percentage"
    upper_boundary = 0.05

    [[policy]]
    benchmark = "*Fresh"
    rule = "static"
    upper_boundary = 10e-9

    [[policy]]
    branch = "release/*"
    min_change_percent = 1000
    """
    configure(project, settings)
    project.measure(Parse=200, Sort=330, Fresh=12, Hash=800)
    check = project.check()
    assert check.named("regressed") == ["Fresh", "Hash", "Sort"]
    assert [check.row(name)["rule"] for name in ("Parse", "Sort", "Fresh")] == [
        "default",
        "percentage",
        "static",
    ]
    assert "beyond its budget  BenchmarkFresh" in project.benchgate("check").out
    project.ok("ack", "*", "--reason", "a new budget follows")
    assert project.check()["status"] == "success"


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('ignored = ["x"]', "`ignored`"),
        ("[[policy]]\nmin_chnage = 1", "`min_chnage`"),
        ('[[policy]]\nrule = "magic"', "magic"),
        ("\n\nignore = [", "benchgate.toml"),
        ('block_on = ["everything"]', "block_on"),
    ],
)
def test_wrong_settings_are_refused_by_name(project, text, named):
    project.commit(files={"benchgate.toml": text})
    outcome = project.benchgate("check")
    assert outcome.code == 2
    assert named in outcome.err


def test_upload_for_main_from_outside_a_checkout_leaves_the_settings_in_force(project, tmp_path):
    on_main = configure(project, 'ignore = ["*Parse"]\n')
    project.measure(Parse=200)
    replace(project, folder=tmp_path).measure(
        "--repo", project.repository, "--commit", on_main, "--branch", "main"
    )
    assert project.check()["status"] == "success"

    project.switch("main")
    project.git("rm", "benchgate.toml")
    project.history(1)
    project.switch("feature")
    assert project.check()["status"] == "failure"


def test_base_may_be_given_by_its_remote_name(project):
    on_main = configure(project, '[[policy]]\nbranch = "main"\nmin_change_percent = 500\n')
    project.git("update-ref", "refs/remotes/origin/main", on_main)
    project.measure("--base", "origin/main", Parse=200)
    assert project.check()["status"] == "success"
