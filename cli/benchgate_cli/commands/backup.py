"""`benchgate backup`."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import BinaryIO

import click

from benchgate.errors import InvalidInput
from benchgate.store.backup import create_backup, restore_backup
from benchgate_cli.backing import Backing, backing_options, open_database
from benchgate_cli.output import say


@click.group()
def command() -> None:
    """Write the whole store to a file, or load it back. This also moves a store to a cluster and back."""


@command.command()
@click.argument("path", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
@backing_options
def create(path: Path, backing: Backing) -> None:
    """Write a backup to the new file PATH, or with - to standard output.

    A cluster's services may go on working. The file holds subscriptions' secrets, so keep it private.
    """
    with _destination(path) as sink, open_database(backing) as (database, folder), closing(database):
        for table in create_backup(database, sink):
            say(f"Wrote {table}")
    say(f"The backup of {folder.path if folder else 'the ClickHouse server'} is complete.")


@command.command()
@click.argument("path", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@backing_options
def restore(path: Path, backing: Backing) -> None:
    """Load the backup PATH into an empty store. If this is interrupted, run it again."""
    with open_database(backing) as (database, _), closing(database):
        for table in restore_backup(database, path):
            say(f"Loaded {table}")
    say("The restore is complete.")


@contextmanager
def _destination(path: Path) -> Iterator[BinaryIO]:
    """A file gets its name only when it is whole and on disk."""
    if str(path) == "-":
        yield sys.stdout.buffer
        return
    if path.exists():
        raise InvalidInput(f"{path} exists; give the backup a new name")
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
