"""What benchgate needs of a forge, in the same words for each. A merge request is a pull request."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from benchgate.errors import BenchgateError


class ForgeError(BenchgateError):
    """The forge refused a request, or could not be reached."""


@dataclass(frozen=True, slots=True)
class Comment:
    id: int
    author: str
    body: str
    time: datetime
    handle: Any  # the library's own object


@dataclass(frozen=True, slots=True)
class Pull:
    number: int
    head: str
    is_merged: bool
    merged_as: str  # the commit that it became, if the forge says


class Forge(ABC):
    """One repository. Call its methods inside `trying_to`."""

    slug: str
    # Whether a comment starts a job that can acknowledge on a server.
    answers_comments: bool

    @abstractmethod
    def trying_to(self, action: str, permission: str) -> AbstractContextManager[None]:
        """Turns the library's failures into one that says what to do. `permission` is in GitHub's words."""

    @property
    @abstractmethod
    def login(self) -> str:
        """The token's user."""

    @abstractmethod
    def has_write_access(self, user: str) -> bool: ...

    @abstractmethod
    def pull(self, number: int) -> Pull: ...

    @abstractmethod
    def pulls_of(self, commit: str) -> list[Pull]:
        """Returns the pull requests that brought the commit, or that hold it."""

    @abstractmethod
    def comments(self, pull_request: int) -> Iterable[Comment]:
        """Yields a pull request's comments, oldest first."""

    @abstractmethod
    def recent_comments(self) -> Iterable[Comment]:
        """Yields the comments that were lately written or edited, on any pull request."""

    @abstractmethod
    def add_comment(self, pull_request: int, body: str) -> None: ...

    @abstractmethod
    def edit_comment(self, comment: Comment, body: str) -> None: ...

    def delete_comment(self, comment: Comment) -> None:
        comment.handle.delete()

    @abstractmethod
    def set_status(self, commit: str, name: str, state: str, description: str, url: str) -> None: ...


def has_forge_token() -> bool:
    return _has("GITHUB_TOKEN", "GITHUB_REPOSITORY") or _is_gitlab()


def job_forge() -> Forge:
    """Returns the forge that the job's variables name."""
    if _is_gitlab():
        from benchgate.client.forge.gitlab import GitLab

        return GitLab.of_job()
    from benchgate.client.forge.github import GitHub

    return GitHub.of_job()


def _is_gitlab() -> bool:
    # GitLab CI also builds repositories that are hosted on GitHub.
    return _has("GITLAB_TOKEN", "CI_SERVER_URL", "CI_PROJECT_ID") and not _has("GITHUB_REPOSITORY")


def _has(*variables: str) -> bool:
    return all(map(os.environ.get, variables))
