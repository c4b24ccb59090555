"""What a token's fields mean."""

import time

from benchgate.v1.tokens_pb2 import Token


def is_allowance(token: Token) -> bool:
    """Returns whether the token lets callers in without a secret."""
    return token.public or token.HasField("jobs")


def is_working(token: Token) -> bool:
    return not (token.revoked or token.suspended or has_expired(token))


def has_expired(token: Token) -> bool:
    return 0 < token.expire_time.seconds <= time.time()


def holder_of(token: Token) -> str:
    """Returns what a refusal calls the caller."""
    return f"this job ({token.job.description})" if token.HasField("job") else f"token {token.name!r}"


def where_roles_come_from(token: Token) -> str:
    """Returns the end of a refusal that names a role."""
    return ", and docs/oidc.md says which jobs get one" if token.HasField("job") else ""
