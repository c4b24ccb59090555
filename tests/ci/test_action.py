"""The action's scripts, run by bash as a runner would run them."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

from tests.support.forge import FORK, Forge
from tests.support.github_api import GitHubApi
from tests.support.project import USUAL, go_output

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"]}


def act(job, untrusted=False, downloaded=None, **inputs):
    """Runs the planning step, then the main one. `job.values` holds what expressions could name."""
    temporary(job).mkdir(exist_ok=True)
    given = {"server": job.server or "", "github_token": job.env["GITHUB_TOKEN"]} | inputs
    job.values = {
        f"inputs.{name}": given.get(name.replace("-", "_"), spec.get("default", ""))
        for name, spec in ACTION["inputs"].items()
    }
    job.values |= {
        "runner.temp": temporary(job),
        "steps.install.outputs.command": Path(sys.executable).with_name("benchgate"),
    }
    (outputs := temporary(job) / "outputs").write_text("")
    run_step(job, "plan", INPUT_UNTRUSTED=str(untrusted).lower(), GITHUB_OUTPUT=str(outputs))
    job.values |= dict(
        f"steps.plan.outputs.{line}".split("=", 1) for line in outputs.read_text().splitlines()
    )
    if downloaded:
        shutil.copytree(downloaded, filled(job, STEPS["download"]["with"]["path"]))
    return run_step(job, "benchgate")


def filled(job, text):
    return re.sub(r"\$\{\{ (\S+) \}\}", lambda found: str(job.values[found[1]]), text)


def run_step(job, name, **variables):
    step = STEPS[name]
    env = {name: filled(job, text) for name, text in step["env"].items()} | variables
    return subprocess.run(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
        cwd=job.folder / filled(job, step.get("working-directory", ".")),
        env=os.environ | job.env | env | {"RUNNER_TEMP": str(temporary(job))},
        capture_output=True,
        text=True,
    )


def temporary(job):
    return job.folder.with_suffix(".temp")


def results(job, name="out.txt", **levels):
    (job.folder / name).write_text(go_output(USUAL | levels, rng=job.rng))
    return name


def is_only_text(done):
    fenced = re.fullmatch(r"::stop-commands::(\w{32})\n.*BenchmarkParse.*\n::\1::\n", done.stdout, re.DOTALL)
    return bool(fenced) and not done.stderr


def test_no_script_holds_an_expression():
    assert [step["id"] for step in STEPS.values() if "${{" in step.get("run", "")] == []


def test_inputs_are_data(forge):
    head = forge.push()
    job = forge.pull_request_job()
    name = results(job, "-a b;$(touch hacked).txt")
    done = act(
        job,
        results=f"{name}\n",
        submit_options="--tag x=$(touch${IFS}hacked)\n--partial",
        name="a'; touch hacked",
    )
    assert (done.returncode, forge.api.state(head, "a'; touch hacked")) == (0, "success"), done.stderr
    assert not (job.folder / "hacked").exists()


def test_harness_has_the_jobs_folder_and_variables_and_a_pipe_hides_no_failure(forge):
    head = forge.push()
    job = forge.pull_request_job()
    (job.folder / "sub").mkdir()
    job.env["RESULTS"] = results(job, "sub/out.txt").removeprefix("sub/")
    line = '(cat "$RESULTS"; exit 3) | tee copy.txt'
    done = act(job, run=line, results="copy.txt", working_directory="sub")
    assert (done.returncode, forge.api.state(head)) == (1, "failure"), done.stderr


def test_shard_jobs_store_and_a_later_job_checks(forge):
    head = forge.push()
    first, second = forge.pull_request_job(), forge.pull_request_job()
    assert (
        act(first, run=f"cat {results(first)}", check="false", submit_options="--shard 1/2").returncode == 0
    )
    assert act(second, results=results(second), check="false", submit_options="--shard 2/2").returncode == 0
    assert forge.api.statuses == []
    assert (act(forge.pull_request_job()).returncode, forge.api.state(head)) == (0, "success")


def test_a_job_with_nothing_to_measure_says_so(forge):
    head = forge.push()
    first, second = forge.pull_request_job(), forge.pull_request_job()
    assert act(first, results=results(first), check="false", submit_options="--shard 1/2").returncode == 0
    done = act(second, submit_options="--empty --shard 2/2", check_options="--wait 5")
    assert (done.returncode, forge.api.state(head)) == (0, "success"), done.stdout


def test_a_store_that_would_replace_the_history_is_thrown_away_and_restored_anew(forge):
    job = forge.job()
    act(job, server="", check="false")
    Path(filled(job, STEPS["save"]["with"]["path"]), "clickhouse").mkdir(parents=True)
    assert run_step(job, "discard").returncode == 1
    act(job, server="", check="false")
    assert "steps.plan.outputs.restore" in job.values
    # The cache tells entries apart by their paths too.
    assert STEPS["lookup"]["with"] == STEPS["restore"]["with"] | {"lookup-only": True}


def test_team_without_a_server_from_an_empty_cache_to_a_forks_merge(embedded_project, tmp_path):
    def restore(job):
        shutil.unpack_archive(archive, temporary(job) / "benchgate-data", filter="tar")
        return job

    origin = embedded_project
    with GitHubApi(origin.repository.removeprefix("github.com/")) as api:
        forge = Forge(origin, api)
        origin.commit()
        first = forge.job()
        assert "the store holds no earlier results" in act(first, run=f"cat {results(first)}").stdout
        saved = filled(first, STEPS["save"]["with"]["key"])
        assert "steps.plan.outputs.restore" in first.values
        act(first, check="false")  # a second step keeps the first's results, and saves under a key of its own
        assert "steps.plan.outputs.restore" not in first.values
        assert filled(first, STEPS["save"]["with"]["key"]) != saved
        archive = shutil.make_archive(tmp_path / "cache", "gztar", temporary(first) / "benchgate-data")
        shutil.rmtree(temporary(first))

        head = forge.push(source=FORK)
        untrusted = restore(forge.pull_request_job())
        done = act(
            untrusted,
            untrusted=True,
            server="has no token for it",
            run=f"cat {results(untrusted, Parse=300)}",
        )
        assert (done.returncode, api.state(head)) == (1, None), done.stderr
        assert "BenchmarkParse" in untrusted.summary.read_text()

        trusted = restore(forge.job_after())
        done = act(trusted, downloaded=filled(untrusted, STEPS["upload"]["with"]["path"]), from_bundle="true")
        assert (done.returncode, api.state(head), is_only_text(done)) == (1, "failure", True)
        done = act(forge.label_job(), acknowledge="true")
        assert (done.returncode, api.state(head), is_only_text(done)) == (0, "success", True)

        origin.git("merge", "--squash", "feature")
        api.merge(1, origin.commit("Parse more carefully"))
        landed = restore(forge.job())
        done = act(landed, run=f"cat {results(landed, Parse=300)}")
        assert (done.returncode, "1 acknowledged regression" in done.stdout) == (0, True), done.stdout


def test_workflows_in_the_docs_use_inputs_that_exist():
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/github.md").read_text(), re.DOTALL)
    workflows = [each for each in map(yaml.safe_load, blocks) if "jobs" in each]
    steps = [step for each in workflows for job in each["jobs"].values() for step in job["steps"]]
    used = {name for step in steps if "/benchgate@" in step.get("uses", "") for name in step.get("with", ())}
    assert {"run", "from-bundle", "acknowledge", "server", "server-token"} <= used <= set(ACTION["inputs"])
