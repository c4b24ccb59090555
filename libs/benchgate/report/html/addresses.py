"""Where a page is, what it links to, and what the frame around it shows."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import quote

from benchgate.model.addresses import commit_url, page_path, pull_request_url
from benchgate.report.html.charts import SharedCommits
from benchgate.v1.records_pb2 import Environment, Revision


@dataclass(frozen=True, slots=True)
class Frame:
    """What a served page knows of its reader, and offers in its header."""

    reader: str  # the token's name; empty for the public, and on a server without tokens
    roles: Sequence[int]
    may_sign_in: bool
    may_sign_out: bool
    may_decide: bool
    repositories: Sequence[str]
    branches: Sequence[str]  # the default one first
    machines: Sequence[Environment]
    switches: Collection[str]  # of "branch" and "machine", those that change this page
    notices: Sequence[str]
    address: str  # of this page, from the root
    csrf_token: Callable[[], str]


@dataclass(frozen=True)
class Site:
    """Where a page is. Its methods return the addresses that the page links to, or nothing where there is no page."""

    root: str  # ends in a slash; empty for a file that knows of no server
    repository: str = ""
    branch: str = ""  # empty for the default branch
    machine: str = ""  # empty for all
    query: Mapping[str, object] = field(default_factory=dict)
    frame: Frame | None = None  # absent in a file and in a static site
    shared_commits: SharedCommits | None = None  # if its charts' commits are in the site's assets/commits.js

    @property
    def is_live(self) -> bool:
        """Whether a server answers this page's forms."""
        return self.frame is not None

    def link(self, path: str, **query: object) -> str:
        """Returns a page's address, with the repository, branch and machine of this one unless `query` differs."""
        kept = {"repository": self.repository, "branch": self.branch, "machine": self.machine}
        return self.root + page_path(path, kept | query) if self.root else ""

    def run(self, run_id: str, **query: object) -> str:
        return self.link(f"runs/{quote(run_id, safe='')}", **query)

    def batch(self, batch_id: str) -> str:
        return self.link(f"batches/{quote(batch_id, safe='')}")

    def check(self, revision: Revision, answer: object = "latest") -> str:
        """Returns the page of a push's check, with the answer that counts, or with the one that has this id."""
        names = ("commit", "diff_hash", "branch", "pull_request")
        return self.link("check", **{name: getattr(revision, name) for name in names}, answer=answer)

    def commit(self, commit: str) -> str:
        return commit_url(self.repository, commit)

    def pull_request(self, number: int) -> str:
        return pull_request_url(self.repository, number)

    def here(self, **changes: object) -> str:
        """Returns this page's address with other parameters, at its first page unless they say otherwise."""
        return page_path("", {**self.query, "page_token": "", **changes}) or "?"
