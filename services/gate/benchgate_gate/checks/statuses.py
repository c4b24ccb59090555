"""Sets a commit's status on GitHub, where the operator has given the server a token for that."""

import os
import re
from urllib.parse import urlsplit

from benchgate.model.patterns import matches_any
from benchgate.model.reports import Report

_TOKEN, _API_URL, _NAMES = "BENCHGATE_GITHUB_TOKEN", "BENCHGATE_GITHUB_API_URL", "BENCHGATE_CHECK_NAMES"


def set_status(report: Report, name: str) -> bool:
    """Returns whether it was set. The token is used only for repositories on its own forge."""
    token, api_url = os.environ.get(_TOKEN, "").strip(), os.environ.get(_API_URL, "").strip()
    host, _, slug = report.summary.revision.repository.partition("/")
    if not token or host != _forge_host(api_url) or not re.fullmatch(r"[\w-]+/(?!\.+$)[\w.-]+", slug):
        return False
    # The asker chose the name, and must not get another system's status set.
    allowed = (os.environ.get(_NAMES) or "benchgate*").split(",")
    if not (name and matches_any(map(str.strip, allowed), name)):
        return False
    from benchgate.client.forge.github import GitHub  # PyGithub is slow to load
    from benchgate.client.forge.publishing import publish_status

    publish_status(GitHub(token, slug, api_url), report, name, report.summary.url)
    return True


def _forge_host(api_url: str) -> str:
    return (urlsplit(api_url).hostname or "github.com").removeprefix("api.")
