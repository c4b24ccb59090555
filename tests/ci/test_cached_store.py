"""A store that pull requests' jobs throw away: acknowledgements live on GitHub, and settings in git."""

import pytest

pytestmark = pytest.mark.usefixtures("shared_engine")


def check(job, **levels):
    job.server = ""
    job.measure(**levels)
    return job.check()


def ask(job):
    job.server = ""
    return job.benchgate("ack", "--from-github")


def test_comment_accepts_the_level_that_was_shown(forge):
    head = forge.push()
    check(forge.pull_request_job(), Parse=200, Sort=600)
    assert ask(forge.comment_job('/benchgate ack BenchmarkParse --reason "cc @team"\r\nMore words')).code == 0
    assert forge.api.state(head) == "failure"
    assert ask(forge.comment_job("/benchgate ack 'Benchmark*' --reason=fine")).code == 0
    [body] = forge.api.bodies()
    assert (forge.api.state(head), "benchgate success" in body, "@team" in body) == ("success", True, False)

    forge.push()
    same = check(forge.pull_request_job(), Parse=200, Sort=600)
    assert (same["status"], same.row("Parse")["acknowledgement"]["author"]) == ("success", "maintainer")
    slower = forge.push()
    assert check(forge.pull_request_job(), Parse=500, Sort=600)["coverage"]["blocking"] == 1
    assert ask(forge.label_job()).code == 0
    assert forge.api.state(slower) == "success"


def test_acknowledgement_follows_a_reworded_squash_onto_main(forge):
    forge.push()
    check(forge.pull_request_job(), Parse=200)
    ask(forge.label_job())
    forge.push()
    forge.origin.git("merge", "--squash", "feature")
    forge.api.merge(1, forge.origin.commit("A subject that names no pull request"))
    for _ in range(250):
        forge.api.add_comment(9, "somebody", "chatter")
    on_main = check(forge.job(), Parse=200)
    assert (on_main["status"], on_main["coverage"]["acknowledged"]) == ("success", 1)


def test_acknowledgement_covers_no_other_pull_request_even_when_its_comment_is_copied(forge):
    forge.push()
    check(forge.pull_request_job(), Parse=200)
    ask(forge.label_job())
    forge.push(2, "other")
    forge.api.add_comment(2, "author", forge.api.bodies()[0])
    assert check(forge.pull_request_job(2), Parse=200)["status"] == "failure"


def test_acknowledgement_does_not_pass_a_failed_benchmark(forge):
    head = forge.push()
    check(forge.pull_request_job(), Parse=200, Sort=None)
    assert (ask(forge.label_job()).code, forge.api.state(head)) == (0, "failure")


def test_requests_that_are_refused_or_not_ours_change_nothing(forge):
    forge.push()
    check(forge.pull_request_job(), Parse=200)
    before = forge.api.bodies()
    refused = {
        "no write access": [
            forge.comment_job("/benchgate ack --reason x", "stranger"),
            forge.label_job(login="triager"),
        ],
        "say why": [forge.comment_job("/benchgate ack Parse")],
        "matches no benchmark": [forge.comment_job("/benchgate ack BenchmarkSort --reason x")],
        "open quote": [forge.comment_job("/benchgate ack 'Parse --reason x")],
        "ask again": [forge.comment_job("/benchgate ack --reason x", time="2020-01-01T00:00:00Z")],
        "no acknowledgement": [forge.comment_job("> /benchgate ack --reason x"), forge.label_job("bug")],
    }
    for message, jobs in refused.items():
        for outcome in map(ask, jobs):
            assert message in outcome.err + outcome.out
    forge.push()
    assert "ask again" in ask(forge.label_job()).err
    assert (forge.api.bodies(), len(forge.api.statuses)) == (before, 1)


def test_settings_come_from_the_test_merges_first_parent(forge):
    tip = forge.origin.commit(files={"benchgate.toml": 'report_only = ["BenchmarkSort"]\n'})
    forge.push(files={"benchgate.toml": 'report_only = ["*"]\n'})
    found = check(forge.pull_request_job(), Parse=200, Sort=600)
    assert (found["settings_source"], found["coverage"]["blocking"]) == (tip, 1)


def test_merge_queue_takes_its_settings_from_git_too(forge):
    base = forge.origin.commit(files={"benchgate.toml": 'report_only = ["BenchmarkSort"]\n'})
    forge.push()
    found = check(forge.merge_group_job(), Sort=600)
    assert (found["settings_source"], found["status"]) == (base, "success")


def test_mains_store_keeps_no_acknowledgement_that_can_still_be_withdrawn(forge):
    forge.push()
    check(forge.pull_request_job(), Parse=200)
    ask(forge.label_job())
    check(forge.job())
    forge.api.comments.clear()
    assert check(forge.pull_request_job(), Parse=200)["status"] == "failure"


def test_acknowledgement_reaches_main_when_its_own_merge_is_never_measured(forge):
    forge.push()
    check(forge.pull_request_job(), Parse=200)
    ask(forge.label_job())
    forge.api.merge(1, forge.origin.commit("Reworked while merging"))
    forge.origin.commit(files={"later.txt": "Another change\n"})
    assert check(forge.job(), Parse=200)["coverage"]["acknowledged"] == 1


def test_a_repair_withdraws_the_acknowledgement(forge):
    forge.push()
    check(forge.pull_request_job(), Parse=200)
    ask(forge.label_job())
    forge.push()
    check(forge.pull_request_job())
    forge.api.merge(1, forge.origin.commit("Squashed"))
    forge.origin.commit()
    assert check(forge.job(), Parse=200)["status"] == "failure"
