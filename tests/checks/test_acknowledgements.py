"""An accepted regression follows its change, and excuses nothing else."""

import pytest


@pytest.fixture
def accepted(project):
    """Pull request 7, on the branch `slow`, doubles Parse and is acknowledged. HEAD is on that branch."""
    project.history(2)
    project.switch("slow", "main")
    project.commit("Validate input")
    project.commit("Validate more")
    project.as_pull_request_job(7, "slow")
    project.measure(Parse=200)
    assert project.check()["status"] == "failure"
    project.ok("ack", "BenchmarkParse", "--reason", "validation is worth it", "--author", "maintainer")
    project.env = {}
    return project


def other_pull_request(project, start="main", **levels):
    project.switch("other", start)
    project.commit()
    project.as_pull_request_job(8, "other")
    project.measure(**levels)
    check = project.check()
    project.env = {}
    return check


def test_acknowledgement_passes_the_check_and_records_who_why_and_when(accepted):
    check = accepted.check()
    assert (check.code, check["status"], check.row("Parse")["status"]) == (0, "success", "regressed")
    record = check.row("Parse")["acknowledgement"]
    assert (record["author"], record["reason"], record["change"]) == (
        "maintainer",
        "validation is worth it",
        "#7",
    )
    assert record["time"].endswith("Z")
    assert "no regressions" not in check["headline"]


def test_it_holds_for_a_later_push_unless_that_is_slower_again(accepted):
    accepted.history(1, Parse=201)
    assert accepted.check()["status"] == "success"
    accepted.history(1, Parse=400)
    assert accepted.check()["status"] == "failure"


@pytest.mark.parametrize(
    ("before", "accepted", "passing", "blocking"),
    [(10, 12, 12, 13), (2, 100, 101, 110), (0, 5000, 5003, 5500), (2000, 4000, 4003, 4005)],
)
def test_an_acknowledged_count_gets_the_room_of_its_new_level(project, before, accepted, passing, blocking):
    def push(count):
        project.commit()
        project.ok("submit", "-", stdin=5 * f"BenchmarkParse 1000 100 ns/op {count} allocs/op\n")

    push(before)
    project.switch("slow", "main")
    push(accepted)
    project.ok("ack", "BenchmarkParse", "--reason", "worth it")
    for count, status in ((passing, "success"), (blocking, "failure")):
        push(count)
        assert project.check()["status"] == status


def test_under_a_rank_test_it_holds_within_the_floor(project):
    project.commit(
        "Settings", {"benchgate.toml": '[[policy]]\nrule = "mann_whitney"\nmin_change_percent = 10'}
    )
    project.measure()
    project.switch("slow", "main")
    project.history(1, Parse=200)
    project.ok("ack", "BenchmarkParse", "--reason", "worth it")
    for level, status in ((208, "success"), (240, "failure")):
        project.history(1, Parse=level)
        assert project.check()["status"] == status


def test_it_covers_no_other_benchmark(accepted):
    accepted.history(1, Parse=200, Sort=600)
    check = accepted.check()
    assert (check["status"], check["coverage"]["blocking"]) == ("failure", 1)


def test_it_covers_no_other_pull_request(accepted):
    assert other_pull_request(accepted, Parse=200)["status"] == "failure"


def test_it_follows_into_a_pull_request_stacked_on_it(accepted):
    assert other_pull_request(accepted, start="slow", Parse=200)["status"] == "success"


def squash(project, subject):
    project.git("merge", "--squash", "slow")
    project.git("commit", "--message", subject)


def squash_with_edits(project, subject):
    project.git("merge", "--squash", "slow")
    project.commit(subject)


MERGES = {
    "merge commit": lambda project: project.git("merge", "--no-ff", "slow", "--message", "Bring it in"),
    "rebase": lambda project: project.git("cherry-pick", "main..slow"),
    "squash": lambda project: squash(project, "Validate input"),
    "squash with resolved conflicts": lambda project: squash_with_edits(project, "Validate input (#7)"),
}


@pytest.mark.parametrize("merge", MERGES.values(), ids=MERGES)
def test_it_follows_onto_main_and_is_then_spent(accepted, merge):
    accepted.switch("main")
    accepted.history(1)
    merge(accepted)
    merged = accepted.git("rev-parse", "HEAD")
    # Main is not measured yet, so the next pull request is held against the old level.
    assert other_pull_request(accepted, Parse=200)["status"] == "success"

    accepted.switch("main")
    accepted.measure(Parse=200)
    check = accepted.check()
    assert (check["commit"], check["status"]) == (merged, "success")
    assert check.row("Parse")["acknowledgement"]["change"] == "#7"
    assert other_pull_request(accepted, Parse=400)["status"] == "failure"


