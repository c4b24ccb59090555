"""Where a page is, and so where its links lead."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import quote

from benchgate.model.addresses import commit_url, page_path


@dataclass(frozen=True, slots=True)
class Site:
    root: str  # ends in a slash; empty for a file that knows of no server
    repository: str = ""
    branch: str = ""  # empty for the default branch
    query: Mapping[str, object] = field(default_factory=dict)

    def link(self, path: str, **query: object) -> str:
        return self.root + page_path(path, {"repository": self.repository, **query}) if self.root else ""

    def history(self, path: str, **query: object) -> str:
        return self.link(path, **{"branch": self.branch, **query})

    def run(self, run_id: str) -> str:
        return self.link(f"runs/{quote(run_id, safe='')}")

    def batch(self, batch_id: str) -> str:
        return self.link(f"batches/{quote(batch_id, safe='')}")

    def commit(self, commit: str) -> str:
        return commit_url(self.repository, commit)

    def here(self, **changes: object) -> str:
        """This page with other parameters, from its start unless they name a page token."""
        return page_path("", {**self.query, "page_token": "", **changes}) or "?"
