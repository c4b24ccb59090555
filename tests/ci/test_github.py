"""The summary, the status and the comment."""

import time

import pytest

from tests.support.forge import FORK
from tests.support.github_api import BOT
from tests.support.project import go_output


def checked(forge, *options, **levels):
    job = forge.pull_request_job()
    job.measure(**levels)
    job.outcome = job.benchgate("check", *options)
    return job


def on_the_branch(forge):
    forge.origin.switch("feature")
    variables = {"TOKEN": "write", "REPOSITORY": forge.api.slug, "API_URL": forge.api.url}
    forge.origin.env = {f"GITHUB_{name}": text for name, text in variables.items()}
    return forge.origin


def test_red_comment_is_edited_in_place_until_it_is_green(forge):
    slow = forge.push()
    job = checked(forge, Parse=200, Sort=3000)
    [body] = forge.api.bodies()
    assert (job.outcome.code, forge.api.state(slow)) == (1, "failure")
    assert body.index("BenchmarkSort") < body.index("BenchmarkParse")
    assert "benchgate failure" in job.summary.read_text()
    assert forge.api.statuses[0]["target_url"].endswith(f"/actions/runs/{job.env['GITHUB_RUN_ID']}")

    mended = forge.push()
    checked(forge)
    [body] = forge.api.bodies()
    assert ("benchgate success" in body, forge.api.state(mended), list(forge.api.comments)) == (
        True,
        "success",
        [1],
    )


def test_no_change_is_silent_unless_asked(forge):
    head = forge.push()
    job = checked(forge)
    assert (forge.api.bodies(), forge.api.state(head)) == ([], "success")
    job.ok("check", "--comment", "always")
    job.ok("check", "--comment", "always", "--check-name", "arm")
    assert (len(forge.api.bodies()), forge.api.state(head, "arm")) == (2, "success")


def test_an_unmeasured_base_fails_the_status_and_names_the_command(forge):
    forge.push(2, "slow")
    forge.pull_request_job(2).measure(Parse=200)
    forge.origin.git("merge", "--squash", "slow")
    forge.origin.git("commit", "--message", "Slow it down (#2)")
    head = forge.push()
    checked(forge, Parse=200)
    [body] = forge.api.bodies()
    assert (forge.api.state(head), "action required" in body, "run --paired" in body) == (
        "failure",
        True,
        True,
    )


def test_publishing_can_be_turned_off(forge):
    forge.push()
    job = checked(forge, "--no-github", Parse=200)
    assert (forge.api.requests, job.summary.exists()) == ([], False)
    job.benchgate("check", "--comment", "never")
    assert (len(forge.api.statuses), forge.api.comments) == (1, {})


def test_only_our_comment_is_edited_however_far_down_it_is(forge):
    forge.push()
    job = checked(forge, Parse=200)
    [body] = forge.api.bodies()
    forge.api.comments.clear()
    for _ in range(120):
        forge.api.add_comment(1, "copycat", body)
    forge.api.add_comment(1, BOT, "Coverage is 90%")
    for _ in range(2):
        forge.api.add_comment(1, BOT, body.replace("failure", "stale"))
    job.benchgate("check")
    assert set(forge.api.bodies("copycat")) == {body}
    coverage, own = forge.api.bodies()
    assert (coverage, "benchgate failure" in own) == ("Coverage is 90%", True)


def test_older_job_leaves_the_newer_commits_comment(forge):
    older = forge.push()
    late = forge.pull_request_job()
    forge.push()
    checked(forge, Parse=200)
    before = forge.api.bodies()
    late.measure()
    late.ok("check")
    assert (forge.api.bodies(), forge.api.state(older)) == (before, "success")


def test_merge_group_gets_the_status_and_no_comment(forge):
    forge.push()
    base = forge.origin.git("rev-parse", "main")
    job = forge.merge_group_job()
    job.measure(Parse=200)
    check = job.check()
    assert (check["base_commit"], forge.api.state(check["commit"]), forge.api.bodies()) == (
        base,
        "failure",
        [],
    )


def test_missing_shard_is_pending(forge):
    head = forge.push()
    job = forge.pull_request_job()
    job.measure("--shard", "1/2")
    job.check("--wait", "0.5")
    assert (forge.api.state(head), forge.api.bodies()) == ("pending", [])


def test_read_only_token_leaves_the_summary_and_the_verdict(forge, caplog):
    forge.push(source=FORK)
    job = checked(forge, Parse=200)
    assert (job.outcome.code, forge.api.statuses, forge.api.comments) == (1, [], {})
    assert "BenchmarkParse" in job.summary.read_text()
    assert "read-only" in caplog.text


@pytest.mark.parametrize(
    "refusal",
    [
        (403, "You have exceeded a secondary rate limit", {"Retry-After": 0}),
        (429, "You have exceeded a secondary rate limit", {"Retry-After": 0}),
        (502, "Server Error", {}),
    ],
)
def test_passing_trouble_is_retried(forge, refusal):
    head = forge.push()
    forge.api.refusals.append(refusal)
    checked(forge)
    assert forge.api.state(head) == "success"


def test_hourly_limit_is_not_waited_for(forge, caplog):
    forge.push()
    headers = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 3000}
    forge.api.refusals += [(403, "API rate limit exceeded for installation", headers)] * 2
    assert checked(forge).outcome.code == 0
    assert (len(forge.api.requests), "rate limit" in caplog.text) == (2, True)


