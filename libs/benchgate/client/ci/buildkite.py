"""Buildkite."""

from collections.abc import Mapping

from benchgate.client.ci.job import Job, number
from benchgate.model.identity import repository_name


def read_job(variables: Mapping[str, str]) -> Job | None:
    if variables.get("BUILDKITE") != "true":
        return None

    def get(name: str) -> str:
        return variables.get(f"BUILDKITE_{name}", "")

    commit = "" if get("COMMIT") == "HEAD" else get("COMMIT")  # a build that was started by hand
    pull_request = number(get("PULL_REQUEST"))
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
