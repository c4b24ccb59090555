"""What the CI provider's variables say about the job."""

from collections.abc import Mapping

from benchgate.client.ci import buildkite, github, gitlab, jenkins
from benchgate.client.ci.job import Job

__all__ = ["Job", "detect_job"]


def detect_job(variables: Mapping[str, str]) -> Job | None:
    """None outside CI."""
    for read_job in (github.read_job, gitlab.read_job, buildkite.read_job, jenkins.read_job):
        if job := read_job(variables):
            return job
    return Job("unknown") if variables.get("CI", "").lower() not in ("", "0", "false") else None
