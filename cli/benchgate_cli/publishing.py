"""Shows a report where a CI system's users look for it."""

import logging
import os
from pathlib import Path

from benchgate.client.ci import detect_job
from benchgate.report.markdown import render_markdown
from benchgate.report.model import Report

logger = logging.getLogger(__name__)

CHECK_NAME = "benchgate"


def has_github_token() -> bool:
    return bool(os.environ.get("GITHUB_TOKEN") and os.environ.get("GITHUB_REPOSITORY"))


def job_url() -> str:
    job = detect_job(os.environ)
    return job.url if job else ""


def publish_on_github(report: Report, name: str, comment: str) -> None:
    """Trouble with GitHub never changes the verdict: the exit status and the summary still carry it."""
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(summary).open("a", encoding="utf-8") as file:
            file.write(render_markdown(report) + "\n")
    # Work in progress on a developer's machine says nothing of the commit under it.
    if not has_github_token() or (report.summary.revision.diff_hash and not detect_job(os.environ)):
        return
    from benchgate.client.github.api import GitHub, GitHubError
    from benchgate.client.github.publishing import publish_comment, publish_status

    github = GitHub()
    try:
        publish_status(github, report, name, report.summary.url or job_url())
    except GitHubError as error:
        logger.warning("%s", error)
    try:
        if comment != "never":
            publish_comment(github, report, name, always=comment == "always")
    except GitHubError as error:
        logger.warning("%s", error)
