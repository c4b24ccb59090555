"""Jenkins: multibranch pipelines, and the Git, GitHub Pull Request Builder and GitLab plugins."""

import re
from collections.abc import Mapping

from benchgate.client.ci.job import Job, number

_BRANCH_PREFIX = re.compile(r"^(refs/heads/|(refs/)?(remotes/)?origin/)")


def read_job(variables: Mapping[str, str]) -> Job | None:
    if not variables.get("JENKINS_URL"):
        return None

    def get(*names: str) -> str:
        return next(filter(None, map(variables.get, names)), "")

    branch = get("BRANCH_NAME") or _BRANCH_PREFIX.sub("", get("GIT_BRANCH"))
    is_tag = bool(get("TAG_NAME")) or branch.startswith(("refs/tags/", "tags/"))
    pull_request = number(get("CHANGE_ID", "ghprbPullId", "gitlabMergeRequestIid"))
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
