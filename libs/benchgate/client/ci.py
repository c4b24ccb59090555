"""Reads the current job from the variables of GitHub Actions, GitLab CI, Buildkite or Jenkins."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from benchgate.model.identity import QUEUE_BRANCH, repository_name

Event = dict[str, Any]

_BRANCH_PREFIX = re.compile(r"^(refs/heads/|(refs/)?(remotes/)?origin/)")


@dataclass(frozen=True, slots=True)
class Job:
    """A CI job, in the same words for every provider."""

    provider: str
    repository: str = ""
    commit: str = ""  # what the job is about, which need not be what it checked out; empty when unknown
    branch: str = ""
    default_branch: str = ""
    pull_request: int = 0
    target_branch: str = ""
    head_commit: str = ""  # the pull request's own newest commit
    base_commit: str = ""  # of `commit`, only where the provider knows it exactly
    target_commits: tuple[str, ...] = ()  # known to be the target's code, and so not the proposal's
    is_test_merge: bool = False  # `commit` merges the pull request into its target, which is the first parent
    merges_target_in: bool = False  # the job may have merged the target into the pull request, unpushed
    merge_queue: bool = False
    from_fork: bool = False
    run_id: str = ""  # differs between attempts
    batch_id: str = ""
    actor: str = ""
    url: str = ""
    title: str = ""  # of the pull request

    def seen_through_queue(self) -> "Job":
        """Returns the job with what its branch's name says, if that is one of GitHub's merge queue."""
        queued = QUEUE_BRANCH.fullmatch(self.branch)
        # Anyone can give a pull request's branch such a name, to borrow another one's acknowledgements.
        if not queued or self.pull_request or self.from_fork:
            return self
        return replace(
            self,
            merge_queue=True,
            target_branch=queued[1],
            pull_request=int(queued[2]),
            base_commit=self.base_commit or queued[3],
        )


def detect_job(variables: Mapping[str, str]) -> Job | None:
    """Returns the job that these variables describe, or None outside CI."""
    for read_job in (_github_job, _gitlab_job, _buildkite_job, _jenkins_job):
        if job := read_job(variables):
            return job
    return Job("unknown") if variables.get("CI", "").lower() not in ("", "0", "false") else None


def read_event(variables: Mapping[str, str]) -> Event:
    """Returns GitHub's webhook payload, or nothing: a container step may have the variable without the file."""
    path = Path(variables.get("GITHUB_EVENT_PATH", ""))
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}


def _github_job(variables: Mapping[str, str]) -> Job | None:
    if variables.get("GITHUB_ACTIONS") != "true":
        return None
    get = _getter(variables, "GITHUB_")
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
            pull_request=_number(pull.get("number") or (merge_ref and merge_ref[1])),
            target_branch=get("BASE_REF") or base.get("ref", ""),
            title=pull.get("title") or "",
            head_commit=head.get("sha", ""),
            target_commits=(base.get("sha", ""), job.commit if on_target else ""),
            is_test_merge=bool(merge_ref) and job.commit != head.get("sha"),
            from_fork="repo" in head and _is_other(head["repo"], slug),
        )
    if event_name == "workflow_run":
        return _after_workflow(job, event.get("workflow_run") or {}, slug)
    if "pull_request" in (issue := event.get("issue") or {}):
        # A comment's event says neither which commit the pull request has, nor whose it is.
        pull_request = _number(issue.get("number"))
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


def _after_workflow(job: Job, run: Event, slug: str) -> Job:
    """Returns the job that a `workflow_run` follows. Its own variables name the default branch's tip."""
    is_pull_request = run.get("event", "").startswith("pull_request")
    from_fork = _is_other(run.get("head_repository"), slug)
    # For a fork the list is empty, or holds pull requests of the fork itself.
    pull: Event = next(iter(run.get("pull_requests") or ()), {}) if is_pull_request and not from_fork else {}
    return replace(
        job,
        commit=run.get("head_sha", ""),
        branch=run.get("head_branch") or "",
        pull_request=_number(pull.get("number")),
        target_branch=(pull.get("base") or {}).get("ref", ""),
        head_commit=run.get("head_sha", "") if is_pull_request else "",
        target_commits=(job.commit,),
        from_fork=from_fork,
        batch_id=str(run.get("id") or job.batch_id),  # so that the first workflow's runs are this job's own
    ).seen_through_queue()


def _is_other(repository: Event | None, slug: str) -> bool:
    """Whether this is another repository than `slug`, as a deleted fork, which is null, also is."""
    return (repository or {}).get("full_name") != slug


