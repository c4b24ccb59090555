"""The comment on a merge request, acknowledgements without a server, and the set-up under gitlab-ci-local."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.gitlab_api import BOT, GitLabApi
from tests.support.project import USUAL, go_output

LOCAL = Path(__file__).with_name("gitlab_ci_local")


@pytest.fixture
def api():
    with GitLabApi() as api:
        yield api


@pytest.fixture
def cached(project, shared_engine):
    project.history(2)
    project.server = ""
    return project


def push(project, api, **levels):
    project.git("switch", *(["feature"] if project.git("branch", "--list", "feature") else ["-c", "feature"]))
    project.env = api.variables(project, project.commit(), number=1)
    project.measure("--no-fetch", **levels)
    return project.check("--no-fetch")


def test_one_comment_is_edited_and_a_developer_accepts_the_levels_that_it_showed(cached, api, caplog):
    api.add_note(1, "maintainer", "/benchgate ack '*' --reason unseen")
    assert push(cached, api, Parse=200, Sort=600).code == 1
    [body] = api.bodies()
    assert ("benchgate failure" in body, "retry the job" in body) == (True, True)
    for _ in range(120):
        api.add_note(1, "copycat", body)
    api.add_note(1, "reporter", "/benchgate ack '*' --reason mine")
    api.add_note(1, "maintainer", "/benchgate ack BenchmarkHash --reason mistyped")
    api.add_note(1, "maintainer", "/benchgate ack BenchmarkParse --reason safer")
    assert cached.check("--no-fetch")["coverage"]["blocking"] == 1
    assert ("reporter has no write access" in caplog.text, "matches no benchmark" in caplog.text) == (
        True,
        True,
    )

    api.add_note(1, BOT, body)  # of a job that raced
    api.add_note(1, "maintainer", "/benchgate ack BenchmarkSort --reason stable")
    assert cached.check("--no-fetch").row("Sort")["acknowledgement"]["author"] == "maintainer"
    assert ["benchgate success" in each for each in api.bodies()] == [True]
    assert push(cached, api, Parse=500, Sort=600)["coverage"]["blocking"] == 1


def test_an_acknowledgement_follows_a_reworked_squash_onto_main(cached, api):
    push(cached, api, Parse=200)
    offered = re.search("If it is intended: `(.+)`", api.bodies()[0])[1]
    api.add_note(1, "maintainer", offered.replace("...", "safer"))
    assert cached.check("--no-fetch").code == 0
    cached.switch("main")
    api.merge(1, landed := cached.commit("Reworked"))
    cached.env = api.variables(cached, landed)
    cached.measure("--no-fetch", Parse=200)
    assert cached.check("--no-fetch")["coverage"]["acknowledged"] == 1


def test_an_acknowledgement_covers_its_merge_commit_and_not_what_main_gained_meanwhile(cached, api):
    push(cached, api, Parse=200)
    api.add_note(1, "maintainer", "/benchgate ack --reason safer")
    assert cached.check("--no-fetch").code == 0
    cached.switch("main")
    cached.env = api.variables(cached, meanwhile := cached.commit("Meanwhile"))
    cached.measure("--no-fetch", Parse=200)
    cached.git("merge", "--no-ff", "--message", "Merge branch 'feature' into 'main'", "feature")
    api.merge(1, merged_as=(landed := cached.git("rev-parse", "HEAD")))
    cached.env = api.variables(cached, landed)
    cached.measure("--no-fetch", Parse=400)
    assert cached.check("--no-fetch")["coverage"]["acknowledged"] == 1
    assert cached.check("--no-fetch", "--commit", meanwhile)["coverage"]["blocking"] == 1


def test_with_a_server_the_comment_names_the_command_and_an_expired_token_only_warns(project, api, caplog):
    project.history(2)
    push(project, api, Parse=200)
    assert "`benchgate ack` on the branch" in api.bodies()[0]
    assert "/benchgate ack" not in api.bodies()[0]
    project.env["GITLAB_TOKEN"] = "expired"
    assert (project.check("--no-fetch").code, "scope api" in caplog.text) == (1, True)
    assert "GITLAB_TOKEN=" not in project.benchgate("run", "--no-fetch", "sh", "-c", "env; exit 1").err


def test_a_store_that_has_the_bundles_runs_counts_them_once(project, api, tmp_path):
    project.history(2)
    project.switch("feature", "main")
    project.env = api.variables(project, head := project.commit(), number=1)
    project.measure("--no-fetch", "--bundle", tmp_path / "bundles")
    project.env = api.variables(project, head, number=1)
    assert (
        "Stored 0 results (4 already there)"
        in project.ok("check", "--no-fetch", "--from-bundle", tmp_path / "bundles").err
    )


@pytest.mark.outside
def test_the_set_up_goes_from_an_empty_project_to_an_acknowledged_merge_request(embedded_project, api):
    project, remote = embedded_project, embedded_project.folder.with_name("remote.git")
    project.git("init", "--bare", "--initial-branch=main", remote)
    project.git("config", f"url.{remote}.insteadOf", f"https://{project.repository}.git")

    def commit(**levels):
        files = {"Makefile": "bench:\n\t@cat output\n", "output": go_output(USUAL | levels, rng=project.rng)}
        made = project.commit(files=files)
        project.git("push", "origin", "HEAD")
        return made

    def pipeline(variables, *jobs):
        options = [f"--variable={name}={value}" for name, value in variables.items() if name != "CI_JOB_ID"]
        program = [
            "node",
            "-r",
            LOCAL / "node_modules/core-js/actual",
            LOCAL / "node_modules/.bin/gitlab-ci-local",
        ]
        return subprocess.run(
            [*program, "--shell-isolation", "--force-shell-executor", "--no-color", *options, *jobs],
            cwd=project.folder,
            env=os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    for _ in range(2):
        commit()
    project.ok("init", "--forge", "gitlab")
    project.git("add", ".gitlab-ci.yml")
    on_main = api.variables(project, commit())
    for jobs in ((), ("backfill-benchmarks",)):
        done = pipeline(on_main, *jobs)
        assert done.returncode == 0, done.stdout
    assert (
        project.ok("export", "--archive", "git", "--data", remote.with_name("data")).out.count(
            "BenchmarkParse"
        )
        == 3
    )
    archived = project.git("--git-dir", remote, "rev-parse", "refs/benchgate/archive")

    project.switch("feature", "main")
    proposed = api.variables(project, commit(Parse=300), number=1)
    done = pipeline(proposed)
    assert (done.returncode, ["benchgate failure" in each for each in api.bodies()]) == (1, [True]), (
        done.stdout
    )
    api.add_note(1, "maintainer", "/benchgate ack BenchmarkParse --reason safer")
    done = pipeline(proposed, "check-benchmarks")
    assert (done.returncode, ["benchgate success" in each for each in api.bodies()]) == (0, [True]), (
        done.stdout
    )
    assert project.git("--git-dir", remote, "rev-parse", "refs/benchgate/archive") == archived
