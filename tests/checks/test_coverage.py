"""What main measures and a change does not: suites that are missing, waited for, or declared empty."""

import pytest

QUICK, SLOW = ("--suite", "quick"), ("--suite", "slow")
OTHERS = ["Render", "Sort", "Hash"]


def two_suites(project, *options, slow=True):
    project.commit()
    project.measure(*QUICK, *options, only=["Parse"])
    if slow:
        project.measure(*SLOW, *options, only=OTHERS)


def pull_request(project, number, **suites):
    project.switch(f"change-{number}", "main")
    two_suites(project, "--pull-request", number, **suites)


def test_headline_names_a_suite_that_main_always_runs(project):
    for _ in range(3):
        two_suites(project)
    pull_request(project, 1, slow=False)
    check = project.check()
    assert check["status"] == "success"
    assert "3 benchmarks not run (suite slow)" in check["headline"]
    assert check["headline"].endswith("judged 1 of 4")
    assert check["not_run"] == [{"suite": "slow", "where": None, "benchmarks": 3}]


def test_nightly_suite_is_not_missed_even_when_it_ran_at_the_base(project):
    for slow in (True, False, False, False, True):
        two_suites(project, slow=slow)
    pull_request(project, 1, slow=False)
    assert project.check()["headline"].endswith("judged 1 of 1")


@pytest.mark.parametrize("escape", [["--partial"], ["--suite", "other"]])
def test_settings_that_block_on_vanished_take_no_excuse(project, escape):
    project.commit(files={"benchgate.toml": 'block_on = ["vanished"]\n'})
    project.measure()
    project.switch("feature", "main")
    project.history(1, *escape, only=OTHERS)
    check = project.check()
    assert (check.problems, [each["name"] for each in check["vanished"]]) == (
        ["blocked_by_settings"],
        ["BenchmarkParse"],
    )
    project.ok("ack", "BenchmarkParse", "--reason", "it moves to another repository")
    assert project.check().code == 0


def test_a_new_context_is_no_escape_but_a_leg_of_the_matrix_may_be_checked_alone(project):
    project.commit(files={"benchgate.toml": 'block_on = ["vanished"]\n'})
    for leg in "ab":
        project.measure("--context", f"leg={leg}")
    project.switch("feature", "main")
    for leg, status in (("a", "success"), ("new", "action_required")):
        project.history(1, "--context", f"leg={leg}")
        assert project.check()["status"] == status


def test_branch_without_a_number_waits_for_a_usual_suite_of_its_earlier_push(project):
    two_suites(project)
    project.switch("feature", "main")
    two_suites(project)
    project.measure("--suite", "my trial", only=["Parse"])
    two_suites(project, slow=False)
    assert [each["message"][:16] for each in project.check("--wait", 0.5)["problems"]][:1] == [
        "The suite 'slow'"
    ]
    project.measure(*SLOW, only=OTHERS)
    assert project.check()["status"] == "success"


def test_required_suites_say_which_ones_a_change_owes(project):
    project.commit(files={"benchgate.toml": 'block_on = ["vanished"]\nrequired_suites = ["quick"]\n'})
    two_suites(project)
    pull_request(project, 1, slow=False)
    assert project.check()["status"] == "success"


def test_suite_of_an_earlier_push_is_waited_for_until_it_is_declared_empty(project):
    two_suites(project)
    pull_request(project, 1)
    two_suites(project, "--pull-request", 1, slow=False)
    check = project.check("--wait", 0.5)
    assert (check["status"], "missing_suite" in check.problems) == ("pending", True)
    project.ok("submit", "--empty", *SLOW, "--pull-request", 1)
    check = project.check()
    assert (check["status"], check["coverage"]["not_run"]) == ("success", 3)


@pytest.mark.parametrize(("reported", "waits"), [([True, True, True], True), ([True, False, True], False)])
def test_suite_that_all_recent_pull_requests_reported_is_waited_for(project, reported, waits):
    two_suites(project)
    for number, slow in enumerate(reported, start=1):
        pull_request(project, number, slow=slow)
    pull_request(project, 9, slow=False)
    assert ("missing_suite" in project.check("--wait", 0.5).problems) == waits


