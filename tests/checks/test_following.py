"""Which later code is the acknowledged change, where no pull request number says so."""

import pytest

from benchgate.client import Client
from benchgate.client.acknowledgements import AcknowledgementClient
from benchgate.v1.events_pb2 import DecisionStored
from benchgate.v1.records_pb2 import Acknowledgement, Revision
from benchgate.v1.verdict_pb2 import Comparison


def code(*values):
    return {"code.txt": "".join(f"line {number} = {value}\n" for number, value in enumerate(values))}


@pytest.fixture
def accepted(project):
    """The branch `fix` doubles Parse and is acknowledged. HEAD is on that branch."""
    project.commit(files=code(1))
    project.measure()
    project.switch("fix", "main")
    project.commit("Validate input", code(2))
    project.measure(Parse=200)
    project.ok("ack", "BenchmarkParse", "--reason", "validation is worth it")
    return project


def status(project, *options, **levels):
    project.measure(*options, **levels)
    return project.check(*options)["status"]


def squash(project, branch="fix"):
    project.switch("main")
    project.git("merge", "--squash", branch)
    project.git("commit", "--message", "Check what comes in")
    return project.git("rev-parse", "HEAD")


def test_an_unrelated_branch_of_the_same_name_is_not_covered(accepted):
    accepted.switch("main")
    accepted.history(1)
    accepted.switch("fix", "main")
    accepted.commit("Log every call", code(3))
    assert status(accepted, Parse=200) == "failure"
    assert status(accepted, "--pull-request", "8", Parse=200) == "failure"


def test_it_holds_for_a_force_push_that_starts_over(accepted):
    accepted.switch("fix", "main")
    accepted.commit("Validate in another way", code(3))
    assert status(accepted, Parse=200) == "success"
    accepted.commit()
    assert status(accepted, Parse=400) == "failure"


def test_without_git_it_holds_for_the_branch(project, tmp_path):
    project.folder = tmp_path / "no git"
    project.folder.mkdir()

    def at(commit, branch, *base):
        return ("--repo", project.repository, "--commit", commit, "--branch", branch, *base)

    project.measure(*at("a", "main"))
    assert status(project, *at("b", "fix", "--base", "a"), Parse=200) == "failure"
    project.ok("ack", "BenchmarkParse", "--reason", "worth it", *at("b", "fix", "--base", "a"))
    assert status(project, *at("c", "fix", "--base", "a"), Parse=200) == "success"
    assert status(project, *at("d", "other", "--base", "a"), Parse=200) == "failure"


def test_a_branch_that_goes_on_after_its_merge_is_not_covered_again(accepted):
    accepted.switch("main")
    accepted.git("merge", "--no-ff", "fix", "--message", "First")
    assert status(accepted, Parse=200) == "success"
    accepted.switch("fix")
    accepted.commit()
    assert status(accepted, Parse=400) == "failure"
    accepted.switch("main")
    accepted.git("merge", "--no-ff", "fix", "--message", "Second")
    assert status(accepted, Parse=400) == "failure"


def test_it_holds_when_the_very_line_is_amended_and_rebased(accepted):
    accepted.switch("main")
    accepted.history(1)
    accepted.switch("fix", "main")
    accepted.commit("Validate input", code(4))
    assert status(accepted, Parse=200) == "success"
    squash(accepted)
    assert status(accepted, Parse=200) == "success"


def test_a_squash_with_an_unmeasured_last_commit_carries_it_once(accepted):
    accepted.commit("Add tests", {"tests.txt": "".join(f"case {number}\n" for number in range(300))})
    squash(accepted)
    assert status(accepted, Parse=200) == "success"
    accepted.switch("fix")
    accepted.git("merge", "main", "--message", "Catch up")
    assert status(accepted, Parse=400) == "failure"


def test_a_commit_that_two_branches_both_picked_carries_nothing(accepted):
    shared = accepted.commit("Repair the build")
    assert status(accepted, Parse=200) == "success"
    accepted.switch("other", "main")
    accepted.commit()
    accepted.git("cherry-pick", shared)
    assert status(accepted, Parse=200) == "failure"

    accepted.switch("main")
    accepted.git("cherry-pick", shared)
    accepted.measure()
    accepted.switch("fix")
    accepted.git("rebase", "main")
    assert status(accepted, Parse=200) == "success"


def test_it_follows_a_backport(accepted):
    accepted.switch("release/1", "main")
    accepted.history(1)
    squashed = squash(accepted)
    accepted.switch("backport", "release/1")
    accepted.git("cherry-pick", squashed)
    assert status(accepted, "--base", "release/1", Parse=200) == "success"


