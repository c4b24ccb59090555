"""The one place where a call's token is checked."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import grpc

from benchgate.errors import Damaged, Forbidden, Unauthenticated
from benchgate.model.identity import repository_name
from benchgate.model.patterns import matches_any
from benchgate.model.tokens import has_expired
from benchgate.runtime.permissions import (
    FILTERS_BY_CALLER,
    admit_message,
    may_call,
    repository_in,
    require_role,
)
from benchgate.store.tokens import TokenTable, secret_hash
from benchgate.v1.tokens_pb2 import ROLE_READ, Token

if TYPE_CHECKING:
    from benchgate.runtime.oidc.jobs import JobTokens

_OIDC_TOKEN = re.compile(r"eyJ[\w-]*\.[\w-]*\.[\w-]*")
_NEEDS_TOKEN = "this server needs a valid token; set BENCHGATE_TOKEN to one that is not revoked or expired"


class Access:
    """Says who a caller is, and lets through what that caller may ask."""

    def __init__(self, tokens: TokenTable) -> None:
        self._tokens = tokens
        self.always_needs_token = False  # set when others can reach this process
        self.pages_are_public = False
        self.damage = ""  # while this is set, every call fails with it

    def is_open(self) -> bool:
        """Whether whoever reaches this process may do anything."""
        return not (self.always_needs_token or self._tokens.by_hash())

    def admit(
        self, method: str, request: Any, context: grpc.ServicerContext, *, is_part: bool = False
    ) -> Any:
        """Returns the request, or the stream of them, as the servicer may see it. Raises if the token is refused."""
        if self.damage:
            raise Damaged(self.damage)
        token = self.caller(context)  # it raises for a stranger, who may not use reflection either
        if _is_owner(context) or method.startswith("/grpc.reflection."):
            return request
        try:
            require_role(token, method)
            if token is None:
                return request
            if isinstance(request, Iterator):  # an upload ends when its token does
                return (self.admit(method, each, context, is_part=True) for each in request)
            token = self._or_public(token, method, request, context)
            admit_message(token, request, is_whole_request=not (is_part or method in FILTERS_BY_CALLER))
        except Forbidden as refusal:
            if (sent := self.caller(context, as_sent=True)) and sent.public:
                raise Unauthenticated(_NEEDS_TOKEN) from refusal  # as if nothing were public
            raise
        return request

    def caller(self, context: grpc.ServicerContext, *, as_sent: bool = False) -> Token | None:
        """Returns the caller's valid token, or None for a caller who needs none. Without one it is the public's.

        A GitHub job sends its OIDC token unasked, so one that is not allowed is the public too, unless `as_sent`.
        """
        if _is_owner(context):
            return None
        secret = _secret(context)
        token = self._tokens.by_hash().get(digest := secret_hash(secret))
        if token is None and _OIDC_TOKEN.fullmatch(secret) and not self.is_open():
            public = self.public(context)
            stranger = public if public.repositories and not as_sent else None
            return self._jobs.token(secret, self._tokens.allowances(), context, stranger)
        if secret and token is None:
            token = self._tokens.by_hash(fresh=True).get(digest)  # another process may just have made it
        if token is not None:
            return _working(token)
        if self.is_open():
            return None
        if not secret and (public := self.public(context)).repositories:
            return public
        raise Unauthenticated(_NEEDS_TOKEN)

    def public(self, context: grpc.ServicerContext) -> Token:
        """Returns what a caller may do without a token."""
        names = {name for each in self._tokens.allowances() if each.public for name in each.repositories}
        if self.pages_are_public and context.peer().startswith("unix:"):
            names = {"*"}
        return Token(name="public", roles=[ROLE_READ], repositories=sorted(names), public=True)

    def readable(self, context: grpc.ServicerContext) -> list[str]:
        """Returns the patterns of the repositories that the caller may read."""
        token = self.caller(context)
        return [*token.repositories, *self.public(context).repositories] if token else ["*"]

    @cached_property
    def _jobs(self) -> "JobTokens":
        from benchgate.runtime.oidc.jobs import JobTokens  # a command on the embedded store need not load it

        return JobTokens()

    def _or_public(self, token: Token, method: str, request: Any, context: grpc.ServicerContext) -> Token:
        """Returns the public's token for another's public repository, since signing in must take nothing away."""
        if not (name := repository_in(request)) or matches_any(token.repositories, repository_name(name)):
            return token
        public = self.public(context)
        return public if may_call(public, method, repository_name(name)) else token


def _working(token: Token) -> Token:
    if token.revoked or has_expired(token):
        state = "was revoked" if token.revoked else "has expired"
        raise Unauthenticated(f"token {token.name!r} {state}; ask an admin for a new one")
    if token.suspended:
        raise Unauthenticated(
            f"token {token.name!r} is suspended since a restore; "
            f"ask an admin to run `benchgate token resume {token.id}`"
        )
    return token


def _is_owner(context: grpc.ServicerContext) -> bool:
    """Whether the call is the store owner's, on the private socket. The pages use that too, but send a token."""
    return context.peer().startswith("unix:") and _authorization(context) is None


def _secret(context: grpc.ServicerContext) -> str:
    return str(_authorization(context) or "").removeprefix("Bearer").strip()


def _authorization(context: grpc.ServicerContext) -> str | bytes | None:
    return dict(context.invocation_metadata()).get("authorization")
