"""The one place where a call's token is checked."""

import time
from collections.abc import Iterator
from typing import Any

import grpc

from benchgate.errors import Damaged, Unauthenticated
from benchgate.runtime.permissions import FILTERS_BY_CALLER, admit_message, require_role
from benchgate.store.tokens import TokenTable, secret_hash
from benchgate.v1.tokens_pb2 import ROLE_READ, Token

_PUBLIC = Token(name="public", roles=[ROLE_READ], repositories=["*"])


class Access:
    def __init__(self, tokens: TokenTable) -> None:
        self._tokens = tokens
        self.always_needs_token = False  # set when others can reach this process
        self.pages_are_public = False
        self.damage = ""  # while this is set, every call fails with it

    def is_open(self) -> bool:
        """Whether whoever reaches this process may do anything."""
        return not (self.always_needs_token or self._tokens.by_hash())

    def admit(self, method: str, request: Any, context: grpc.ServicerContext) -> Any:
        """Returns the request, or the stream of them, as the servicer may see it. Raises if the token is refused."""
        if self.damage:
            raise Damaged(self.damage)
        token = self.caller(context)
        if _is_owner(context) or method.startswith("/grpc.reflection."):
            return request
        require_role(token, method)
        if token is None:
            return request
        if isinstance(request, Iterator):
            return self._admit_each(token, request, context)
        admit_message(token, request, is_whole_request=method not in FILTERS_BY_CALLER)
        return request

    def caller(self, context: grpc.ServicerContext) -> Token | None:
        """Returns the caller's valid token, or None for a caller who needs none."""
        if _is_owner(context):
            return None
        header = _authorization(context)
        if self.pages_are_public and header == "Bearer" and context.peer().startswith("unix:"):
            return _PUBLIC
        digest = secret_hash(str(header or "").removeprefix("Bearer").strip())
        tokens = self._tokens.by_hash()
        if header and header != "Bearer" and digest not in tokens:
            tokens = self._tokens.by_hash(fresh=True)  # another process may just have made it
        if not tokens and not self.always_needs_token:
            return None
        token = tokens.get(digest)
        if token is None:
            raise Unauthenticated(
                "this server needs a valid token; set BENCHGATE_TOKEN to one that is not revoked or expired"
            )
        if token.revoked or 0 < token.expire_time.seconds <= time.time():
            state = "was revoked" if token.revoked else "has expired"
            raise Unauthenticated(f"token {token.name!r} {state}; ask an admin for a new one")
        if token.suspended:
            raise Unauthenticated(
                f"token {token.name!r} is suspended since a restore; "
                f"ask an admin to run `benchgate token resume {token.id}`"
            )
        return token

    def _admit_each(
        self, token: Token, requests: Iterator[Any], context: grpc.ServicerContext
    ) -> Iterator[Any]:
        for request in requests:
            self.caller(context)  # an upload ends when its token does
            admit_message(token, request, is_whole_request=False)
            yield request


def _is_owner(context: grpc.ServicerContext) -> bool:
    """Whether the call is the store owner's, on the private socket. The pages use that too, but send a token."""
    return context.peer().startswith("unix:") and _authorization(context) is None


def _authorization(context: grpc.ServicerContext) -> str | bytes | None:
    return dict(context.invocation_metadata()).get("authorization")
