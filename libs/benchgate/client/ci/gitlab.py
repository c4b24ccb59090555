"""GitLab CI."""

from collections.abc import Mapping

from benchgate.client.ci.job import Job, number


def read_job(variables: Mapping[str, str]) -> Job | None:
    if not variables.get("GITLAB_CI"):
        return None

    def get(name: str) -> str:
        return variables.get(f"CI_{name}", "")

    kind = get("MERGE_REQUEST_EVENT_TYPE")
    return Job(
        provider="gitlab",
        repository=get("MERGE_REQUEST_PROJECT_URL") or get("PROJECT_URL"),
        commit=get("COMMIT_SHA"),
        branch=get("MERGE_REQUEST_SOURCE_BRANCH_NAME") or get("COMMIT_BRANCH"),
        default_branch=get("DEFAULT_BRANCH"),
        pull_request=number(get("MERGE_REQUEST_IID")),
        target_branch=get("MERGE_REQUEST_TARGET_BRANCH_NAME"),
        is_test_merge=kind in ("merged_result", "merge_train"),
        merge_queue=kind == "merge_train",
        from_fork=get("MERGE_REQUEST_SOURCE_PROJECT_ID") not in ("", get("MERGE_REQUEST_PROJECT_ID")),
        run_id=get("JOB_ID"),  # a retry is a new job
        batch_id=get("PIPELINE_ID"),
        actor=variables.get("GITLAB_USER_LOGIN", ""),
        url=get("JOB_URL"),
    )
