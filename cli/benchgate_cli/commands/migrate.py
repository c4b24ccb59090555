"""`benchgate migrate`."""

import os
from contextlib import closing

import click

from benchgate.errors import InvalidInput
from benchgate.store.audit import check_on_opening
from benchgate.store.migrate import migrate
from benchgate.store.tokens import TokenTable, secret_hash
from benchgate.v1.tokens_pb2 import ROLE_ADMIN, Token
from benchgate_cli.backing import Backing, backing_options, open_database

_ADMIN_TOKEN = "BENCHGATE_ADMIN_TOKEN"
# Tokens are stored under a fast hash, so they must be beyond guessing: 128 bits in hexadecimal.
_SHORTEST_TOKEN = 32


@click.command()
@backing_options
def command(backing: Backing) -> None:
    """Bring a store's tables up to date.

    If BENCHGATE_ADMIN_TOKEN is set, it becomes an admin token for all repositories, unless the store knows it.
    """
    secret = os.environ.get(_ADMIN_TOKEN, "").strip()
    if secret and not (len(secret) >= _SHORTEST_TOKEN and secret.isascii() and secret.isprintable()):
        raise InvalidInput(
            f"{_ADMIN_TOKEN} needs at least {_SHORTEST_TOKEN} random ASCII characters; "
            "`openssl rand -hex 32` makes them"
        )
    with open_database(backing) as (database, _), closing(database):
        check_on_opening(database)
        for name in migrate(database):
            click.echo(f"Applied {name}")
        click.echo("The store is up to date.")
        if secret:
            _register_admin(TokenTable(database), secret)


def _register_admin(tokens: TokenTable, secret: str) -> None:
    known = tokens.by_hash().get(secret_hash(secret))
    if not known:
        tokens.add(secret, Token(name="admin", roles=[ROLE_ADMIN], repositories=["*"]))
        click.echo(f"Registered {_ADMIN_TOKEN} as an admin token.")
    elif known.revoked:
        click.echo(f"{_ADMIN_TOKEN} was revoked, and stays so.")
    elif known.suspended:
        click.echo(
            f"{_ADMIN_TOKEN} came from a backup, and stays suspended; set a new secret, and run this again."
        )
