"""Checks a token or an allowance that an admin asks for."""

from benchgate.errors import InvalidInput
from benchgate.model.identity import repository_name
from benchgate.v1.tokens_pb2 import ROLE_READ, ROLE_UNSPECIFIED, Role, Token

_LONGEST_NAME = 200


def checked(asked: Token) -> Token:
    """Returns the token to store, without anything that only the server may set."""
    if not asked.repositories:
        raise InvalidInput("say which repositories the token is for; '*' is all of them")
    token = Token(
        repositories=[repository_name(each) for each in asked.repositories],
        expire_time=asked.expire_time if asked.HasField("expire_time") else None,
    )
    if asked.public:
        _require_one_name(token)
        token.MergeFrom(Token(name="public", roles=[ROLE_READ], public=True))
        return token
    if not 0 < len(asked.name.strip()) <= _LONGEST_NAME:
        raise InvalidInput(f"name the token after its holder, in at most {_LONGEST_NAME} characters")
    if not asked.roles or not set(asked.roles) <= set(Role.values()) - {ROLE_UNSPECIFIED}:
        raise InvalidInput("give the token at least one known role")
    token.MergeFrom(Token(name=asked.name.strip(), roles=sorted(set(asked.roles))))
    return token


def replaces(new: Token, old: Token) -> bool:
    """Returns whether two allowances are for the same callers and the same repository."""
    return new.public and old.public and new.repositories == old.repositories


def _require_one_name(allowance: Token) -> None:
    if len(allowance.repositories) > 1 or "*" in allowance.repositories[0]:
        raise InvalidInput("allow one repository at a time, by its name and not by a pattern")
