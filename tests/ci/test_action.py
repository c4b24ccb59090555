"""The action, on a stand-in for GitHub's runner."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.actions_runner import ACTION, ROOT, Runner
from tests.support.forge import FORK, Forge
from tests.support.github_api import GitHubApi
from tests.support.project import USUAL, go_output


@pytest.fixture
def runner(tmp_path):
    return Runner(tmp_path)


@pytest.fixture
def serverless(embedded_project):
    with GitHubApi(embedded_project.repository.removeprefix("github.com/")) as api:
        embedded_project.commit()
        yield Forge(embedded_project, api)


def results(job, name="out.txt", **levels):
    (job.folder / name).write_text(go_output(USUAL | levels, rng=job.rng))
    return name


def is_only_text(done):
    return bool(re.fullmatch(r"::stop-commands::(\w{32})\n.*BenchmarkParse.*\n::\1::\n", done.log, re.DOTALL))


def test_no_script_holds_an_expression_and_every_action_is_pinned():
    steps = ACTION["runs"]["steps"]
    assert [step["id"] for step in steps if "${{" in step.get("run", "")] == []
    assert all(re.search("@[0-9a-f]{40}$", step["uses"]) for step in steps if "uses" in step)


def test_options_are_quoted_as_in_a_shell_and_never_expanded(forge, runner):
    head = forge.push()
    job = forge.pull_request_job()
    name = results(job, "-a b;$(touch hacked).txt")
    options = "--tag x=$(touch${IFS}hacked)\n--partial"
    done = runner.act(job, results=f"{name}\n", submit_options=options, name="a'; touch hacked")
    assert (done.code, forge.api.state(head, "a'; touch hacked")) == (0, "success"), done.log
    assert not (job.folder / "hacked").exists()
    assert "open quote" in runner.act(job, run="true", submit_options="--build 'make").log


def test_harness_has_the_jobs_folder_and_variables_and_a_pipe_hides_no_failure(forge, runner):
    head = forge.push()
    job = forge.pull_request_job()
    (job.folder / "sub").mkdir()
    job.env["RESULTS"] = results(job, "sub/out.txt").removeprefix("sub/")
    done = runner.act(
        job,
        run='(cat "$RESULTS"; exit 3) | tee copy.txt',
        results="copy.txt",
        working_directory="sub",
        submit_options='--build "touch built"',
    )
    assert (done.code, forge.api.state(head), (job.folder / "sub/built").exists()) == (1, "failure", True), (
        done.log
    )


def test_with_a_server_shard_jobs_store_and_a_job_with_nothing_to_measure_checks(forge, runner):
    head = forge.push()
    first, second = forge.pull_request_job(), forge.pull_request_job()
    assert (
        runner.act(first, run=f"cat {results(first)}", check="false", submit_options="--shard 1/2").code == 0
    )
    assert forge.api.statuses == []
    done = runner.act(second, submit_options="--empty --shard 2/2", check_options="--wait 5")
    assert (done.code, forge.api.state(head)) == (0, "success"), done.log


def test_a_cache_from_the_released_action_is_kept_until_the_job_may_write_the_archive(serverless, runner):
    forge, origin = serverless, serverless.origin
    origin.measure("--data", released := runner.folder / "released", "--repo", origin.repository)
    (hook := origin.folder / ".git/hooks/pre-receive").write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)

    def measure_main():
        origin.commit()
        job = forge.job()
        data = job.folder.with_suffix(".temp") / "benchgate-data/benchgate"
        runner.caches.append((str(data), "benchgate/benchgate/1", released))
        return job, runner.act(job, results=results(job), check="false")

    runner.downloads_fail = True
    _, done = measure_main()
    assert (done.code, done.steps["save"]["outcome"]) == (1, "skipped"), done.log
    runner.downloads_fail = False
    job, done = measure_main()
    assert (done.code, "`contents: write`" in job.summary.read_text()) == (0, True), done.log
    hook.unlink()
    job, done = measure_main()
    assert (done.steps["restore-released"]["outcome"], job.summary.exists()) == ("skipped", False)
    assert job.git("status", "--short") == "?? out.txt"
    assert job.ok("export", "--archive", "git").out.count("BenchmarkParse") == 3


def test_team_without_a_server_or_a_cache_from_shards_to_a_forks_merge(serverless, runner):
    forge, origin, api = serverless, serverless.origin, serverless.api
    first = forge.job()
    assert (
        "the store holds no earlier results"
        in runner.act(first, run=f"cat {results(first)}", alerts="false").log
    )
    runner.caches.clear()

    head = forge.push(source=FORK)
    shards, last = [forge.pull_request_job() for _ in range(2)], forge.pull_request_job()
    for job in (*shards, last):
        job.env["GITHUB_RUN_ID"] = "77"
    runner.act(shards[0], results=results(shards[0], Parse=300), check="false", submit_options="--shard 1/2")
    runner.act(shards[1], check="false", submit_options="--empty --shard 2/2")
    done = runner.act(last, server="has no token for it")
    assert (done.code, api.state(head), "BenchmarkParse" in last.summary.read_text()) == (1, None, True), (
        done.log
    )

    done = runner.act(forge.job_after(), from_bundle="true")
    assert (done.code, api.state(head), is_only_text(done)) == (1, "failure", True)
    done = runner.act(forge.comment_job("/benchgate ack BenchmarkParse --reason safer"), acknowledge="true")
    assert (done.code, api.state(head), is_only_text(done)) == (0, "success", True)

    origin.git("merge", "--squash", "feature")
    api.merge(1, origin.commit("Parse more carefully"))
    landed = forge.job()
    done = runner.act(landed, run=f"cat {results(landed, Parse=300)}")
    assert (done.code, "1 acknowledged regression" in done.log, "up to date" in done.log) == (
        0,
        True,
        True,
    ), done.log
    assert len(origin.git("ls-tree", "-r", "refs/benchgate/archive").splitlines()) == 2
    done = runner.act(landed, site="public")
    assert (landed.folder / "public/index.html").exists(), done.log


def test_workflows_in_the_docs_use_inputs_that_exist():
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/github.md").read_text(), re.DOTALL)
    workflows = [each for each in map(yaml.safe_load, blocks) if "jobs" in each]
    steps = [step for each in workflows for job in each["jobs"].values() for step in job["steps"]]
    used = {name for step in steps if "/benchgate@" in step.get("uses", "") for name in step.get("with", ())}
    assert {"run", "check", "submit-options"} <= used <= set(ACTION["inputs"])


@pytest.mark.outside
def test_the_install_moves_between_runners_whose_python_cannot_find_its_library(serverless, runner):
    real, home = Path(sys.executable).resolve(), runner.folder / "python"
    (home / "bin").mkdir(parents=True)
    (home / "lib").symlink_to(real.parents[1] / "lib")
    built_for = os.fsencode(real.parents[1] / "lib") + b"\0"
    (python := home / "bin/python3").write_bytes(real.read_bytes().replace(built_for, b"/x" + built_for[2:]))
    python.chmod(0o755)
    # It fails, or loads the system's library of another version.
    alone = subprocess.run([python, "-VV"], capture_output=True, text=True)
    assert sys.version not in alone.stdout, "this needs a Python with a shared library of its own"
    runner.python = str(python)

    for was_cached in (None, "true"):
        serverless.origin.commit()
        job = serverless.job()
        done = runner.act(job, run=f"env > variables; cat {results(job)}", valgrind="false")
        assert (done.code, done.steps["restore-install"]["outputs"].get("cache-hit")) == (0, was_cached), (
            done.log
        )
        assert "LD_LIBRARY_PATH" not in (job.folder / "variables").read_text()
        if not was_cached:
            shutil.rmtree(job.folder.with_suffix(".temp"))

    command, variables = done.steps["install"]["outputs"]["command"], os.environ | job.env
    assert not list(Path(command).parent.rglob("site-packages/pandas"))
    assert list(Path(command).parent.rglob("kernels.*.o.z"))
    for words in (
        *(f"scan --detector {name}" for name in ("pelt", "gated", "e_divisive")),
        "site public",
        f"archive write --archive {runner.folder}/archive",
    ):
        ran = subprocess.run(
            [command, *words.split()],
            cwd=job.folder,
            env=variables | {"BENCHGATE_ARCHIVE": "git"},
            capture_output=True,
        )
        assert ran.returncode == 0, ran.stderr


@pytest.mark.outside
def test_a_jobs_python_path_does_not_reach_what_the_script_installs(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", prefix := tmp_path / "an install"], check=True)
    subprocess.run([ROOT / "packaging/install.sh", prefix / "bin/python", prefix, "client"], check=True)
    (tmp_path / "click.py").write_text("raise ImportError('the harness has another')")
    variables = os.environ | {"PYTHONPATH": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"}
    subprocess.run([prefix / "bin/benchgate", "--version"], cwd=tmp_path, env=variables, check=True)
    assert list(prefix.rglob("click/__pycache__"))
