"""benchgate.toml, and whose copy of it counts."""

from dataclasses import replace

import pytest

from benchgate.errors import InvalidInput
from benchgate.model.settings import parse_settings
from benchgate.report.headline import status_word
from tests.support.runs import comparison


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


RENAME = '[renames]\nBenchmarkParse = "BenchmarkDecode"\n'
RENAMED = ["Decode", "Render", "Sort", "Hash"]


def propose(project, on_main, proposed, **levels):
    configure(project, on_main)
    project.commit(files={"benchgate.toml": proposed})
    project.measure(**levels)
    return project.check()


@pytest.mark.parametrize(
    "loophole",
    ["", 'ignore = ["*Decode"]\n', 'report_only = ["*"]\n', "[[policy]]\nmin_change_percent = 1e4\n"],
)
def test_pull_request_s_own_rename_keeps_the_history_and_loosens_nothing(project, loophole):
    check = propose(project, "#\n", loophole + RENAME, only=RENAMED, Decode=1000)
    assert (check["status"], check.named("regressed"), check["vanished"]) == ("failure", ["Decode"], [])
    assert check.row("Decode")["former_name"] == "BenchmarkParse"
    project.ok("ack", "BenchmarkDecode", "--reason", "it validates")
    assert project.check()["status"] == "success"


def test_rename_into_an_ignored_name_escapes_nothing(project):
    ignore = 'ignore = ["*Decode"]\n'
    assert propose(project, ignore, ignore + RENAME, only=RENAMED, Decode=1000)["status"] == "failure"


def test_rename_cannot_borrow_a_slower_history_or_hide_a_removal(project):
    borrowed = '[renames]\nBenchmarkHash = "BenchmarkParse"\n'
    check = propose(project, "#\n", borrowed, only=["Parse", "Render", "Sort"], Parse=400)
    assert (check.named("regressed"), len(check["vanished"])) == (["Parse"], 1)


@pytest.mark.parametrize(
    ("on_main", "proposed", "status"),
    [
        ('ignore = ["*Parse"]', "#", "failure"),
        ('report_only = ["*Parse"]', "#", "failure"),
        ("[[policy]]\nmin_change_percent = 500", "[[policy]]\nmin_change_percent = 5", "failure"),
        ('ignore = ["*Parse"]', 'ignore = ["*Parse"]\n[[budget]]\nmax = "350 ns"', "failure"),
        ('ignore = ["*Parse"]', 'ignore = ["*Parse"]\nblock_on = ["new"]', "action_required"),
        ('ignore = ["*Parse"]', 'ignore = ["*Parse", "*Sort"]', "success"),
    ],
)
def test_pull_request_s_settings_apply_where_they_are_stricter(project, client, on_main, proposed, status):
    check = propose(project, on_main, proposed, Parse=200, Fresh=1)
    assert check["status"] == status
    # The pages ask without a checkout.
    assert status_word(client.check(comparison(project.repository, check["commit"]))) == status


def test_branch_s_outdated_copy_of_the_settings_does_not_apply(project):
    configure(project, "#\n")
    project.measure(Parse=200)
    project.switch("main")
    project.commit(files={"benchgate.toml": 'ignore = ["*Parse"]\n'})
    project.measure()
    project.switch("feature")
    assert project.check()["status"] == "success"


def test_policies_budgets_and_owners_follow_a_chain_of_renames():
    settings = parse_settings("""
        renames = { "old/*" = "middle/*", "middle/a" = "new/a" }
        owners = { storage = ["old/*"] }
        policy = [{ benchmark = "old/a", min_change_percent = 7 }]
        budget = [{ benchmark = "middle/a", max = "1 s" }]
    """)
    assert settings.policy_for("new/a", "time", "", "main").min_change_percent == 7
    assert (len(settings.budgets_for("new/a", "time", "s")), settings.teams_of("new/a")) == (1, ["storage"])
    assert (settings.budgets_for("new/b", "time", "s"), settings.teams_of("new/b")) == ([], ["default"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n" + "a." * 10_000 + "a=1", "line 2: a key has too many dots"),
        ("[" + '"a" . ' * 10_000 + "a]", "too many dots"),
        ("a = " + "[" * 5000 + "]" * 5000, "nested too deep"),
        ("a = " + "{a=" * 5000 + "1" + "}" * 5000, "nested too deep"),
        ("".join(f"k{n}.a.b=1\n" for n in range(30_000)), "too many tables"),
        ("a = " + "9" * 5000, "benchgate.toml"),
    ],
    ids=range(6),
)
def test_settings_that_would_exhaust_the_parser_are_refused(text, cause):
    with pytest.raises(InvalidInput, match=cause):
        parse_settings(text)


def test_dots_in_names_and_comments_are_no_keys():
    text = """# a.b.c.d.e it's\nignore = ["a.b.c.d.e\\"", 'a.b.c.d.e', '''a.b\n.c.d.e.f''']\n"""
    text += 'renames."a.b.c.d.e" = "x"'
    assert len(parse_settings(text).ignore) == 3


def test_rename_that_main_has_not_measured_yet_holds_for_the_next_change(project):
    project.history(1)
    project.commit(files={"benchgate.toml": RENAME})
    project.switch("feature", "main")
    project.history(1, only=RENAMED, Decode=1000)
    check = project.check()
    assert (check.code, check.named("regressed"), check["vanished"]) == (1, ["Decode"], [])
