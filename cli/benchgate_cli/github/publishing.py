"""Shows a report where a CI system's users look for it."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchgate.client.ci import detect_job
from benchgate.errors import BenchgateError
from benchgate.model.reports import Report
from benchgate.report.markdown import render_markdown

logger = logging.getLogger(__name__)

CHECK_NAME = "benchgate"


def has_github_token() -> bool:
    return bool(os.environ.get("GITHUB_TOKEN") and os.environ.get("GITHUB_REPOSITORY"))


def job_url() -> str:
    job = detect_job(os.environ)
    return job.url if job else ""


def publish_on_github(report: Report, name: str, comment: str) -> None:
    """Writes the job summary, the status and the comment. Trouble with GitHub never changes the verdict."""
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with errors_as_warnings(), Path(summary).open("a", encoding="utf-8") as file:
            file.write(render_markdown(report) + "\n")
    # Work in progress on a developer's machine says nothing of the commit under it.
    if not has_github_token() or (report.summary.revision.diff_hash and not detect_job(os.environ)):
        return
    from benchgate.client.github.api import GitHub
    from benchgate.client.github.publishing import publish_comment, publish_status

    github = GitHub()
    with errors_as_warnings():
        publish_status(github, report, name, report.summary.url or job_url())
    if comment != "never":
        with errors_as_warnings():
            publish_comment(github, report, name, always=comment == "always")


@contextmanager
def errors_as_warnings() -> Iterator[None]:
    try:
        yield
    except (BenchgateError, OSError) as error:
        logger.warning("%s", error)