@pytest.mark.parametrize("is_squashed", [False, True])
def test_main_accepts_the_step_wherever_the_change_put_it_and_all_that_was_acknowledged(project, is_squashed):
    project.history(8)
    project.switch("fix", "main")
    (first,) = project.history(1, Parse=200, Sort=450)
    project.ok("ack", "BenchmarkSort", "--reason", "stable now")
    project.ok("ack", "BenchmarkSort", "--reason", "as I said")
    project.history(1, Parse=200, Sort=450)
    project.ok("ack", "BenchmarkParse", "--reason", "validates now")
    project.commit("Never measured")
    if is_squashed:
        first = squash(project)
    else:
        project.switch("main")
        project.git("merge", "--ff-only", "fix")
    project.measure(Parse=200, Sort=450)
    project.history(1, Parse=200, Sort=450)
    scan = project.ok("scan", "--json").json
    assert (scan["findings"], [each["commit"] for each in scan["accepted"]]) == ([], [first, first])


def test_it_follows_a_squash_into_a_branch_that_is_merged_later(accepted):
    accepted.switch("develop", "main")
    accepted.commit()
    accepted.git("merge", "--squash", "fix")
    accepted.git("commit", "--message", "Check what comes in")
    for number in range(200):
        (accepted.folder / f"more{number}.txt").write_text("text\n")
    accepted.git("add", ".")
    accepted.commit()
    accepted.switch("main")
    accepted.git("merge", "--no-ff", "develop", "--message", "Release")
    accepted.commit()
    assert status(accepted, Parse=200) == "success"


def test_a_change_that_was_reverted_before_main_was_measured_excuses_nothing(accepted):
    squash(accepted)
    accepted.git("revert", "--no-edit", "HEAD")
    accepted.switch("other", "main")
    accepted.commit()
    assert status(accepted, Parse=200) == "action_required"


def test_a_stacked_branch_that_goes_on_after_its_squash_is_not_covered_again(project):
    project.history(1)
    project.switch("lower", "main")
    project.commit()
    project.switch("fix", "lower")
    project.history(1, "--base", "lower", Parse=200)
    project.ok("ack", "BenchmarkParse", "--reason", "worth it", "--base", "lower")
    squash(project, "lower")
    squash(project)
    for _ in range(4):
        project.commit()
    project.measure(Parse=200)
    project.switch("more", "fix")
    project.git("merge", "main", "--message", "Catch up")
    project.commit()
    assert status(project, Parse=400) == "failure"


def test_a_step_between_a_picked_commit_and_the_merge_is_not_accepted(project):
    project.history(8)
    project.switch("fix", "main")
    repair = project.commit("Repair the build")
    project.history(1, Parse=200)
    project.ok("ack", "BenchmarkParse", "--reason", "worth it")
    project.switch("main")
    project.commit()
    project.git("cherry-pick", repair)
    project.history(2)
    other, *_ = project.history(6, Parse=200)
    project.git("merge", "--no-ff", "fix", "--message", "Bring it in")
    project.measure(Parse=400)
    project.history(4, Parse=400)
    scan = project.ok("scan", "--json").json
    assert ([each["commit"] for each in scan["findings"]], len(scan["accepted"])) == ([other], 1)


def test_the_next_merge_of_a_lasting_branch_does_not_renew_it(accepted):
    accepted.commit("Add tests")
    squash(accepted)
    accepted.measure(Parse=200)
    accepted.switch("fix")
    accepted.git("merge", "main", "--message", "Catch up")
    accepted.history(1, Parse=200)
    squash(accepted)
    accepted.switch("other", "main")
    accepted.commit()
    assert status(accepted, Parse=400) == "action_required"


def test_a_copy_that_names_the_merged_commit_does_not_count_twice(project):
    project.history(1)
    project.switch("fix", "main")
    (commit,) = project.history(1, Parse=200)
    comparison = Comparison(revision=Revision(repository=project.repository, commit=commit))
    with Client(project.server) as client:
        given = client.acknowledge(comparison, ["BenchmarkParse"], reason="worth it", author="ada")
        given.revision.commit = squash(project)  # as a job of main reads it back from GitHub
        AcknowledgementClient(client).record(project.repository, [given])
    assert status(project, Parse=400) == "failure"


def test_a_copy_is_announced_only_when_it_is_new(project, host, client, monkeypatch):
    published = []
    monkeypatch.setattr(host.bus, "publish", published.append)
    for _ in range(2):
        AcknowledgementClient(client).record(
            project.repository, [Acknowledgement(author="ada", reason="fine")]
        )
        assert published.count(DecisionStored(repository=project.repository)) == 1


def test_edits_that_two_branches_inherit_from_a_third_carry_nothing(project):
    project.history(1)
    project.switch("develop", "main")
    project.commit("Rename everywhere", {f"module{number}.txt": "new name\n" for number in range(30)})
    project.switch("fix", "develop")
    project.commit("Validate input", code(2))
    project.measure(Parse=200)
    project.ok("ack", "BenchmarkParse", "--reason", "worth it")
    project.switch("other", "develop")
    project.commit("Log every call", code(3))
    assert status(project, Parse=200) == "failure"
    project.switch("stacked", "fix")
    project.commit()
    assert status(project, Parse=200) == "success"
