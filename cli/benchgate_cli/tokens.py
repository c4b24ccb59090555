"""What `benchgate token` and `benchgate allow` share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from google.protobuf.json_format import MessageToDict

from benchgate.client.tokens import TokenClient
from benchgate.report.words import role_word
from benchgate.v1.tokens_pb2 import Token
from benchgate_cli.session import Session


@contextmanager
def token_client(session: Session) -> Iterator[TokenClient]:
    with session.connect() as client:
        yield TokenClient(client)


def describe(token: Token) -> dict[str, Any]:
    """Returns a token as `--json` shows it."""
    details = {
        name: MessageToDict(
            getattr(token, name), preserving_proto_field_name=True, always_print_fields_with_no_presence=True
        )
        for name in ("jobs", "job")
        if token.HasField(name)
    }
    return {
        "id": token.id,
        "name": token.name,
        "roles": [role_word(role) for role in token.roles],
        "repositories": list(token.repositories),
        "created": token.create_time.ToJsonString() if token.HasField("create_time") else None,
        "expires": token.expire_time.ToJsonString() if token.HasField("expire_time") else None,
        "revoked": token.revoked,
        "suspended": token.suspended,
    } | details


def ending(token: dict[str, Any]) -> str:
    """Returns how or when a described token ends."""
    return next(
        (state for state in ("revoked", "suspended") if token[state]), (token["expires"] or "never")[:10]
    )
