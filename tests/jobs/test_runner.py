"""`benchgate jobs` and `benchgate runner`."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from benchgate.client.jobs import JobClient, commit_runs
from benchgate.v1 import jobs_pb2 as pb
from benchgate.v1.records_pb2 import Revision
from benchgate_runner.jobs.host_noise import noise_facts, noise_warnings
from tests.support.cluster import eventually
from tests.support.harnessed import PYTHON, add_harness, levels, nightly_finding, runs
from tests.support.project import BENCHGATE

HARNESS = ("--", *PYTHON, "bench.py")


@pytest.fixture
def lab(project):
    """A runner's clone, made before the commits that it is asked for."""
    add_harness(project)
    return project.clone("main")


def runner_arguments(lab, *arguments):
    return ["runner", "--repo", lab.repository, "--server", lab.server, *map(str, arguments)]


def drain(lab, *arguments):
    return lab.ok(*runner_arguments(lab, "--once", *arguments))


@contextmanager
def running(lab, *arguments):
    command = [*BENCHGATE, *runner_arguments(lab, *arguments)]
    with subprocess.Popen(command, cwd=lab.folder, env=os.environ | lab.env) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGCONT)
            process.terminate()


def enqueue(project, *options):
    return project.ok("jobs", "enqueue", *options).out.strip()


def job(project, job_id):
    return project.ok("jobs", "log", job_id, "--json").json


def attempts(project, job_id):
    return [each["status"] for each in job(project, job_id)["attempts"]]


def test_ci_enqueues_a_commit_and_waits_for_its_check(project, lab, client):
    with running(lab, "--testbed", "lab", "--cpus", min(os.sched_getaffinity(0)), *HARNESS):
        project.ok("jobs", "enqueue", "--testbed", "lab", "--wait")
        slow = project.commit(files=levels(Sort=450))
        check = project.benchgate(
            "jobs", "enqueue", "--testbed", "lab", "--wait", "--json", "--html", "r.html"
        )
    assert (check.code, check.json["status"]) == (1, "failure")
    assert "BenchmarkSort" in (project.folder / "r.html").read_text()
    provenance = commit_runs(client, project.repository, [slow])[0].run.provenance
    assert (provenance["processors"], float(provenance["load_average"]) >= 0) == (
        str(min(os.sched_getaffinity(0))),
        True,
    )
    assert project.ok("jobs", "list").out.count("succeeded") == 2


def test_a_job_is_queued_once_and_only_for_its_testbed(project, lab):
    job_id = enqueue(project, "--testbed", "arm")
    assert enqueue(project, "--testbed", "arm") == job_id
    drain(lab, *HARNESS)
    waited = project.benchgate("jobs", "wait", job_id, "--timeout", 0, "--json")
    assert (waited.code, waited.json["status"], runs(lab)) == (2, "pending", [])
    assert f"`benchgate jobs wait {job_id}`" in waited.err
    assert "cancelled" in project.ok("jobs", "cancel", job_id).out
    drain(lab, "--testbed", "arm", *HARNESS)
    assert runs(lab) == []


def test_a_job_that_keeps_failing_ends_with_its_log(project, lab):
    project.measure()
    job_id = enqueue(project)
    drain(lab, "--build", "echo no compiler >&2; exit 7", *HARNESS)
    assert (job(project, job_id)["status"], attempts(project, job_id)) == ("failed", ["failed"] * 3)
    waited = project.benchgate("jobs", "wait", job_id)
    assert (waited.code, waited.out.count("| no compiler"), "status 7" in waited.out) == (2, 3, True)


def test_a_remote_that_is_down_is_not_held_against_the_job(project, lab, tmp_path):
    job_id = enqueue(project)
    lab.git("remote", "set-url", "origin", tmp_path / "gone")
    outcome = lab.benchgate(*runner_arguments(lab, "--once", *HARNESS))
    assert (outcome.code, "could not fetch" in outcome.err) == (2, True)
    assert (job(project, job_id)["status"], attempts(project, job_id)) == ("queued", ["released"])


def test_a_harness_that_hangs_is_ended(project, lab):
    job_id = enqueue(project)
    drain(lab, "--timeout", 0.1, "--", "sleep", "50")
    assert "--timeout" in job(project, job_id)["summary"]


def test_the_harness_does_not_see_the_runners_token(project, lab):
    lab.env["BENCHGATE_TOKEN"] = "secret"
    job_id = enqueue(project)
    drain(lab, "--build", 'test -z "$BENCHGATE_TOKEN"', *HARNESS)
    assert attempts(project, job_id) == ["succeeded"]


@pytest.mark.parametrize(
    ("claim", "allowing"),
    [
        ((), ("--allow-branch", "ch*")),
        (("--pull-request", 7), ("--allow-pull-requests",)),
        (("--branch", "main"), None),
    ],
)
def test_only_the_default_branch_runs_unless_the_operator_allows_more(project, lab, claim, allowing):
    project.switch("change", "main")
    project.commit()
    refused = enqueue(project, *claim)
    drain(lab, *HARNESS)
    assert (job(project, refused)["status"], attempts(project, refused), runs(lab)) == (
        "failed",
        ["refused"],
        [],
    )
    if allowing:
        allowed = enqueue(project, *claim)
        drain(lab, "--name", "open", *allowing, *HARNESS)
        assert attempts(project, allowed) == ["succeeded"]


