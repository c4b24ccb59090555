"""`benchgate allow`."""

import click

from benchgate.errors import InvalidInput
from benchgate.model.tokens import is_allowance
from benchgate.report.text import text_table
from benchgate.report.words import printable
from benchgate.v1 import tokens_pb2 as pb
from benchgate_cli import options
from benchgate_cli.commands.token import resume
from benchgate_cli.output import print_answer
from benchgate_cli.session import Session
from benchgate_cli.tokens import describe, ending, token_client

_repository_argument = click.argument("repository", required=False)


@click.group()
def command() -> None:
    """Let callers in without a stored secret. This takes an admin of all repositories.

    From a store's first allowance on, all that it does not allow needs a token.
    """


command.add_command(resume)


@command.command()
@_repository_argument
@options.json_option
@options.session_options()
def public(repository: str | None, as_json: bool, session: Session) -> None:
    """Let anybody read REPOSITORY, by default this one: its pages, checks, history and alerts."""
    allowance = pb.Token(public=True, repositories=[repository or session.workspace.repository])
    with token_client(session) as service:
        made = service.create(allowance).token
    text = f"Anybody may now read {made.repositories[0]}. To undo it: benchgate allow withdraw {made.id}"
    print_answer(as_json, describe(made), printable(text))


@command.command("list")
@options.json_option
@options.session_options()
def list_allowances(as_json: bool, session: Session) -> None:
    """List the allowances that have not been withdrawn."""
    with token_client(session) as service:
        allowances = [describe(each) for each in service.tokens() if is_allowance(each) and not each.revoked]
    rows = [
        {"id": each["id"], "repository": each["repositories"][0], "for": each["name"]}
        | {"created": each["created"][:10], "ends": ending(each)}
        for each in allowances
    ]
    print_answer(
        as_json, {"allowances": allowances}, text_table(rows) if rows else "There are no allowances."
    )


@command.command()
@click.argument("allowance_id", metavar="ID")
@options.session_options()
def withdraw(allowance_id: str, session: Session) -> None:
    """Withdraw an allowance. Every service refuses its callers within a second."""
    with token_client(session) as service:
        if allowance_id not in (each.id for each in service.tokens() if is_allowance(each)):
            raise InvalidInput("there is no allowance with that id; `benchgate allow list` shows the ids")
        ended = service.revoke(allowance_id)
    click.echo(printable(f"Withdrew {ended.id} ({ended.name}, {ended.repositories[0]})."))