def test_empty_shard_completes_its_suite_on_main_and_on_a_change(project):
    def sharded(**suite):
        project.commit()
        project.measure("--shard", "1/2", **suite)
        project.ok("submit", "--empty", "--shard", "2/2")

    project.history(1, Old=1)
    sharded()
    project.switch("feature", "main")
    sharded(only=OTHERS)
    check = project.check()
    assert (check["status"], [each["name"] for each in check["vanished"]]) == ("success", ["BenchmarkParse"])


def test_change_that_measures_nothing_is_skipped_and_says_what_it_left_out(project):
    project.history(1)
    project.switch("feature", "main")
    project.commit()
    assert project.benchgate("submit").code == 2
    project.ok("submit", "--empty")
    check = project.check()
    assert (check["status"], check["coverage"]["not_run"], check["coverage"]["total"]) == ("skipped", 4, 4)


def test_suite_that_main_has_dropped_is_not_waited_for(project):
    two_suites(project)
    pull_request(project, 1)
    project.switch("main")
    for _ in range(2):
        two_suites(project, slow=False)
    pull_request(project, 1, slow=False)
    assert project.check()["status"] == "success"


def test_suite_that_was_empty_once_is_waited_for_while_main_runs_it(project):
    two_suites(project)
    pull_request(project, 1, slow=False)
    project.ok("submit", "--empty", *SLOW, "--pull-request", 1)
    two_suites(project, "--pull-request", 1, slow=False)
    assert "missing_suite" in project.check("--wait", 0.5).problems


def test_suite_that_a_pull_request_renames_is_not_waited_for(project):
    project.history(1)
    project.switch("feature", "main")
    for suite in ((), QUICK):
        project.history(1, "--pull-request", 1, *suite)
    assert project.check()["status"] == "success"


def list_suites(project, *names, more=""):
    tables = "".join(f'[[suite]]\nname = "{each}"\ncommand = "x"\n' for each in names)
    project.commit(files={"benchgate.toml": more + tables})


def test_change_is_not_held_to_a_suite_that_main_listed_since_or_took_out(project):
    list_suites(project, "quick")
    two_suites(project)
    project.switch("behind", "main")
    list_suites(project, "quick", more='ignore = ["Other"]\n')
    project.measure(*QUICK, only=["Parse"])
    project.switch("main")
    list_suites(project, "quick", "slow")
    two_suites(project)
    project.switch("behind")
    check = project.check()
    assert (check["status"], check["dropped_suites"]) == ("success", [])

    pull_request(project, 1)
    project.switch("main")
    list_suites(project, "quick")
    project.measure(*QUICK, only=["Parse"])
    project.switch("change-1")
    project.git("rebase", "main")
    project.measure(*QUICK, "--pull-request", 1, only=["Parse"])
    assert project.check("--pull-request", 1, "--wait", 1)["status"] == "success"


def test_suite_that_a_change_takes_out_of_the_settings_has_vanished(project):
    list_suites(project, "quick", "slow")
    two_suites(project)
    pull_request(project, 1)
    list_suites(project, "quick")
    two_suites(project, "--pull-request", 1, slow=False)
    check = project.check("--wait", 5)
    assert (check["status"], check.problems) == ("action_required", ["suite_vanished"])
    assert "3 vanished benchmarks, 1 suite dropped from benchgate.toml" in check["headline"]
    project.ok("ack", "*", "--removed", "--reason", "nobody reads it", "--pull-request", 1)
    assert project.check()["status"] == "success"

    project.switch("renamed", "main")
    list_suites(project, "quick", "long")
    project.measure(*QUICK, only=["Parse"])
    project.measure("--suite", "long", only=OTHERS)
    check = project.check()
    assert (check["status"], check["vanished"], check["dropped_suites"]) == ("success", [], ["slow"])
