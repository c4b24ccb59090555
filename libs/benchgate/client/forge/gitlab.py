"""GitLab's API."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from typing import Any

from gitlab import Gitlab, GitlabError
from gitlab.const import AccessLevel

from benchgate.client.forge.forge import Comment, Forge, ForgeError, Pull

_LARGEST_PAGE = 100
_RECENT_MERGE_REQUESTS = 10  # each takes a request, since notes cannot be listed for a whole project
_SECONDS = 30


class GitLab(Forge):
    answers_comments = False

    def __init__(self, token: str, url: str, project: str, ca_file: str = "") -> None:
        self._api = Gitlab(
            url,
            private_token=token.strip(),
            ssl_verify=ca_file or True,
            timeout=_SECONDS,
            per_page=_LARGEST_PAGE,
            retry_transient_errors=True,
        )
        self.slug, self._project = "this project", self._api.projects.get(project, lazy=True)

    @classmethod
    def of_job(cls) -> "GitLab":
        get = os.environ.get
        # A fork's pipeline runs in the fork, and its merge request belongs to the project that it proposes to.
        project = get("CI_MERGE_REQUEST_PROJECT_ID") or get("CI_PROJECT_ID", "")
        return cls(
            get("GITLAB_TOKEN", ""), get("CI_SERVER_URL", ""), project, get("CI_SERVER_TLS_CA_FILE", "")
        )

    @contextmanager
    def trying_to(self, action: str, permission: str) -> Iterator[None]:
        try:
            yield
        except GitlabError as error:
            is_denied = error.response_code in (401, 403, 404)
            cure = (
                "; GITLAB_TOKEN needs the scope api and the role Reporter, and may have expired"
                if is_denied
                else ""
            )
            raise ForgeError(f"could not {action}: GitLab answered {error}{cure}") from error
        except OSError as error:  # which the errors of `requests` are
            raise ForgeError(f"could not {action}: {error}") from error

    @cached_property
    def login(self) -> str:
        self._api.auth()
        assert self._api.user
        return str(self._api.user.username)

    def has_write_access(self, user: str) -> bool:
        members = self._project.members_all.list(query=user, iterator=True)  # with those of its groups
        return any(each.username == user and each.access_level >= AccessLevel.DEVELOPER for each in members)

    def pull(self, number: int) -> Pull:
        return _pull(self._project.mergerequests.get(number).attributes)

    def pulls_of(self, commit: str) -> list[Pull]:
        return list(map(_pull, self._project.commits.get(commit, lazy=True).merge_requests(get_all=True)))

    def comments(self, pull_request: int) -> Iterable[Comment]:
        notes = self._project.mergerequests.get(pull_request, lazy=True).notes
        return (
            Comment(
                each.id, each.author["username"], each.body, datetime.fromisoformat(each.created_at), each
            )
            for each in notes.list(order_by="created_at", sort="asc", iterator=True)
            if not each.system
        )

    def recent_comments(self) -> Iterable[Comment]:
        newest = self._project.mergerequests.list(
            order_by="updated_at", per_page=_RECENT_MERGE_REQUESTS, get_all=False
        )
        return (comment for each in newest for comment in self.comments(each.iid))

    def add_comment(self, pull_request: int, body: str) -> None:
        self._project.mergerequests.get(pull_request, lazy=True).notes.create({"body": body})

    def edit_comment(self, comment: Comment, body: str) -> None:
        comment.handle.manager.update(comment.id, {"body": body})

    def set_status(self, commit: str, name: str, state: str, description: str, url: str) -> None:
        """Does nothing: a merge waits for the pipeline, which the job's own exit status decides."""


def _pull(fields: Mapping[str, Any]) -> Pull:
    is_merged = fields["state"] == "merged"
    # A fast-forward makes no merge commit.
    landed = fields.get("merge_commit_sha") or fields.get("squash_commit_sha") or fields["sha"]
    return Pull(fields["iid"], fields["sha"], is_merged, landed if is_merged else "")
