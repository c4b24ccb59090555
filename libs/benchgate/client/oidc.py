"""Fetches a GitHub Actions job's OIDC token, which a server may accept in place of a benchgate token."""

import json
import os
import time
from dataclasses import dataclass, field
from urllib.parse import urlencode

from benchgate.errors import Unavailable

_FETCH_SECONDS = 20.0
# GitHub's tokens last about five minutes, and a command may take hours.
_REUSE_SECONDS = 60.0

# A command opens many connections.
_fetched: dict["GitHubIdentity", tuple[float, str]] = {}


@dataclass(frozen=True, slots=True)
class GitHubIdentity:
    """Where a job with the permission `id-token: write` gets its tokens for one server."""

    url: str = field(repr=False)
    request_token: str = field(repr=False)
    audience: str

    @classmethod
    def from_environment(cls, audience: str) -> "GitHubIdentity | None":
        url, token = (os.environ.get(f"ACTIONS_ID_TOKEN_REQUEST_{name}") for name in ("URL", "TOKEN"))
        return cls(url, token, os.environ.get("BENCHGATE_AUDIENCE") or audience) if url and token else None

    def token(self) -> str:
        """Returns a token that has most of its life before it."""
        now = time.monotonic()
        if self not in _fetched or now - _fetched[self][0] >= _REUSE_SECONDS:
            _fetched[self] = (now, self._fetch())
        return _fetched[self][1]

    def _fetch(self) -> str:
        from http.client import HTTPException  # only such a job need load these
        from urllib.request import Request, urlopen

        request = Request(f"{self.url}&{urlencode({'audience': self.audience})}")  # it comes with a query
        request.add_unredirected_header("Authorization", f"Bearer {self.request_token}")
        try:
            with urlopen(request, timeout=_FETCH_SECONDS) as answer:
                return str(json.load(answer)["value"])
        except (OSError, HTTPException, ValueError, KeyError) as error:
            raise Unavailable(
                f"GitHub gave this job no OIDC token ({error}); run it again, or set BENCHGATE_TOKEN"
            ) from error
