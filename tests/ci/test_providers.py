"""Each provider's jobs, on the shallow checkouts that they make."""

import pytest

from benchgate.client import Client
from benchgate.client.ancestry import locate
from benchgate.client.ci import detect_job
from benchgate.client.git import Git
from benchgate.client.workspace import Overrides, Workspace
from benchgate.model.identity import is_checkout
from tests.support.forge import FORK, checkout, push_proposal

GITLAB = {"GITLAB_CI": "true", "CI_DEFAULT_BRANCH": "main", "CI_JOB_ID": "9"}
BUILDKITE = {
    "BUILDKITE": "true",
    "BUILDKITE_PIPELINE_DEFAULT_BRANCH": "main",
    "BUILDKITE_PULL_REQUEST": "false",
}
JENKINS = {"JENKINS_URL": "https://ci.example.com/", "BUILD_TAG": "jenkins-bench-4"}
MERGE_REQUEST = GITLAB | {
    "CI_MERGE_REQUEST_IID": "1",
    "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME": "feature",
    "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
    "CI_MERGE_REQUEST_PROJECT_ID": "5",
    "CI_MERGE_REQUEST_SOURCE_PROJECT_ID": "5",
}
BUILDKITE_PULL = BUILDKITE | {
    "BUILDKITE_PULL_REQUEST": "1",
    "BUILDKITE_BRANCH": "feature",
    "BUILDKITE_PULL_REQUEST_BASE_BRANCH": "main",
}
JENKINS_CHANGE = JENKINS | {
    "CHANGE_ID": "1",
    "BRANCH_NAME": "PR-1",
    "CHANGE_BRANCH": "feature",
    "CHANGE_TARGET": "main",
}
MERGE = "refs/pull/1/merge"


def located(job, variables=None, **overrides):
    workspace = Workspace(
        job.folder, Git(job.folder), detect_job(variables or job.env), Overrides(job.repository, **overrides)
    )
    with Client(job.server) as client:
        return locate(workspace, client, "")[0]


@pytest.fixture
def commits(project):
    """Main moved on after `feature` left it."""
    fork_point = project.commit()
    push_proposal(project, 1)
    tip = project.commit()
    head = push_proposal(project, 1)
    return {"fork_point": fork_point, "tip": tip, "head": head, "merge": project.git("rev-parse", MERGE)}


def filled(variables, commits):
    return {name: value.format(**commits) for name, value in variables.items()}


@pytest.mark.parametrize(
    ("ref", "variables", "base"),
    [
        (
            "feature",
            MERGE_REQUEST | {"CI_COMMIT_SHA": "{head}", "CI_MERGE_REQUEST_EVENT_TYPE": "detached"},
            "fork_point",
        ),
        (
            MERGE,
            MERGE_REQUEST | {"CI_COMMIT_SHA": "{merge}", "CI_MERGE_REQUEST_EVENT_TYPE": "merged_result"},
            "tip",
        ),
        (
            MERGE,
            MERGE_REQUEST | {"CI_COMMIT_SHA": "{merge}", "CI_MERGE_REQUEST_EVENT_TYPE": "merge_train"},
            "tip",
        ),
        (
            "feature",
            GITLAB
            | {
                "CI_COMMIT_SHA": "{head}",
                "CI_EXTERNAL_PULL_REQUEST_IID": "1",
                "CI_EXTERNAL_PULL_REQUEST_SOURCE_BRANCH_NAME": "feature",
                "CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_NAME": "main",
            },
            "fork_point",
        ),
        ("feature", BUILDKITE_PULL | {"BUILDKITE_COMMIT": "{head}"}, "fork_point"),
        ("feature", BUILDKITE_PULL | {"BUILDKITE_COMMIT": "HEAD"}, "fork_point"),
        (MERGE, BUILDKITE_PULL | {"BUILDKITE_COMMIT": "{head}"}, "tip"),
        ("feature", JENKINS_CHANGE | {"GIT_COMMIT": "{head}"}, "fork_point"),
        (
            MERGE,
            JENKINS
            | {
                "GIT_COMMIT": "{merge}",
                "ghprbPullId": "1",
                "ghprbActualCommit": "{head}",
                "ghprbSourceBranch": "feature",
                "ghprbTargetBranch": "main",
            },
            "tip",
        ),
    ],
)
def test_proposal_is_compared_with_what_it_was_built_on(project, commits, ref, variables, base):
    revision = located(checkout(project, ref), filled(variables, commits))
    assert (revision.pull_request, revision.branch, revision.target_branch) == (1, "feature", "main")
    assert (revision.base_commit, revision.head_commit or revision.commit) == (commits[base], commits["head"])
    assert revision.merge_queue == ("merge_train" in variables.values())
    assert revision.patch_id
    assert not revision.from_fork


