"""What CI jobs may do with the OIDC tokens that a local issuer signs."""

import itertools

import pytest

from benchgate.errors import Forbidden
from benchgate.runtime.oidc.claims import read_claims
from benchgate.runtime.permissions import admit_message
from benchgate.v1 import tokens_pb2 as pb
from benchgate.v1.gate_pb2 import CheckRequest
from benchgate.v1.records_pb2 import Revision
from benchgate.v1.verdict_pb2 import Comparison
from tests.support.allowed import ACKNOWLEDGE, MAIN, PROPOSE, QUEUED, READ, WORKFLOWS, numbers
from tests.support.forge import FORK, Forge
from tests.support.github_api import GitHubApi
from tests.support.project import USUAL, go_output


def test_github_workflows_need_no_secret(allowed, tmp_path):
    def signed(job, workflow="bench.yml"):
        get = {name.removeprefix("GITHUB_"): value for name, value in job.env.items()}.get
        claims = allowed.github(
            get("EVENT_NAME"), get("REF"), workflow, run_id=get("RUN_ID"), head_ref=get("HEAD_REF", "")
        )
        job.env |= allowed.issuer.variables_of_job(claims)
        return job

    def status(job, **levels):
        signed(job).measure(**levels)
        return job.check()["status"]

    origin = allowed.project
    origin.commit()
    allowed.allow("github", *WORKFLOWS)
    with GitHubApi(allowed.path) as api:
        forge = Forge(origin, api)
        assert status(forge.job()) == "skipped"
        head = forge.push()
        assert status(job := forge.pull_request_job(), Parse=300) == "failure"
        assert "needs the role acknowledge" in job.benchgate("ack", "*", "--reason", "mine").err
        comment = "/benchgate ack '*' --reason fine"
        refused = signed(forge.comment_job(comment)).benchgate("ack", "--from-github")
        assert "this job (issue_comment on refs/heads/main) may not" in refused.err
        signed(forge.comment_job(comment), "both.yml").ok("ack", "--from-github")
        assert api.state(head) == "success"
        assert job.check().row("Parse")["acknowledgement"]["author"] == "ada via GitHub Actions"
        assert status(forge.merge_group_job(), Parse=300) == "success"
        origin.git("merge", "--ff-only", "refs/pull/1/merge")
        assert status(forge.job(), Parse=300) == "success"

        head = forge.push(2, "theirs", source=FORK)
        results = go_output(USUAL | {"Parse": 300, "Sort": 900}, rng=origin.rng)
        bundles = tmp_path / "bundles"
        forge.pull_request_job(2).ok("submit", "-", "--dry-run", "--bundle", bundles, stdin=results)
        check = signed(forge.job_after(2), "both.yml").check("--from-bundle", bundles)
        assert (check.named("regressed"), api.state(head)) == (["Sort"], "failure")


def test_a_gitlab_merge_request_is_measured_with_its_base_and_blocked(allowed):
    def start_job(source, branch, **variables):
        commit, pipeline = project.git("rev-parse", "HEAD"), str(next(numbers))
        variables |= {"COMMIT_SHA": commit, "PIPELINE_ID": pipeline, "DEFAULT_BRANCH": "main"}
        token = allowed.issuer.sign(allowed.gitlab(source, branch, sha=commit, pipeline_id=pipeline))
        project.env = {f"CI_{name}": value for name, value in variables.items()}
        project.env |= {"GITLAB_CI": "true", "BENCHGATE_TOKEN": token}

    project = allowed.project
    project.commit(files={"results.txt": go_output(USUAL, rng=project.rng)})
    allowed.allow("gitlab")
    start_job("push", "main", COMMIT_BRANCH="main")
    project.measure("--no-fetch")
    project.commit()
    project.switch("feature", "main")
    project.commit(files={"results.txt": go_output(USUAL | {"Sort": 900}, rng=project.rng)})
    start_job(
        "merge_request_event", "feature", MERGE_REQUEST_IID="7", MERGE_REQUEST_SOURCE_BRANCH_NAME="feature"
    )
    project.env["ACTIONS_ID_TOKEN_REQUEST_TOKEN"] = "would fetch a token"
    harness = 'test -z "$BENCHGATE_TOKEN$ACTIONS_ID_TOKEN_REQUEST_TOKEN" && cat results.txt'
    check = project.benchgate("run", "--no-fetch", "--json", "--", "sh", "-c", harness).json
    assert (check["status"], check["paired"], check["pull_request"]) == ("failure", True, 7)