def _gitlab_job(variables: Mapping[str, str]) -> Job | None:
    if not variables.get("GITLAB_CI"):
        return None
    get = _getter(variables, "CI_")
    kind = get("MERGE_REQUEST_EVENT_TYPE")
    is_test_merge = kind in ("merged_result", "merge_train")
    from_fork = get("MERGE_REQUEST_SOURCE_PROJECT_ID") not in ("", get("MERGE_REQUEST_PROJECT_ID"))
    # GitLab CI also builds the pull requests of a repository that is hosted on GitHub.
    external = _getter(variables, "CI_EXTERNAL_PULL_REQUEST_")
    return Job(
        provider="gitlab",
        repository=get("MERGE_REQUEST_PROJECT_URL") or get("PROJECT_URL"),
        commit=get("COMMIT_SHA"),
        branch=get("MERGE_REQUEST_SOURCE_BRANCH_NAME")
        or external("SOURCE_BRANCH_NAME")
        or get("COMMIT_BRANCH"),
        default_branch=get("DEFAULT_BRANCH"),
        pull_request=_number(get("MERGE_REQUEST_IID") or external("IID")),
        target_branch=get("MERGE_REQUEST_TARGET_BRANCH_NAME") or external("TARGET_BRANCH_NAME"),
        head_commit=get("MERGE_REQUEST_SOURCE_BRANCH_SHA"),
        # A fork's pipeline clones the fork, whose copy of the target branch says nothing of the fork point.
        base_commit=get("MERGE_REQUEST_DIFF_BASE_SHA") if from_fork and not is_test_merge else "",
        target_commits=(get("MERGE_REQUEST_TARGET_BRANCH_SHA"), get("MERGE_REQUEST_DIFF_BASE_SHA")),
        is_test_merge=is_test_merge,
        merge_queue=kind == "merge_train",
        from_fork=from_fork or external("SOURCE_REPOSITORY") != external("TARGET_REPOSITORY"),
        run_id=get("JOB_ID"),  # a retry is a new job
        batch_id=get("PIPELINE_ID"),
        actor=variables.get("GITLAB_USER_LOGIN", ""),
        url=get("JOB_URL"),
        title=get("MERGE_REQUEST_TITLE"),
    )


def _buildkite_job(variables: Mapping[str, str]) -> Job | None:
    if variables.get("BUILDKITE") != "true":
        return None
    get = _getter(variables, "BUILDKITE_")
    commit = "" if get("COMMIT") == "HEAD" else get("COMMIT")  # a build that was started by hand
    pull_request = _number(get("PULL_REQUEST"))
    return Job(
        provider="buildkite",
        repository=get("REPO"),
        commit=commit,
        branch="" if get("TAG") else get("BRANCH"),
        default_branch=get("PIPELINE_DEFAULT_BRANCH"),
        pull_request=pull_request,
        target_branch=get("PULL_REQUEST_BASE_BRANCH") or get("MERGE_QUEUE_BASE_BRANCH"),
        # The variable stays the pull request's head when the agent checks out the test merge.
        head_commit=commit if pull_request else "",
        base_commit=get("MERGE_QUEUE_BASE_COMMIT"),
        merge_queue=bool(get("MERGE_QUEUE_BASE_BRANCH")),
        from_fork=len({repository_name(url) for url in (get("REPO"), get("PULL_REQUEST_REPO")) if url}) > 1,
        run_id=get("JOB_ID"),  # a retry is a new job
        batch_id=get("BUILD_ID"),
        actor=get("BUILD_CREATOR_EMAIL"),
        url=get("BUILD_URL"),
    ).seen_through_queue()


def _jenkins_job(variables: Mapping[str, str]) -> Job | None:
    """Reads multibranch pipelines, and the Git, GitHub Pull Request Builder and GitLab plugins."""
    if not variables.get("JENKINS_URL"):
        return None

    def get(*names: str) -> str:
        return next(filter(None, map(variables.get, names)), "")

    branch = get("BRANCH_NAME") or _BRANCH_PREFIX.sub("", get("GIT_BRANCH"))
    is_tag = bool(get("TAG_NAME")) or branch.startswith(("refs/tags/", "tags/"))
    pull_request = _number(get("CHANGE_ID", "ghprbPullId", "gitlabMergeRequestIid"))
    source = get("CHANGE_BRANCH", "ghprbSourceBranch", "gitlabSourceBranch") if pull_request else ""
    return Job(
        provider="jenkins",
        repository=get("GIT_URL"),
        commit=get("GIT_COMMIT"),
        branch="" if is_tag else source or branch,
        default_branch=branch if get("BRANCH_IS_PRIMARY") == "true" else "",
        pull_request=pull_request,
        target_branch=get("CHANGE_TARGET", "ghprbTargetBranch", "gitlabTargetBranch") if pull_request else "",
        head_commit=get("ghprbActualCommit"),
        merges_target_in=bool(get("CHANGE_ID")),  # the fork point of that merge is the right base
        from_fork=bool(get("CHANGE_FORK"))
        or get("gitlabSourceRepoHttpUrl") != get("gitlabTargetRepoHttpUrl") != "",
        run_id=get("BUILD_TAG"),
        batch_id=get("BUILD_TAG"),
        url=get("BUILD_URL"),
    ).seen_through_queue()


def _getter(variables: Mapping[str, str], prefix: str) -> Callable[[str], str]:
    return lambda name: variables.get(prefix + name, "")


def _number(text: object) -> int:
    return int(str(text)) if re.fullmatch(r"[0-9]{1,18}", str(text)) else 0
