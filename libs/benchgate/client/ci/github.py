"""GitHub Actions."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchgate.client.ci.job import Job, number

Event = dict[str, Any]


def read_job(variables: Mapping[str, str]) -> Job | None:
    if variables.get("GITHUB_ACTIONS") != "true":
        return None

    def get(name: str) -> str:
        return variables.get(f"GITHUB_{name}", "")

    event, event_name, slug = read_event(variables), get("EVENT_NAME"), get("REPOSITORY")
    repository = f"{get('SERVER_URL') or 'https://github.com'}/{slug}" if slug else ""
    # The legs of a matrix share all three, so they fill one run, and two that measure one series collide.
    run = "-".join(filter(None, [get("RUN_ID"), get("JOB"), get("RUN_ATTEMPT")]))
    job = Job(
        provider="github",
        repository=repository,
        commit=get("SHA"),
        branch=get("REF").removeprefix("refs/heads/") if get("REF").startswith("refs/heads/") else "",
        default_branch=(event.get("repository") or {}).get("default_branch", ""),
        run_id=run if get("RUN_ID") else "",
        batch_id=get("RUN_ID"),
        actor=get("TRIGGERING_ACTOR") or get("ACTOR"),
        url=f"{repository}/actions/runs/{get('RUN_ID')}" if repository and get("RUN_ID") else "",
    )
    pull = event.get("pull_request") or {}
    merge_ref = re.fullmatch(r"refs/pull/(\d+)/merge", get("REF"))
    if event_name == "pull_request" and pull.get("merged") and not merge_ref:
        return job  # closed by merging: the commit and the ref are the target branch's
    if pull or merge_ref or get("HEAD_REF"):
        head, base = pull.get("head") or {}, pull.get("base") or {}
        # pull_request_target runs on the base repository's own commit.
        on_target = event_name == "pull_request_target"
        return replace(
            job,
            commit=head.get("sha", "") if on_target else job.commit,
            branch=get("HEAD_REF") or head.get("ref", ""),
            pull_request=number(pull.get("number") or (merge_ref and merge_ref[1])),
            target_branch=get("BASE_REF") or base.get("ref", ""),
            head_commit=head.get("sha", ""),
            target_commits=(base.get("sha", ""), job.commit if on_target else ""),
            is_test_merge=bool(merge_ref) and job.commit != head.get("sha"),
            from_fork="repo" in head and _is_other(head["repo"], slug),
        )
    if event_name == "workflow_run":
        return _after_workflow(job, event.get("workflow_run") or {}, slug)
    if "pull_request" in (issue := event.get("issue") or {}):
        # A comment's event says neither which commit the pull request has, nor whose it is.
        pull_request = number(issue.get("number"))
        return replace(
            job, commit="", branch="", pull_request=pull_request, target_commits=(job.commit,), from_fork=True
        )
    group = event.get("merge_group") or {}
    return replace(
        job,
        merge_queue=event_name == "merge_group",
        target_branch=group.get("base_ref", "").removeprefix("refs/heads/"),
        base_commit=group.get("base_sha", ""),
    ).seen_through_queue()


def read_event(variables: Mapping[str, str]) -> Event:
    """The webhook payload. A container step may have the variable without the file."""
    path = Path(variables.get("GITHUB_EVENT_PATH", ""))
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}


def _after_workflow(job: Job, run: Event, slug: str) -> Job:
    """The variables name the default branch's tip, whatever the first workflow ran for."""
    is_pull_request = run.get("event", "").startswith("pull_request")
    from_fork = _is_other(run.get("head_repository"), slug)
    # For a fork the list is empty, or holds pull requests of the fork itself.
    pull: Event = next(iter(run.get("pull_requests") or ()), {}) if is_pull_request and not from_fork else {}
    return replace(
        job,
        commit=run.get("head_sha", ""),
        branch=run.get("head_branch") or "",
        pull_request=number(pull.get("number")),
        target_branch=(pull.get("base") or {}).get("ref", ""),
        head_commit=run.get("head_sha", "") if is_pull_request else "",
        target_commits=(job.commit,),
        from_fork=from_fork,
        batch_id=str(run.get("id") or job.batch_id),  # so that the first workflow's runs are this job's own
    ).seen_through_queue()


def _is_other(repository: Event | None, slug: str) -> bool:
    """A deleted fork is null."""
    return (repository or {}).get("full_name") != slug
