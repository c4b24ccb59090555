"""Ties a trusted `workflow_run` job to the pull request that started it, believing only GitHub."""

import os
from dataclasses import replace

from benchgate.client.ancestry import FETCH_DEPTH
from benchgate.client.ci import read_event
from benchgate.client.forge.github import GitHub
from benchgate.client.workspace import Workspace
from benchgate.errors import InvalidInput
from benchgate.model.limits import LOOKBACK_COMMITS
from benchgate.report.words import short_commit


def workspace_of_pull_request(workspace: Workspace) -> Workspace:
    """Returns the workspace as the pull request's. Its commits are fetched, but never checked out."""
    run, git, job = read_event(os.environ).get("workflow_run") or {}, workspace.git, workspace.job
    if not job or run.get("event") != "pull_request" or not git:
        raise InvalidInput(
            "--from-bundle is for a later job of a pull request's pipeline, or a workflow_run job that follows "
            "it in a checkout of the default branch; `benchgate init` writes those"
        )
    head, source = run["head_sha"], (run.get("head_repository") or {}).get("full_name", "")
    # The event lists no pull requests for a fork.
    github = GitHub.of_job()
    with github.trying_to("find the pull request", "pull-requests: read"):
        listed = github.repository.get_pulls(
            state="open", head=f"{source.partition('/')[0]}:{run['head_branch']}"
        )
        pulls = [
            (pull.base.ref, pull.number)
            for pull in listed
            if pull.head.sha == head and pull.head.repo and pull.head.repo.full_name == source
        ]
    if len(pulls) != 1:
        raise InvalidInput(
            f"{len(pulls)} open pull requests of {source} are at {short_commit(head)}, not one; "
            "if it has moved on, the newer push's job will report"
        )
    [(target, number)] = pulls
    if not git.fetch(head, git.branch_refspec(target), depth=FETCH_DEPTH):
        raise InvalidInput(
            f"could not fetch {short_commit(head)}; give the job the permission `contents: read`"
        )
    job = replace(
        job,
        commit=head,
        branch=run["head_branch"],
        pull_request=number,
        target_branch=target,
        from_fork=True,
        batch_id=str(run["id"]),
        url=run.get("html_url", job.url),
    )
    return replace(workspace, job=job, overrides=replace(workspace.overrides, commit=head))


def measured_onto(workspace: Workspace, base: str) -> Workspace:
    """Returns the workspace with the base that a bundle says its test merge had, if git bears that out."""
    git, job = workspace.git, workspace.job
    assert git
    assert job
    tip = git.remote_tip(job.target_branch)
    line = git.first_parents([tip], LOOKBACK_COMMITS)
    if base in line and git.is_ancestor(git.text("merge-base", job.commit, tip), base):
        return replace(workspace, job=replace(job, base_commit=base))
    return workspace
