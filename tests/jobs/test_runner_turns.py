"""A runner whose harness has a driver: the real `go test`."""

import pytest

from benchgate.client.git import Git
from benchgate.client.jobs import JobClient, commit_runs
from benchgate.v1.jobs_pb2 import EnqueueJobRequest
from benchgate.v1.records_pb2 import Revision
from benchgate_runner import explaining
from benchgate_runner.drivers import callgrind
from benchgate_runner.drivers.go import GoDriver
from tests.cli.test_turns import GO, ONLY_TIME, add_shop, code, measure_main, ran
from tests.jobs.test_runner import drain, enqueue, job


@pytest.fixture
def lab(project):
    add_shop(project)
    return project.clone("main")


def test_a_job_settles_a_change_in_turns_with_no_history_and_profiles_it_without_valgrind(
    project, lab, monkeypatch
):
    monkeypatch.setattr(callgrind, "_PROGRAM", "absent")
    monkeypatch.setattr(GoDriver, "_build_for_counting", lambda *_: pytest.fail("nothing can be counted"))
    monkeypatch.setattr(explaining, "_SECONDS", 0)  # one batch, since a stated time has no causes
    project.switch("change", "main")
    project.commit(files=code(Sort=3600))
    job_id = enqueue(project, "--pull-request", 7)
    drain(lab, "--allow-pull-requests", "--no-count", *GO)
    assert job(project, job_id)["summary"] == "stored 1 run, and turns of 3 benchmarks"
    check = project.check("--pull-request", 7)
    assert (check.named("regressed"), check.row("Sort")["rests_on"]) == (["shop.BenchmarkSort"], "turns")
    assert (check.row("Sort")["profiled"], check.row("Parse")["profiled"]) == (True, False)
    assert len(lab.git("worktree", "list").splitlines()) == 1


def test_a_step_on_main_is_confirmed_against_the_commit_before_it(project, lab, tmp_path):
    measure_main(project, 8)
    parent, head = project.commit(), project.commit(files=code(Sort=3600))
    job_id = enqueue(project)
    drain(lab, *ONLY_TIME, "--build", f"git rev-parse HEAD >> {tmp_path}/builds", *GO)
    assert job(project, job_id)["summary"] == "stored 1 run, and turns of 1 benchmark"
    assert (tmp_path / "builds").read_text().split()[:2] == [head, parent]
    check = project.check()
    assert (check.named("regressed"), check.row("Sort")["rests_on"]) == (["shop.BenchmarkSort"], "turns")


@pytest.mark.parametrize("is_allowed", [True, False])
def test_a_base_that_is_broken_or_not_allowed_leaves_it_to_more_runs(
    project, lab, client, tmp_path, is_allowed
):
    measure_main(project, 8)
    project.switch("other", "main")
    base = project.commit(files={"shop.go": "broken"})
    project.switch("change", "main")
    head = project.commit(files=code(Sort=3600))
    # A job may name any base.
    revision = Revision(repository=project.repository, commit=head, branch="change", base_commit=base)
    client.record_commits(project.repository, Git(project.folder).describe([base, head]), revision)
    request = EnqueueJobRequest(request_id="one", header={"run": {"revision": revision}})
    job_id = JobClient(client).enqueue(request).job.id
    allowed = ["--allow-branch", "*" if is_allowed else "change"]
    drain(lab, *allowed, "--build", f"git rev-parse HEAD >> {tmp_path}/builds", *GO)
    assert (tmp_path / "builds").read_text().split() == [head, base][: 1 + is_allowed]
    assert job(project, job_id)["summary"] == "stored 2 runs"


def test_a_bisection_in_turns_adds_only_two_whole_runs_to_the_history(project, lab, client):
    measure_main(project, 8)
    line = [project.commit(files=code(Sort=4500) if index == 2 else None) for index in range(4)]
    measure_main(project, 2)
    project.benchgate("scan")
    drain(lab, *ONLY_TIME, *GO)
    (narrowed,) = project.benchgate("scan", "--json").json["findings"]
    assert narrowed["commit"] == line[2]
    stored = [each.run for each in commit_runs(client, project.repository, line)]
    assert sorted((line.index(each.revision.commit), each.paired_side) for each in stored) == [(1, 0), (2, 0)]
    assert ran(project).count("BenchmarkParse") == 3  # once to be listed
