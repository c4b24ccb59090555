"""GitLab CI."""

from collections.abc import Mapping

from benchgate.client.ci.job import Job, number


def read_job(variables: Mapping[str, str]) -> Job | None:
    if not variables.get("GITLAB_CI"):
        return None

    def get(name: str) -> str:
        return variables.get(f"CI_{name}", "")

    kind = get("MERGE_REQUEST_EVENT_TYPE")
    is_test_merge = kind in ("merged_result", "merge_train")
    from_fork = get("MERGE_REQUEST_SOURCE_PROJECT_ID") not in ("", get("MERGE_REQUEST_PROJECT_ID"))

    def external(name: str) -> str:
        """GitLab CI also builds the pull requests of a repository that is hosted on GitHub."""
        return get(f"EXTERNAL_PULL_REQUEST_{name}")

    return Job(
        provider="gitlab",
        repository=get("MERGE_REQUEST_PROJECT_URL") or get("PROJECT_URL"),
        commit=get("COMMIT_SHA"),
        branch=get("MERGE_REQUEST_SOURCE_BRANCH_NAME")
        or external("SOURCE_BRANCH_NAME")
        or get("COMMIT_BRANCH"),
        default_branch=get("DEFAULT_BRANCH"),
        pull_request=number(get("MERGE_REQUEST_IID") or external("IID")),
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
    )
