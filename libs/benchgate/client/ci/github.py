"""GitHub Actions."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from benchgate.client.ci.job import Job, number


def read_job(variables: Mapping[str, str]) -> Job | None:
    if variables.get("GITHUB_ACTIONS") != "true":
        return None

    def get(name: str) -> str:
        return variables.get(f"GITHUB_{name}", "")

    event = read_event(variables)
    pull = event.get("pull_request") or {}
    group = event.get("merge_group") or {}
    head, base = pull.get("head") or {}, pull.get("base") or {}
    merge_ref = re.fullmatch(r"refs/pull/(\d+)/merge", get("REF"))
    pushed = get("REF").removeprefix("refs/heads/") if get("REF").startswith("refs/heads/") else ""
    repository = (
        f"{get('SERVER_URL') or 'https://github.com'}/{get('REPOSITORY')}" if get("REPOSITORY") else ""
    )
    run = "-".join(filter(None, [get("RUN_ID"), get("JOB"), get("RUN_ATTEMPT")]))
    return Job(
        provider="github",
        repository=repository,
        commit=get("SHA"),
        branch=get("HEAD_REF") or head.get("ref") or pushed,
        default_branch=(event.get("repository") or {}).get("default_branch", ""),
        pull_request=number(pull.get("number") or (merge_ref and merge_ref[1])),
        target_branch=get("BASE_REF")
        or base.get("ref")
        or group.get("base_ref", "").removeprefix("refs/heads/"),
        base_commit=group.get("base_sha", ""),
        is_test_merge=bool(merge_ref) and get("SHA") != head.get("sha"),
        merge_queue=get("EVENT_NAME") == "merge_group",
        # A deleted fork leaves `repo` null.
        from_fork="repo" in head and (head["repo"] or {}).get("full_name") != get("REPOSITORY"),
        run_id=run if get("RUN_ID") else "",
        batch_id=get("RUN_ID"),
        actor=get("TRIGGERING_ACTOR") or get("ACTOR"),
        url=f"{repository}/actions/runs/{get('RUN_ID')}",
    ).seen_through_queue()


def read_event(variables: Mapping[str, str]) -> dict[str, Any]:
    """The webhook payload. A container step may have the variable without the file."""
    path = Path(variables.get("GITHUB_EVENT_PATH", ""))
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}
