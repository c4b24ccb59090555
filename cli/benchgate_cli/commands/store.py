"""`benchgate migrate` and `benchgate backup`, which open the store itself."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import BinaryIO

import click

from benchgate.client import Client
from benchgate.errors import InvalidInput
from benchgate.store.audit import check_on_opening
from benchgate.store.backup import create_backup, restore_backup
from benchgate.store.migrate import migrate as apply_migrations
from benchgate.store.tokens import TokenTable, secret_hash
from benchgate.v1.backups_pb2 import CreateBackupRequest
from benchgate.v1.backups_pb2_grpc import BackupServiceStub
from benchgate.v1.tokens_pb2 import ROLE_ADMIN, Token
from benchgate_cli import options
from benchgate_cli.backing import AlreadyServed, Backing, backing_options, open_database
from benchgate_cli.output import say

_ADMIN_TOKEN = "BENCHGATE_ADMIN_TOKEN"
# Tokens are stored under a fast hash, so they must be beyond guessing: 128 bits in hexadecimal.
_SHORTEST_TOKEN = 32


@click.command()
@backing_options
def migrate(backing: Backing) -> None:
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
        for name in apply_migrations(database):
            click.echo(f"Applied {name}")
        click.echo("The store is up to date.")
        if secret:
            _register_admin(TokenTable(database), secret)
    backing.catch_up()


@click.group()
def backup() -> None:
    """Write the whole store to a file, or load it back. This also moves a store to a cluster and back."""


@backup.command()
@click.argument("path", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
@backing_options
def create(path: Path, backing: Backing) -> None:
    """Write a backup to the new file PATH.

    With -, it goes to standard output. Services may go on working.
    The file holds subscriptions' secrets, so keep it private.
    """
    backing.catch_up()
    with _destination(path) as sink:
        try:
            with open_database(backing) as (database, folder), closing(database):
                create_backup(database, sink)
        except AlreadyServed as served:
            folder = served.folder
            with Client(served.address) as client, client.calling("gate") as channel:
                parts = BackupServiceStub(channel).CreateBackup(CreateBackupRequest())
                sink.writelines(part.data for part in parts)
    say(f"The backup of {folder.path if folder else 'the ClickHouse server'} is complete.")


@backup.command()
@click.argument("path", type=options.EXISTING_FILE)
@backing_options
def restore(path: Path, backing: Backing) -> None:
    """Load the backup PATH into an empty store. If this is interrupted, run it again.

    Its tokens stay suspended until you resume them.
    """
    with open_database(backing) as (database, _), closing(database):
        restore_backup(database, path)
        suspended = sum(token.suspended for token in TokenTable(database).by_hash().values())
    backing.catch_up()
    say("The restore is complete.")
    if suspended:
        say(
            f"Its tokens are suspended ({suspended}), since any may have been revoked after the backup. "
            "See `benchgate token list` and `benchgate allow list`, "
            "and run `benchgate token resume ID` for each that is still wanted."
        )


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


@contextmanager
def _destination(path: Path) -> Iterator[BinaryIO]:
    """Yields the backup's output. A file gets its name only when it is whole and on disk."""
    if str(path) == "-":
        yield sys.stdout.buffer
        return
    if path.exists():
        raise InvalidInput(f"{path} exists; give the backup a new name")
    if not path.parent.is_dir():
        raise InvalidInput(f"there is no folder {path.parent}; make it first")
    partial = path.with_name(f"{path.name}.partial")
    try:
        partial.unlink(missing_ok=True)  # left by a backup that was killed
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as sink:
            yield sink
            sink.flush()
            os.fsync(sink.fileno())
        partial.rename(path)
    finally:
        partial.unlink(missing_ok=True)