def test_merge_that_jenkins_made_itself_is_compared_with_the_target(project, commits):
    job = checkout(project, "feature")
    job.git("fetch", "--depth=3", "origin", "feature", "+main:refs/remotes/origin/main")
    job.git("merge", "--no-edit", commits["tip"])
    revision = located(job, JENKINS_CHANGE | {"GIT_COMMIT": job.git("rev-parse", "HEAD")})
    assert (revision.pull_request, revision.base_commit) == (1, commits["tip"])
    assert revision.head_commit == commits["head"]


def test_clone_that_an_agent_keeps_is_not_compared_with_its_stale_main(project):
    project.commit()
    job = project.clone("main")
    fork_point = project.commit()
    head = push_proposal(project, 1)
    job.git("fetch", "origin", head)
    job.git("checkout", head)
    assert located(job, BUILDKITE_PULL | {"BUILDKITE_COMMIT": head}).base_commit == fork_point


MAIN_JOBS = [
    GITLAB | {"CI_COMMIT_SHA": "{tip}", "CI_COMMIT_BRANCH": "main"},
    BUILDKITE | {"BUILDKITE_COMMIT": "{tip}", "BUILDKITE_BRANCH": "main"},
    BUILDKITE | {"BUILDKITE_COMMIT": "HEAD", "BUILDKITE_BRANCH": "main"},
    JENKINS | {"GIT_COMMIT": "{tip}", "GIT_BRANCH": "refs/remotes/origin/main"},
    JENKINS | {"BRANCH_NAME": "main"},
    {"GITHUB_ACTIONS": "true", "GITHUB_SHA": "{tip}", "GITHUB_REF": "refs/heads/main"},
    {"CI": "true"},
]


@pytest.mark.parametrize("variables", MAIN_JOBS)
def test_job_of_main_speaks_for_main_only_while_it_holds_mains_code(project, commits, variables):
    job, variables = checkout(project, "main", "main"), filled(variables, commits)
    assert located(job, variables).branch == located(job, variables, commit="HEAD").branch == "main"
    job.git("fetch", "origin", "feature")
    assert located(job, variables, commit=commits["head"]).branch == ""
    job.git("merge", "--no-edit", commits["head"])
    assert located(job, variables).branch == ""


@pytest.mark.parametrize(
    "variables",
    [
        GITLAB | {"CI_COMMIT_SHA": "{head}", "CI_COMMIT_TAG": "main"},
        BUILDKITE | {"BUILDKITE_COMMIT": "{head}", "BUILDKITE_BRANCH": "main", "BUILDKITE_TAG": "main"},
        JENKINS | {"GIT_COMMIT": "{head}", "BRANCH_NAME": "main", "TAG_NAME": "main"},
        {"GITHUB_ACTIONS": "true", "GITHUB_SHA": "{head}", "GITHUB_REF": "refs/tags/main"},
    ],
)
def test_tag_is_no_branch(project, commits, variables):
    revision = located(checkout(project, "feature"), filled(variables, commits))
    assert (revision.branch, revision.base_commit) == ("", commits["fork_point"])


