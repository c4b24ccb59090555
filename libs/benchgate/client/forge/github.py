"""GitHub's API."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import islice

from github import Auth, Consts, Github, GithubException, GithubRetry
from github.IssueComment import IssueComment
from github.PullRequest import PullRequest

from benchgate.client.forge.forge import Comment, Forge, ForgeError, Pull
from benchgate.errors import InvalidInput

_RETRIES = 3
# The hourly limit can take longer than this to lift, and a job should not idle for it.
_LONGEST_WAIT_SECONDS = 120
_LARGEST_PAGE = 100
_RECENT_COMMENTS = 200
_DESCRIPTION_CHARACTERS = 140
# The API gives the maintain role as write. The triage role, which can add labels, it gives as read.
_WRITE_ACCESS = ("admin", "write")


class GitHub(Forge):
    answers_comments = True

    def __init__(self, token: str, slug: str, api_url: str = "") -> None:
        retry = GithubRetry(
            total=_RETRIES,
            backoff_factor=0.2,
            max_rate_limit_wait=_LONGEST_WAIT_SECONDS,
            # It adds 403 itself. GitHub also answers 429 for a rate limit.
            status_forcelist=[429, *range(500, 600)],
            allowed_methods=frozenset({"GET", "POST", "PATCH", "DELETE"}),
        )
        self._api = Github(
            auth=Auth.Token(token.strip()),  # a line break would be refused in a message that quotes it
            base_url=api_url or Consts.DEFAULT_BASE_URL,
            retry=retry,
            per_page=_LARGEST_PAGE,
            lazy=True,
            # GitHub asks for pauses between many writes. A command makes a few.
            seconds_between_requests=None,
            seconds_between_writes=None,
        )
        self.slug, self.repository = slug, self._api.get_repo(slug)

    @classmethod
    def of_job(cls) -> "GitHub":
        token, slug, api_url = (
            os.environ.get(f"GITHUB_{each}", "") for each in ("TOKEN", "REPOSITORY", "API_URL")
        )
        if not token.strip() or not slug:
            raise InvalidInput(
                "this asks GitHub's API; set GITHUB_TOKEN, and GITHUB_REPOSITORY to OWNER/NAME"
            )
        return cls(token, slug, api_url)

    @contextmanager
    def trying_to(self, action: str, permission: str) -> Iterator[None]:
        try:
            yield
        except GithubException as error:
            said = str(error.data.get("message", "")) if isinstance(error.data, dict) else ""
            is_denied = error.status in (403, 404) and "rate limit" not in said.lower()
            cure = (
                f"; the token needs `{permission}`, and a fork's job has a read-only one" if is_denied else ""
            )
            raise ForgeError(f"could not {action}: GitHub answered {error.status} {said}{cure}") from error
        except OSError as error:  # which the errors of `requests` are
            raise ForgeError(f"could not {action}: {error}") from error

    @cached_property
    def login(self) -> str:
        # From GraphQL, since the REST API will not tell an Actions or app token.
        _, answer = self._api.requester.graphql_query("query { viewer { login } }", {})
        return str(answer["data"]["viewer"]["login"])

    def has_write_access(self, user: str) -> bool:
        return self.repository.get_collaborator_permission(user) in _WRITE_ACCESS

    def pull(self, number: int) -> Pull:
        return _pull(self.repository.get_pull(number))

    def pulls_of(self, commit: str) -> list[Pull]:
        return list(map(_pull, self.repository.get_commit(commit).get_pulls()))

    def comments(self, pull_request: int) -> Iterable[Comment]:
        return map(_comment, self.repository.get_issue(pull_request).get_comments())

    def recent_comments(self) -> Iterable[Comment]:
        newest = self.repository.get_issues_comments(sort="updated", direction="desc")
        return map(_comment, islice(newest, _RECENT_COMMENTS))

    def add_comment(self, pull_request: int, body: str) -> None:
        self.repository.get_issue(pull_request).create_comment(body)

    def edit_comment(self, comment: Comment, body: str) -> None:
        comment.handle.edit(body)

    def set_status(self, commit: str, name: str, state: str, description: str, url: str) -> None:
        self.repository.get_commit(commit).create_status(
            state,
            context=name,
            description=description[:_DESCRIPTION_CHARACTERS],
            **{"target_url": url} if url else {},
        )


def _pull(pull: PullRequest) -> Pull:
    # Until it is merged, `merge_commit_sha` is its test merge.
    is_merged = bool(pull.merged_at)
    return Pull(pull.number, pull.head.sha, is_merged, (pull.merge_commit_sha or "") if is_merged else "")


def _comment(comment: IssueComment) -> Comment:
    author = comment.user.login if comment.user else ""
    return Comment(comment.id, author, comment.body or "", comment.created_at, comment)