def test_a_strict_runner_leaves_a_pull_request_to_one_that_allows_it(project, lab):
    drain(lab, "--name", "open", "--allow-pull-requests", *HARNESS)
    job_id = enqueue(project, "--pull-request", 7)
    drain(lab, "--name", "strict", *HARNESS)
    assert job(project, job_id)["status"] == "queued"


def test_a_frozen_runner_loses_its_job_and_its_late_results(project, lab, client, tmp_path):
    job_id = enqueue(project)
    waiting = f"touch {tmp_path}/started; until [ -e {tmp_path}/go ]; do sleep 0.05; done; {sys.executable} bench.py"
    with running(lab, "--once", "--name", "frozen", "--lease", 1, "--", "sh", "-c", waiting) as frozen:
        eventually((tmp_path / "started").exists)
        first = JobClient(client).get(project.repository, job_id).attempts[0]
        eventually(
            lambda: (
                JobClient(client).get(project.repository, job_id).attempts[0].report_time != first.report_time
            )
        )
        frozen.send_signal(signal.SIGSTOP)
        # A renewal that was already on its way can put the expiry off, so the second runner keeps asking.
        eventually(lambda: drain(lab, "--name", "second", *HARNESS) and runs(lab))
        (tmp_path / "go").touch()
        frozen.send_signal(signal.SIGCONT)
        assert frozen.wait() == 0
    assert attempts(project, job_id) == ["expired", "succeeded"]
    stored = commit_runs(client, project.repository, [project.git("rev-parse", "HEAD")])
    assert [each.run.provenance["runner"] for each in stored] == ["second"]


def test_a_stopped_runner_hands_its_job_back(project, lab, tmp_path):
    job_id = enqueue(project)
    with running(lab, "--", "sh", "-c", f"touch {tmp_path}/started; sleep 50"):
        eventually((tmp_path / "started").exists)
    assert (job(project, job_id)["status"], attempts(project, job_id)) == ("queued", ["released"])
    assert len(lab.git("worktree", "list").splitlines()) == 1


def test_a_finding_queues_its_bisection_when_a_runner_serves_its_testbed(project):
    line = nightly_finding(project, "--testbed", "lab")
    lab = project.clone("main")
    (finding,) = project.benchgate("scan", "--json").json["findings"]
    drain(lab, "--testbed", "other", *HARNESS)
    assert project.ok("jobs", "list", "--json").json["jobs"] == []
    drain(lab, "--testbed", "lab", *HARNESS)
    (done,) = project.ok("jobs", "list", "--json").json["jobs"]
    assert (done["kind"], done["finding"], done["status"]) == ("bisection", finding["id"], "succeeded")
    (narrowed,) = project.benchgate("scan", "--json").json["findings"]
    assert (narrowed["id"], narrowed["commit"]) == (finding["id"], line[3])
    eventually(
        lambda: (
            [
                each["earliest_commit"]
                for each in project.ok("alerts", "--json").json["alerts"]
                if each["bisected"]
            ]
            == [line[3]]
        )
    )


def test_a_new_finding_is_queued_for_a_runner_that_is_already_known(project, client):
    idle = pb.Runner(repository=project.repository, name="idle", branches=["main"])
    JobClient(client).lease(pb.LeaseJobRequest(runner=idle, lease_id="one", lease_seconds=60))
    line = nightly_finding(project)
    project.benchgate("scan")
    (queued,) = eventually(lambda: JobClient(client).newest(project.repository))
    assert queued.task.revision == Revision(repository=project.repository, commit=line[-1], branch="main")
    assert queued.task.bisection.good_commit == line[0]


def test_frequency_scaling_is_recorded_and_warned_of(tmp_path):
    for path, text in {
        "cpu0/cpufreq/scaling_governor": "powersave\n",
        "intel_pstate/no_turbo": "0\n",
    }.items():
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).write_text(text)
    warnings = noise_warnings(noise_facts(tmp_path) | {"load_average": "0.10"})
    assert warnings == ["the frequency governor is powersave, not performance", "turbo is on"]


def test_a_check_that_needs_its_base_has_it_measured_by_a_runner(project, lab):
    project.ok("run", *HARNESS)
    drain(lab, *HARNESS)  # the server learns that there is a runner
    project.commit(files=levels(Sort=600))
    project.switch("change", "main")
    project.commit()
    project.ok("run", "--no-check", *HARNESS)
    check = project.check()
    assert (check["status"], "A runner has been asked" in check["problems"][0]["message"]) == (
        "action_required",
        True,
    )
    drain(lab, *HARNESS)
    assert project.check()["status"] == "success"
