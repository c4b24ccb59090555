"""Retries, collisions, shards, suites, failures and vanished benchmarks."""

import re
import shlex
import threading

import pytest

from tests.support.cluster import eventually
from tests.support.project import USUAL, go_output
from tests.support.runs import comparison, edge, new_repository, upload


@pytest.fixture
def branch(project):
    project.history(1)
    project.switch("feature", "main")
    project.commit()
    return project


def test_commit_without_results_is_never_green(branch):
    check = branch.check()
    assert (check.code, check["status"], check.problems) == (1, "action_required", ["no_results"])
    assert "judged 0 of 0" in check["headline"]


def test_retried_upload_changes_nothing(branch):
    text = go_output(USUAL)
    first, second = (branch.ok("submit", "-", "--json", stdin=text).json for _ in range(2))
    assert (first["stored"], second["stored"], second["existing"]) == (4, 0, 4)
    assert first["run_id"] == second["run_id"]
    assert branch.check().row("Parse")["runs"] == 1


def test_other_content_for_a_run_is_refused_unless_skipped_or_overwritten(branch):
    def submit(text, *options):
        return branch.benchgate("submit", "-", "--run-id", "job", *options, stdin=text)

    fast, slow = go_output(USUAL), go_output(USUAL | {"Parse": 200, "Fresh": 1})
    submit(fast)
    refused = submit(slow)
    assert refused.code == 2
    assert "--skip-existing or --overwrite" in refused.err
    assert branch.check()["coverage"]["total"] == 4

    assert submit(slow, "--skip-existing").code == 0
    check = branch.check()
    assert (check["status"], check["coverage"]["total"]) == ("success", 5)
    for text, status in [(slow, "failure"), (fast, "success"), (slow, "failure")]:
        assert submit(text, "--overwrite").code == 0
        assert branch.check()["status"] == status


def test_running_again_adds_evidence_and_erases_none(branch):
    branch.measure(Parse=300)
    branch.measure(Parse=300)
    branch.measure()
    check = branch.check()
    assert check.row("Parse")["runs"] == 3
    assert check.row("Parse")["value"] > 150e-9


def test_missing_shard_is_pending_until_any_attempt_brings_it(branch):
    branch.measure("--shard", "1/3", "--run-id", "a-1", only=["Parse"])
    branch.measure("--shard", "3/3", "--run-id", "c-1", only=["Hash"])
    check = branch.check("--wait", "1")
    assert (check.code, check["status"], check["vanished"]) == (1, "pending", [])
    assert "Shard 2/3" in check["problems"][-1]["message"] + check["problems"][0]["message"]
    branch.measure("--shard", "2/3", "--run-id", "b-2", only=["Render", "Sort"])
    check = branch.check()
    assert (check["status"], check["coverage"]["judged"]) == ("success", 4)


def test_check_waits_for_a_shard_that_is_on_its_way(client):
    repository = new_repository()
    client.submit([upload(repository, "a", {"one": 1}, shard={"index": 1, "count": 2})], [edge("a")])
    late = upload(repository, "a", {"two": 1}, shard={"index": 2, "count": 2})
    timer = threading.Timer(0.3, client.submit, [[late]])
    timer.start()
    report = client.check(comparison(repository, "a"), wait_for_uploads=True)
    timer.join()
    assert (report.passes, len(report.rows)) == (True, 2)


def test_vanished_benchmarks_are_listed_and_over_half_blocks(branch):
    branch.measure(only=["Parse", "Sort"])
    check = branch.check()
    assert (check["status"], len(check["vanished"])) == ("success", 2)
    branch.history(1, only=["Parse"])
    check = branch.check()
    assert (check.code, check["status"], check.problems) == (1, "action_required", ["suite_vanished"])
    branch.history(1, "--partial", only=["Parse"])
    check = branch.check()
    assert (check["status"], check["vanished"]) == ("success", [])


def test_a_suite_answers_only_for_its_own_benchmarks(project):
    project.commit()
    project.measure("--suite", "quick", only=["Parse"])
    project.measure("--suite", "nightly", only=["Render", "Sort", "Hash"])
    project.switch("feature", "main")
    project.history(1, "--suite", "quick", only=["Parse"])
    check = project.check()
    assert (check["status"], check["vanished"]) == ("success", [])


def test_error_blocks_until_a_later_run_succeeds(branch):
    branch.measure(Parse=None)
    check = branch.check()
    assert (check.code, check["status"], check.named("errored")) == (1, "action_required", ["Parse"])
    assert check.row("Parse")["value"] is None
    branch.measure()
    assert branch.check()["status"] == "success"
    branch.measure(Parse=None)
    assert branch.check().named("errored") == ["Parse"]


def test_error_is_cleared_by_a_rerun_on_another_machine(branch):
    branch.measure(Parse=None)
    branch.measure(cpu="Other CPU")
    assert branch.check().named("errored") == []


def test_regression_outranks_an_error(branch):
    branch.measure(Parse=None, Sort=900)
    assert branch.check()["status"] == "failure"


def counts(project, allocations, size):
    line = f"BenchmarkParse\t1000\t100 ns/op\t{size} B/op\t{allocations} allocs/op\n"
    project.commit()
    project.ok("submit", "-", stdin=line)


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [(0, 0, "stable"), (0, 1, "regressed"), (1, 0, "improved"), (20, 21, "regressed"), (7, 7, "stable")],
)
def test_counts_are_judged_on_day_one(project, before, after, status):
    counts(project, before, 64)
    project.switch("feature", "main")
    counts(project, after, 64)
    (row,) = [row for row in project.check()["rows"] if row["metric"] == "allocations"]
    assert row["status"] == status


def test_a_dropped_metric_is_listed_unless_its_benchmark_failed_and_can_be_acknowledged(project):
    def submit(text):
        project.commit()
        project.ok("submit", "-", stdin=f"goos: linux\n{text}PASS\n")

    submit("BenchmarkParse 1 100 ns/op 64 B/op\nBenchmarkSort 1 300 ns/op 8 B/op\n")
    project.switch("feature", "main")
    submit("BenchmarkParse 1 100 ns/op\n--- FAIL: BenchmarkSort\n")
    check = project.check()
    assert [(each["name"], each["metric"]) for each in check["vanished"]] == [
        ("BenchmarkParse", "allocated_bytes")
    ]
    assert "1 vanished metric" in check["headline"]

    submit("BenchmarkParse 1 100 ns/op\nBenchmarkSort 1 300 ns/op\n")
    assert project.check().problems == []
    project.ok("ack", "BenchmarkParse", "--reason", "it allocates nothing now")
    assert [bool(each["acknowledgement"]) for each in project.check()["vanished"]] == [True, False]
    submit("BenchmarkSort 1 300 ns/op 8 B/op\n")
    assert [(each["metric"], each["acknowledgement"]) for each in project.check()["vanished"]] == [
        (None, None)
    ]


def test_the_reports_command_accepts_every_regression(branch):
    branch.measure(Parse=300, Sort=900)
    (command,) = re.findall("`benchgate (ack .*)`", branch.benchgate("check").out)
    assert "now success" in branch.ok(*shlex.split(command.replace("...", "it validates"))).out


def test_a_check_against_another_base_is_logged_beside_the_plain_one(branch, host):
    branch.switch("upper", "feature")
    branch.history(1)
    branch.check()
    branch.check("--base", "feature")

    def variants():
        sql = "SELECT variant FROM latest_checks WHERE repository = {name:String} ORDER BY 1"
        return [each for (each,) in host.store.database.rows(sql, name=branch.repository)]

    eventually(lambda: variants() == [b"", b"base=feature"])
