"""`benchgate token`."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

import click

from benchgate.report.text import text_table
from benchgate.report.words import printable, role_word
from benchgate.v1 import tokens_pb2 as pb
from benchgate.v1.tokens_pb2_grpc import TokenServiceStub
from benchgate_cli import options
from benchgate_cli.output import print_answer, print_json, say
from benchgate_cli.session import Session

_ROLES = {role_word(role): role for role in pb.Role.values() if role}
_CALL_SECONDS = 30.0


@click.group()
def command() -> None:
    """Create, list, revoke and resume access tokens. A client sends the one in BENCHGATE_TOKEN."""


@command.command()
@click.argument("name")
@click.option(
    "--role",
    "roles",
    type=click.Choice(list(_ROLES)),
    multiple=True,
    required=True,
    help="What it may do; every role may also read. Repeatable.",
)
@click.option(
    "--repo",
    "repositories",
    metavar="PATTERN",
    multiple=True,
    help="The repositories that it is for, or '*' for all. Repeatable.  [default: this repository]",
)
@click.option(
    "--expires-days",
    type=click.IntRange(1, 36500),
    metavar="N",
    help="End it after this long.  [default: never]",
)
@options.json_option
@options.session_options()
def create(
    name: str,
    roles: tuple[str, ...],
    repositories: tuple[str, ...],
    expires_days: int | None,
    as_json: bool,
    session: Session,
) -> None:
    """Print a new token for the person or job NAME.

    From a store's first token on, every call over the network needs one.
    """
    token = pb.Token(
        name=name,
        roles=[_ROLES[role] for role in roles],
        repositories=repositories or [session.workspace.repository],
    )
    if expires_days:
        token.expire_time.FromDatetime(datetime.now(UTC) + timedelta(days=expires_days))
    with _service(session) as service:
        made = service.CreateToken(pb.CreateTokenRequest(token=token), timeout=_CALL_SECONDS)
    if as_json:
        print_json(_describe(made.token) | {"token": made.secret})
    else:
        say(
            f"Made token {made.token.id} for {', '.join(made.token.repositories)}. It is shown only this once:"
        )
        click.echo(made.secret)


@command.command("list")
@options.json_option
@options.session_options()
def list_tokens(as_json: bool, session: Session) -> None:
    """List the tokens, without their secrets."""
    with _service(session) as service:
        listed = service.ListTokens(pb.ListTokensRequest(), timeout=_CALL_SECONDS)
    tokens = list(map(_describe, listed.tokens))
    rows = [
        {"id": each["id"], "name": each["name"], "roles": ", ".join(each["roles"])}
        | {"repositories": ", ".join(each["repositories"]), "created": each["created"][:10]}
        | {"ends": _ending(each)}
        for each in tokens
    ]
    text = text_table(rows) if rows else "There are no tokens, so `serve` listens on loopback only."
    print_answer(as_json, {"tokens": tokens}, text)


@command.command()
@click.argument("token_id", metavar="ID")
@options.session_options()
def revoke(token_id: str, session: Session) -> None:
    """Revoke a token for good. Every service refuses it within a second."""
    with _service(session) as service:
        token = service.RevokeToken(pb.RevokeTokenRequest(id=token_id), timeout=_CALL_SECONDS).token
    click.echo(printable(f"Revoked {token.id} ({token.name})."))


@command.command()
@click.argument("token_ids", metavar="ID...", nargs=-1, required=True)
@options.session_options()
def resume(token_ids: tuple[str, ...], session: Session) -> None:
    """Let tokens that were restored from a backup work again."""
    with _service(session) as service:
        for token_id in token_ids:
            token = service.ResumeToken(pb.ResumeTokenRequest(id=token_id), timeout=_CALL_SECONDS).token
            click.echo(printable(f"Resumed {token.id} ({token.name})."))


@contextmanager
def _service(session: Session) -> Iterator[TokenServiceStub]:
    with session.connect() as client, client.calling("gate") as channel:
        yield TokenServiceStub(channel)


def _describe(token: pb.Token) -> dict[str, Any]:
    return {
        "id": token.id,
        "name": token.name,
        "roles": [role_word(role) for role in token.roles],
        "repositories": list(token.repositories),
        "created": token.create_time.ToJsonString(),
        "expires": token.expire_time.ToJsonString() if token.HasField("expire_time") else None,
        "revoked": token.revoked,
        "suspended": token.suspended,
    }


def _ending(token: dict[str, Any]) -> str:
    return next(
        (state for state in ("revoked", "suspended") if token[state]), (token["expires"] or "never")[:10]
    )
