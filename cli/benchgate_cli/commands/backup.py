"""`benchgate backup`."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import BinaryIO

import click

from benchgate.client import Client
from benchgate.errors import InvalidInput
from benchgate.store.backup import create_backup, restore_backup
from benchgate.store.tokens import TokenTable
from benchgate.v1.backups_pb2 import CreateBackupRequest
from benchgate.v1.backups_pb2_grpc import BackupServiceStub
from benchgate_cli.backing import AlreadyServed, Backing, backing_options, open_database
from benchgate_cli.output import say


@click.group()
def command() -> None:
    """Write the whole store to a file, or load it back. This also moves a store to a cluster and back."""


@command.command()
@click.argument("path", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
@backing_options
def create(path: Path, backing: Backing) -> None:
    """Write a backup to the new file PATH.

    With -, it goes to standard output. Services may go on working.
    The file holds subscriptions' secrets, so keep it private.
    """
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


@command.command()
@click.argument("path", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@backing_options
def restore(path: Path, backing: Backing) -> None:
    """Load the backup PATH into an empty store. If this is interrupted, run it again.

    Its tokens stay suspended until you resume them.
    """
    with open_database(backing) as (database, _), closing(database):
        restore_backup(database, path)
        suspended = sum(token.suspended for token in TokenTable(database).by_hash().values())
    say("The restore is complete.")
    if suspended:
        say(
            f"Its tokens are suspended ({suspended}), since any may have been revoked after the backup. "
            "See `benchgate token list`, and run `benchgate token resume ID` for each that is still wanted."
        )


@contextmanager
def _destination(path: Path) -> Iterator[BinaryIO]:
    """A file gets its name only when it is whole and on disk."""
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