def test_huge_report_fits_a_comment(forge):
    names = [f"Case{index}/{forge.origin.rng.randbytes(100).hex()}" for index in range(600)]
    forge.origin.commit()
    forge.origin.ok("submit", "-", stdin=go_output(dict.fromkeys(names, 100), rng=forge.origin.rng))
    forge.push()
    job = forge.pull_request_job()
    job.ok("submit", "-", stdin=go_output(dict.fromkeys(names, None)) + go_output({"Other": 1}))
    job.check()
    assert "Failed (600)" in forge.api.bodies()[0]
    forge.push()
    job = forge.pull_request_job()
    job.ok("submit", "-", stdin=go_output(dict.fromkeys(names, 900), rng=forge.origin.rng))
    blocking = job.check()["coverage"]["blocking"]
    assert f"Regressed ({blocking})" in forge.api.bodies()[0]
    # More rows than the comment can remember: accepting those must not pass the rest.
    label = forge.label_job()
    label.ok("ack", "--from-github", "--server", "")
    assert forge.api.statuses[-1]["state"] == "failure"


def test_run_publishes_too(forge, tmp_path):
    head = forge.push()
    (tmp_path / "out.txt").write_text(
        go_output({"Parse": 900, "Render": 200, "Sort": 300}, rng=forge.origin.rng)
    )
    outcome = forge.pull_request_job().benchgate(
        "run", "--junit", tmp_path / "junit.xml", "cat", tmp_path / "out.txt"
    )
    assert (outcome.code, forge.api.state(head), len(forge.api.bodies())) == (1, "failure", 1)
    assert "<failure" in (tmp_path / "junit.xml").read_text()


def test_acknowledgement_on_a_server_turns_the_status_green(forge):
    head = forge.push()
    checked(forge, Parse=200, Sort=600).ok("ack", "BenchmarkParse", "--reason", "safer")
    assert forge.api.state(head) == "failure"
    forge.comment_job("/benchgate ack BenchmarkSort --reason it's stable now").ok("ack", "--from-github")
    assert forge.api.state(head) == "success"
    assert "it's stable now (asked by maintainer)" in forge.api.bodies()[0]


def test_acknowledgement_on_a_server_keeps_the_baseline_that_the_job_chose(forge):
    forge.origin.history(3)
    forge.origin.measure("--run-id", "again")
    forge.origin.measure("--run-id", "release", Parse=50)  # the default baseline has all three runs
    head = forge.push()
    assert checked(forge, "--baseline-run-id", "release", Sort=600).outcome.code == 1
    forge.comment_job("/benchgate ack BenchmarkSort --reason stable").ok("ack", "--from-github")
    assert forge.api.state(head) == "failure"
    forge.comment_job("/benchgate ack BenchmarkParse --reason safer").ok("ack", "--from-github")
    assert forge.api.state(head) == "success"


def test_author_acknowledges_the_test_merge_from_their_own_clone(forge):
    head = forge.push()
    checked(forge, Parse=200)
    on_the_branch(forge).ok("ack", "BenchmarkParse", "--reason", "safer", "--github", "--comment", "never")
    assert forge.api.state(head) == "success"


def test_a_developers_machine_publishes_only_when_asked(forge):
    """A codespace has both variables."""
    head = forge.push()
    checked(forge, Parse=200)
    own = on_the_branch(forge)
    own.measure("--repo", f"{own.repository}-own")
    own.ok("check", "--repo", f"{own.repository}-own")
    assert forge.api.state(head) == "failure"


def test_comment_on_a_server_answers_each_check_with_its_own_report(forge):
    head, other = forge.push(), ("--repo", f"{forge.origin.repository}-other")
    job = checked(forge, Parse=200)
    job.measure(*other, Sort=None)
    job.check(*other, "--check-name", "other")
    forge.label_job().ok("ack", "--from-github")
    assert (forge.api.state(head), forge.api.state(head, "other")) == ("success", "failure")


def test_harness_that_leaves_no_results_turns_the_status_red(forge, tmp_path):
    head = forge.push()
    job = checked(forge)
    assert job.benchgate("run", "--run-id", "again", "--junit", tmp_path / "junit.xml", "false").code == 2
    assert (forge.api.state(head), "false exited" in forge.api.bodies()[0]) == ("failure", True)
    assert "<failure" in (tmp_path / "junit.xml").read_text()


def test_tokens_reach_neither_the_harness_nor_the_log(forge):
    head = forge.push()
    job = forge.pull_request_job()
    job.env |= {
        f"BENCHGATE_{name}": "hidden" for name in ("SECRET_CHAT", "MAIL_URL", "NATS_URL", "CLICKHOUSE_URL")
    }
    job.env["GITHUB_TOKEN"] = "write\n"
    outcome = job.benchgate("run", "sh", "-c", "env; exit 1")
    assert "=hidden" not in outcome.err
    assert ("GITHUB_REPOSITORY" in outcome.err, "GITHUB_TOKEN" in outcome.err) == (True, False)
    assert forge.api.state(head) == "failure"


def test_summary_that_cannot_be_written_leaves_the_verdict(forge, tmp_path):
    head = forge.push()
    job = forge.pull_request_job()
    job.env["GITHUB_STEP_SUMMARY"] = str(tmp_path / "outside the container" / "summary")
    job.measure()
    assert (job.check().code, forge.api.state(head)) == (0, "success")
