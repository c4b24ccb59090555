"""Jenkins, with the Git plugin's and multibranch pipelines' variables."""

from collections.abc import Mapping

from benchgate.client.ci.job import Job, number


def read_job(variables: Mapping[str, str]) -> Job | None:
    if not variables.get("JENKINS_URL"):
        return None

    def get(name: str) -> str:
        return variables.get(name, "")

    branch = get("CHANGE_BRANCH") or get("BRANCH_NAME") or get("GIT_BRANCH").removeprefix("origin/")
    return Job(
        provider="jenkins",
        repository=get("GIT_URL"),
        commit=get("GIT_COMMIT"),
        branch="" if get("TAG_NAME") else branch,
        default_branch=branch if get("BRANCH_IS_PRIMARY") == "true" else "",
        pull_request=number(get("CHANGE_ID")),
        target_branch=get("CHANGE_TARGET"),
        from_fork=bool(get("CHANGE_FORK")),
        run_id=get("BUILD_TAG"),
        batch_id=get("BUILD_TAG"),
        url=get("BUILD_URL"),
    ).seen_through_queue()
