"""The connection to GitHub's API, from the variables that GitHub Actions sets."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from github import Auth, Consts, Github, GithubException, GithubRetry

from benchgate.errors import BenchgateError, InvalidInput

_RETRIES = 3
# The hourly limit can take longer than this to lift, and a job should not idle for it.
_LONGEST_WAIT_SECONDS = 120
_LARGEST_PAGE = 100


class GitHubError(BenchgateError):
    """GitHub refused a request, or could not be reached."""


class GitHub:
    def __init__(self) -> None:
        # A line break would be refused as a header, in a message that quotes it.
        token = os.environ.get("GITHUB_TOKEN", "").strip()
        self.slug = os.environ.get("GITHUB_REPOSITORY", "")
        if not token or not self.slug:
            raise InvalidInput(
                "this asks GitHub's API; set GITHUB_TOKEN, and GITHUB_REPOSITORY to OWNER/NAME"
            )
        retry = GithubRetry(
            total=_RETRIES,
            backoff_factor=0.2,
            max_rate_limit_wait=_LONGEST_WAIT_SECONDS,
            # It adds 403 itself. GitHub also answers 429 for a rate limit.
            status_forcelist=[429, *range(500, 600)],
            allowed_methods=frozenset({"GET", "POST", "PATCH", "DELETE"}),
        )
        self._api = Github(
            auth=Auth.Token(token),
            base_url=os.environ.get("GITHUB_API_URL") or Consts.DEFAULT_BASE_URL,
            retry=retry,
            per_page=_LARGEST_PAGE,
            lazy=True,
            # GitHub asks for pauses between many writes. A command makes two or three.
            seconds_between_requests=None,
            seconds_between_writes=None,
        )
        self.repository = self._api.get_repo(self.slug)

    @cached_property
    def login(self) -> str:
        """The token's user, from GraphQL, since the REST API will not tell an Actions or app token."""
        _, answer = self._api.requester.graphql_query("query { viewer { login } }", {})
        return str(answer["data"]["viewer"]["login"])


@contextmanager
def trying_to(action: str, permission: str) -> Iterator[None]:
    """Turns the library's failures into one that says what to do."""
    try:
        yield
    except GithubException as error:
        said = str(error.data.get("message", "")) if isinstance(error.data, dict) else ""
        is_denied = error.status in (403, 404) and "rate limit" not in said.lower()
        cure = f"; the token needs `{permission}`, and a fork's job has a read-only one" if is_denied else ""
        raise GitHubError(f"could not {action}: GitHub answered {error.status} {said}{cure}") from error
    except OSError as error:  # which the errors of `requests` are
        raise GitHubError(f"could not {action}: {error}") from error
