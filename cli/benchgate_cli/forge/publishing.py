"""Shows a report where a CI system's users look for it."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchgate.client.ci import detect_job
from benchgate.client.forge.forge import has_forge_token, job_forge
from benchgate.errors import BenchgateError
from benchgate.model.reports import Report
from benchgate.report.markdown import render_markdown

logger = logging.getLogger(__name__)

CHECK_NAME = "benchgate"


def job_url() -> str:
    job = detect_job(os.environ)
    return job.url if job else ""


def publish_on_forge(report: Report, name: str, comment: str, *, has_server: bool) -> None:
    """Writes the job summary, the status and the comment. Trouble with the forge never changes the verdict."""
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with errors_as_warnings(), Path(summary).open("a", encoding="utf-8") as file:
            file.write(render_markdown(report) + "\n")
    # Work in progress on a developer's machine says nothing of the commit under it.
    if not has_forge_token() or (report.summary.revision.diff_hash and not detect_job(os.environ)):
        return
    from benchgate.client.forge.publishing import publish_comment, publish_status

    forge = job_forge()
    with errors_as_warnings():
        publish_status(forge, report, name, report.summary.url or job_url())
    if comment != "never":
        with errors_as_warnings():
            publish_comment(forge, report, name, always=comment == "always", has_server=has_server)


@contextmanager
def errors_as_warnings() -> Iterator[None]:
    try:
        yield
    except (BenchgateError, OSError) as error:
        logger.warning("%s", error)