def test_a_subject_typed_on_a_branch_claims_nothing(accepted):
    accepted.switch("other", "main")
    accepted.commit("Borrow it (#7)")
    accepted.measure(Parse=200)
    assert accepted.check()["status"] == "failure"


def test_it_passes_through_a_merge_queue_and_covers_the_entries_behind_it(accepted):
    def enter_queue(number, merge, **levels):
        base = accepted.git("rev-parse", "HEAD")
        merge()
        event = {"merge_group": {"base_sha": base, "base_ref": "refs/heads/main"}}
        accepted.as_github_job("merge_group", f"refs/heads/gh-readonly-queue/main/pr-{number}-{base}", event)
        if levels:
            accepted.measure(**levels)
            return accepted.check()
        return None

    accepted.git("switch", "--detach", "main")
    first = enter_queue(7, lambda: squash_with_edits(accepted, "Validate input"), Parse=200)
    assert (first["status"], first["coverage"]["acknowledged"]) == ("success", 1)

    # The queue is rebuilt, and the entry behind finishes first.
    accepted.git("switch", "--detach", "main")
    enter_queue(7, lambda: squash(accepted, "Validate input (#7)"))
    assert enter_queue(9, accepted.commit, Parse=200)["status"] == "success"
    accepted.env = {}
    assert other_pull_request(accepted, Parse=200)["status"] == "failure"  # nothing has landed


def test_it_holds_when_the_next_push_lands_on_another_machine(project):
    project.commit()
    project.measure(cpu="A")
    project.measure(cpu="B", Parse=50)
    project.switch("slow", "main")
    project.history(1, cpu="A", Parse=200)
    project.ok("ack", "*Parse", "--reason", "intended")
    project.history(1, cpu="B", Parse=100)
    assert project.check()["status"] == "success"
    project.history(1, cpu="B", Parse=200)
    assert project.check()["status"] == "failure"


def test_acknowledgement_on_main_accepts_one_commit_only(project):
    project.history(2)
    project.history(1, Parse=200)
    project.ok("ack", "*", "--reason", "intended")
    assert project.check()["status"] == "success"
    project.history(6)
    project.history(1, Parse=200)
    check = project.check()
    assert check.row("Parse")["acknowledgement"] is None


def test_a_reverted_change_can_be_acknowledged_again(accepted):
    accepted.switch("main")
    squash(accepted, "Validate input")
    accepted.git("revert", "--no-edit", "HEAD")
    accepted.measure()
    accepted.switch("again", "main")
    accepted.git("revert", "--no-edit", "HEAD")
    accepted.measure(Parse=200)
    assert accepted.check()["status"] == "failure"
    accepted.ok("ack", "BenchmarkParse", "--reason", "this time for good")
    assert accepted.check()["status"] == "success"


def test_removal_can_be_acknowledged(project):
    project.history(1)
    project.switch("cleanup", "main")
    project.history(1, only=["Parse"])
    assert project.check().problems == ["suite_vanished"]
    project.ok("ack", "BenchmarkSort", "BenchmarkHash", "--reason", "the code is gone")
    assert project.check()["status"] == "success"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["BenchmarkSort", "--reason", "x"], "those include BenchmarkParse"),
        (["*", "--reason", " "], "--reason"),
    ],
)
def test_wrong_acknowledgement_is_refused(accepted, arguments, message):
    outcome = accepted.benchgate("ack", *arguments)
    assert outcome.code == 2
    assert message in outcome.err


def test_acknowledging_again_accepts_the_new_level_and_no_more(project):
    project.history(1)
    project.switch("slow", "main")
    for options, level in [((), 150), (("--pull-request", "5"), 220)]:
        project.history(1, *options, Parse=level)
        project.ok("ack", "BenchmarkParse", "--reason", "intended")
    project.history(1, "--pull-request", "5", Parse=220)
    assert project.check()["status"] == "success"
    project.history(1, "--pull-request", "5", Parse=330)
    assert project.check()["status"] == "failure"


def test_acknowledging_everything_on_a_stacked_branch_does_not_double_what_it_inherited(accepted):
    accepted.switch("upper", "slow")
    accepted.history(1, Parse=200, Sort=600)
    accepted.ok("ack", "*", "--reason", "sorting is safer")
    accepted.history(1, Parse=400, Sort=600)
    assert accepted.check()["coverage"]["blocking"] == 1


def test_acknowledged_edits_on_top_of_an_acknowledged_commit_hold_once_committed(project):
    project.history(1)
    project.switch("slow", "main")
    project.commit(files={"code.txt": "one\n"})
    project.measure(Parse=200)
    project.ok("ack", "*", "--reason", "first")
    (project.folder / "code.txt").write_text("two\n")
    project.measure(Parse=300)
    project.ok("ack", "*", "--reason", "second")
    project.git("commit", "--all", "--message", "Second")
    project.measure(Parse=300)
    assert project.check()["status"] == "success"
