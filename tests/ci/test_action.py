"""The action's script, run by bash as a runner would run it."""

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


def act(job, needs_bundle=False, **inputs):
    """Runs the main step. Its temporary folder is `temporary(job)`."""
    temporary(job).mkdir(exist_ok=True)
    given = {"server": job.server or "", "token": job.env["GITHUB_TOKEN"]} | inputs
    values = {
        f"inputs.{name}": given.get(name.replace("-", "_"), spec.get("default", ""))
        for name, spec in ACTION["inputs"].items()
    }
    values |= {
        "runner.temp": temporary(job),
        "steps.install.outputs.command": Path(sys.executable).with_name("benchgate"),
    }
    step = STEPS["benchgate"]
    env = {
        name: re.sub(r"\$\{\{ (\S+) \}\}", lambda found: str(values[found[1]]), text)
        for name, text in (step["env"] | {"NEEDS_BUNDLE": str(needs_bundle).lower()}).items()
    }
    env |= {"RUNNER_TEMP": str(temporary(job)), "GITHUB_OUTPUT": str(temporary(job) / "output")}
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
    return subprocess.run(
        command, cwd=job.folder, env=os.environ | job.env | env, capture_output=True, text=True
    )


def temporary(job):
    return job.folder.with_suffix(".temp")


def results(job, name="out.txt", **levels):
    (job.folder / name).write_text(go_output(USUAL | levels, rng=job.rng))
    return name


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


def test_pipe_does_not_hide_a_failed_harness(forge):
    head = forge.push()
    job = forge.pull_request_job()
    done = act(job, run=f"(cat {results(job)}; exit 3) | tee copy.txt", results="copy.txt")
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
        archive = shutil.make_archive(tmp_path / "cache", "gztar", temporary(first) / "benchgate-data")
        shutil.rmtree(temporary(first))

        head = forge.push(source=FORK)
        untrusted = restore(forge.pull_request_job())
        done = act(untrusted, needs_bundle=True, run=f"cat {results(untrusted, Parse=300)}")
        assert (done.returncode, api.state(head)) == (1, None), done.stderr
        assert "BenchmarkParse" in untrusted.summary.read_text()

        trusted = restore(forge.job_after())
        outputs = dict(
            line.split("=", 1) for line in (temporary(untrusted) / "output").read_text().splitlines()
        )
        shutil.copytree(outputs["bundles"], temporary(trusted) / "benchgate-bundles" / outputs["suffix"])
        done = act(trusted, from_bundle="true")
        assert (done.returncode, api.state(head)) == (1, "failure")
        assert re.fullmatch(
            r"::stop-commands::(\w{32})\n.*BenchmarkParse.*\n::\1::\n", done.stdout, re.DOTALL
        )
        assert (act(forge.label_job(), acknowledge="true").returncode, api.state(head)) == (0, "success")

        origin.git("merge", "--squash", "feature")
        api.merge(1, origin.commit("Parse more carefully"))
        landed = restore(forge.job())
        done = act(landed, run=f"cat {results(landed, Parse=300)}")
        assert (done.returncode, "1 acknowledged regression" in done.stdout) == (0, True), done.stdout


def test_workflows_in_the_docs_use_inputs_that_exist():
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/github.md").read_text(), re.DOTALL)
    steps = [
        step for block in blocks for job in yaml.safe_load(block)["jobs"].values() for step in job["steps"]
    ]
    used = {name for step in steps if "/benchgate@" in step.get("uses", "") for name in step.get("with", ())}
    assert {"run", "from-bundle", "acknowledge", "server"} <= used <= set(ACTION["inputs"])