def test_the_claims_decide_the_role(allowed):
    allowed.allow("github", *WORKFLOWS)
    allowed.allow("gitlab")
    github, gitlab = allowed.github, allowed.gitlab
    fork = {"project_id": "1", "project_path": FORK, "ref_protected": "true"}
    before_18_4 = {"job_project_id": None, "job_project_path": None, "ref_protected": "true"}
    for roles, claims in [
        (MAIN, github()),
        (MAIN, github("schedule", repository=allowed.path.upper())),
        (MAIN, github("workflow_dispatch", "refs/heads/release/1", ref_protected="true")),
        (PROPOSE, github("push", "refs/heads/release/1")),
        (PROPOSE, github("push", "refs/heads/feature", ref_protected="true")),
        (PROPOSE, github("pull_request", "refs/pull/7/merge", "ack.yml", head_ref="main")),
        (PROPOSE, github("merge_group", f"refs/heads/{QUEUED}", ref_protected="true")),
        (PROPOSE, github("workflow_run", workflow="forks.yml")),
        (ACKNOWLEDGE, github("issue_comment", workflow="ack.yml")),
        (PROPOSE, github("workflow_run", workflow="both.yml")),
        (READ, github("workflow_run", workflow="ack.yml")),
        (READ, github("issue_comment", workflow="forks.yml")),
        (READ, github("pull_request_review", "refs/pull/7/merge", "ack.yml")),
        (READ, github("pull_request_target", "refs/heads/feature", "ack.yml")),
        (READ, github("issue_comment", workflow_ref=f"{FORK}/.github/workflows/ack.yml@refs/heads/main")),
        (READ, github("push", "refs/tags/main", "ack.yml", ref_protected="true")),
        *((READ, github(event)) for event in ("pull_request_target", "workflow_run", "pull_request", "new")),
        (MAIN, gitlab()),
        (MAIN, gitlab(groups_direct=[f"example-corporation/{'platform/' * 4}{each}" for each in range(200)])),
        (MAIN, gitlab("schedule", "release/1", **before_18_4)),
        (PROPOSE, gitlab("push", "release/1")),
        (PROPOSE, gitlab("merge_request_event", **fork)),
        (PROPOSE, gitlab("merge_request_event", **before_18_4)),
        (PROPOSE, gitlab("parent_pipeline", **before_18_4)),
        (READ, gitlab(ref_type="tag", ref_protected="true")),
        (READ, gitlab("webide")),
    ]:
        assert allowed.caller(claims).roles == roles, claims


def test_no_other_ref_or_event_passes_for_the_default_branch():
    jobs = pb.AllowedJobs(provider=pb.PROVIDER_GITHUB, default_branch="main")
    usual = {"repository": "a/b", "repository_id": "1", "run_id": "1", "ref_protected": "true"}
    pieces = ["", "refs/heads/", "refs/tags/", "refs/pull/7/merge", "main", "Main", "/"]
    refs = map("".join, itertools.product(pieces, repeat=3))
    writers = {
        (ref, event)
        for ref, event in itertools.product(refs, ["push", "merge_group", "workflow_run", ""])
        if read_claims(usual | {"ref": ref, "event_name": event}, jobs).grant(jobs).role in MAIN
    }
    assert writers == {("refs/heads/main", "push")}


def test_a_job_stores_nothing_for_another(allowed, server):
    allowed.allow("github")
    allowed.allow("gitlab")
    pull = allowed.github("pull_request", "refs/pull/7/merge", head_ref="feature")
    feature = allowed.github("push", "refs/heads/feature")
    release = allowed.github("push", "refs/heads/release/1", ref_protected="true")
    merge_request = allowed.gitlab("merge_request_event", "feature")
    for claims, stated in [
        (pull, {"branch": "feature", "pull_request": 8}),
        (pull, {"branch": "other", "pull_request": 7}),
        (pull, {"branch": "main"}),
        (feature, {"branch": "main"}),
        (feature, {"branch": "feature", "pull_request": 7}),
        (allowed.github("push", f"refs/heads/{QUEUED}"), {"branch": QUEUED, "pull_request": 7}),
        (release, {"branch": "main"}),
        (release, {"branch": "release/1", "default_branch": "release/1"}),
        (allowed.github(), {"branch": "feature", "pull_request": 7}),
        (allowed.github(), {"repository": "github.com/example/other"}),
        (merge_request, {"branch": "feature", "pull_request": 7, "commit": "theirs"}),
        (merge_request, {"branch": "other", "pull_request": 7}),
        (allowed.gitlab("merge_request_event", "main"), {"branch": "main"}),
    ]:
        with pytest.raises(Forbidden, match="this job"):
            allowed.submit(claims, **stated)

    allowed.submit(pull, branch="feature", pull_request=7)
    allowed.submit(merge_request, branch="feature", pull_request=3)
    allowed.submit(release, branch="release/1")
    with server.store.journals.current(allowed.project.repository) as journal:
        stored = [(each.run.untrusted, each.run.revision.pipeline) for each in journal.at_commit("own")]
    assert stored == [(True, "41"), (True, "41"), (False, "41")]

    for claims, number, is_own in [
        (pull, 7, True),
        (pull, 8, False),
        (allowed.github("pull_request_target"), 7, False),
    ]:
        asked = Revision(repository=allowed.project.repository, branch="feature", pull_request=number)
        request = CheckRequest(comparison=Comparison(revision=asked))
        admit_message(allowed.caller(claims), request, is_whole_request=True)
        assert request.comparison.unrecorded != is_own