@pytest.mark.parametrize(
    "variables",
    [
        MERGE_REQUEST | {"CI_MERGE_REQUEST_SOURCE_PROJECT_ID": "6"},
        BUILDKITE_PULL
        | {
            "BUILDKITE_REPO": "git@github.com:a/b.git",
            "BUILDKITE_PULL_REQUEST_REPO": "https://github.com/c/b.git",
        },
        JENKINS_CHANGE | {"CHANGE_FORK": "stranger"},
    ],
)
def test_fork_is_recognised(variables):
    assert detect_job(variables).from_fork


def test_only_the_queue_itself_is_taken_for_a_merge_queue():
    branch = {"BUILDKITE_BRANCH": "gh-readonly-queue/release/1/pr-7-abc123"}
    queued, named = detect_job(BUILDKITE | branch), detect_job(BUILDKITE_PULL | branch)
    assert (queued.merge_queue, queued.pull_request, queued.target_branch) == (True, 7, "release/1")
    assert (named.merge_queue, named.pull_request, named.target_branch) == (False, 1, "main")


def test_github_test_merge_and_its_parents(forge):
    head, tip = forge.push(), forge.origin.git("rev-parse", "main")
    job = forge.pull_request_job()
    merge = located(job)
    assert (merge.pull_request, merge.head_commit, merge.base_commit) == (1, head, tip)
    assert merge.patch_id
    own = located(job, commit=head)
    assert (own.pull_request, own.head_commit, own.base_commit) == (1, "", tip)
    job.git("checkout", tip)
    assert (located(job).pull_request, located(job).head_commit) == (0, "")


@pytest.mark.parametrize("event", ["pull_request_target", "workflow_run", "issue_comment"])
def test_github_event_that_runs_on_main_follows_the_checkout(forge, event):
    head = forge.push(source=FORK)
    forge.api.pulls[1]["head"]["ref"] = "main"
    jobs = {
        "pull_request_target": forge.label_job,
        "workflow_run": forge.job_after,
        "issue_comment": lambda: forge.comment_job("measure this"),
    }
    job = jobs[event]()
    trusted = located(job)
    assert (trusted.branch, trusted.pull_request, trusted.from_fork, trusted.head_commit) == (
        "main",
        0,
        False,
        "",
    )
    job.git("fetch", "--depth=1", "origin", head)
    job.git("reset", "--hard", head)
    proposed = located(job)
    assert (proposed.from_fork, proposed.base_commit) == (True, trusted.commit)


def test_github_pull_request_closed_by_merging_is_a_commit_of_main(forge):
    forge.push()
    forge.origin.git("merge", "--no-ff", "--no-edit", "feature")
    event = {"action": "closed", "pull_request": forge.api.pulls[1] | {"merged": True}}
    revision = located(forge.job("pull_request", event, HEAD_REF="feature", BASE_REF="main"))
    assert (revision.branch, revision.pull_request, revision.target_branch) == ("main", 0, "")


def test_github_attempts_are_runs_and_matrix_legs_share_one(forge):
    forge.origin.commit()
    job = forge.job(RUN_ID="40")
    legs = [job.measure("--context", f"python={version}")["run_id"] for version in ("3.12", "3.13")]
    assert legs == ["40-bench-1", "40-bench-1"]
    clash = job.benchgate(
        "submit",
        "-",
        "--context",
        "python=3.12",
        stdin="goos: linux\ngoarch: amd64\ncpu: Example CPU\nBenchmarkParse 1 5 ns/op\nPASS\n",
    )
    assert (clash.code, "--context" in clash.err) == (2, True)
    job.env["GITHUB_RUN_ATTEMPT"] = "2"
    assert job.measure("--context", "python=3.12")["run_id"] == "40-bench-2"


@pytest.mark.parametrize("variables", [{}, {"CI": "true"}, JENKINS | {"BUILD_TAG": ""}])
def test_a_checkout_stands_for_the_pipeline_that_no_variable_names(tmp_path, variables):
    def pipeline(folder, variables=variables):
        workspace = Workspace(tmp_path / folder, None, detect_job(variables), Overrides("shop", "a1"))
        return workspace.revision("main").pipeline

    assert is_checkout(pipeline("first"))
    assert pipeline("first") == pipeline("first") != pipeline("second")
    assert pipeline("first", JENKINS) == "jenkins-bench-4"
