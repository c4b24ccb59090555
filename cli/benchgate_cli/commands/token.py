"""`benchgate token`."""

from datetime import UTC, datetime, timedelta

import click

from benchgate.model.tokens import is_allowance
from benchgate.report.text import text_table
from benchgate.report.words import printable, role_word
from benchgate.v1 import tokens_pb2 as pb
from benchgate_cli import options
from benchgate_cli.output import print_answer, print_json, say
from benchgate_cli.session import Session
from benchgate_cli.tokens import describe, ending, token_client

_ROLES = {role_word(role): role for role in pb.Role.values() if role}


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
    with token_client(session) as service:
        made = service.create(token)
    if as_json:
        print_json(describe(made.token) | {"token": made.secret})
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
    with token_client(session) as service:
        listed = service.tokens()
    tokens = [describe(each) for each in listed if not is_allowance(each)]
    rows = [
        {"id": each["id"], "name": each["name"], "roles": ", ".join(each["roles"])}
        | {"repositories": ", ".join(each["repositories"]), "created": each["created"][:10]}
        | {"ends": ending(each)}
        for each in tokens
    ]
    none = "; see `benchgate allow list`." if listed else ", so `serve` listens on loopback only."
    text = text_table(rows) if rows else f"There are no tokens{none}"
    print_answer(as_json, {"tokens": tokens}, text)


@command.command()
@click.argument("token_id", metavar="ID")
@options.session_options()
def revoke(token_id: str, session: Session) -> None:
    """Revoke a token for good. Every service refuses it within a second."""
    with token_client(session) as service:
        token = service.revoke(token_id)
    click.echo(printable(f"Revoked {token.id} ({token.name})."))


@command.command()
@click.argument("token_ids", metavar="ID...", nargs=-1, required=True)
@options.session_options()
def resume(token_ids: tuple[str, ...], session: Session) -> None:
    """Let tokens or allowances that were restored from a backup work again."""
    with token_client(session) as service:
        for token_id in token_ids:
            token = service.resume(token_id)
            click.echo(printable(f"Resumed {token.id} ({token.name})."))


@command.command()
@options.json_option
@options.session_options()
def whoami(as_json: bool, session: Session) -> None:
    """Show who the server takes this command for, and what it may do."""
    with token_client(session) as service:
        caller = service.caller()
    token = describe(caller.token) if caller.HasField("token") else None
    text = (
        printable(f"{token['name']}: {', '.join(token['roles'])} for {', '.join(token['repositories'])}")
        if token
        else "This store needs no token here, so this command may do anything."
    )
    print_answer(as_json, {"token": token, "public_repositories": list(caller.public_repositories)}, text)
