"""`benchgate archive`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchgate.client.archive.syncing import Archive, open_place, request_from_now
from benchgate.errors import Forbidden
from benchgate.model.identity import is_proposal
from benchgate.report.words import count_of, printable
from benchgate.v1.archive_pb2 import ARCHIVE_SCOPE_EVERYTHING
from benchgate_cli import options
from benchgate_cli.session import Session


@click.group()
def command() -> None:
    """Move a history between a store and an archive, or thin the archive.

    Any command with --archive keeps the embedded store up to date by itself.
    """


@command.command()
@options.repository_option
def load(session: Session) -> None:
    """Load what the archive has into the store, or into a server with an admin's token."""
    with _opened(session) as archive, replace(session, archive="").connect() as client:
        archive.place.require_started()
        added = archive.load_into(client)
    _tell(f"Loaded {count_of(added, 'new upload')} from {_describe(archive)}.")


@command.command()
@options.repository_option
def write(session: Session) -> None:
    """Write the watched branches' runs and all decisions to the archive, from the store or a server.

    Runs that were made outside CI go too.
    """
    _refuse_proposal(session)
    with _opened(session) as archive, replace(session, archive="").connect() as client:
        request = request_from_now(ARCHIVE_SCOPE_EVERYTHING, of_server=bool(session.server))
        written = archive.exchange(client, request)
    _tell(f"Wrote {count_of(written, 'file')} to {_describe(archive)}.")


@command.command()
@click.option(
    "--keep-samples-days",
    type=click.FloatRange(0, 36500),
    required=True,
    metavar="N",
    help="Drop the raw samples and profiles of runs that were measured longer ago.",
)
@options.repository_option
def thin(keep_samples_days: float, session: Session) -> None:
    """Drop old raw samples and profiles for good, and keep each result's value.

    Jobs may go on writing meanwhile. Main's first and latest five commits are spared.
    """
    from benchgate.archive.thinning import thinned  # it needs NumPy

    _refuse_proposal(session)
    before = datetime.now(UTC) - timedelta(days=keep_samples_days)
    with _opened(session) as archive:
        place = archive.place
        place.require_started()
        files = dict(thinned(lambda: place.read(archive.names), before))
        if files:
            place.write(list(files.values()), replacing=files)
    _tell(f"Thinned {count_of(len(files), 'file')} of {_describe(archive)}.")


@contextmanager
def _opened(session: Session) -> Iterator[Archive]:
    if not session.archive:
        raise click.UsageError("name the archive with --archive, or BENCHGATE_ARCHIVE")
    with TemporaryDirectory(prefix="benchgate-archive-") as folder:
        place = open_place(session.archive, session.workspace, Path(folder, "mirror.git"))
        yield Archive(place, session.workspace.repository)


def _refuse_proposal(session: Session) -> None:
    if (job := session.workspace.job) and is_proposal(job):
        raise Forbidden(
            "a pull request's job may not write to the archive; run this in a job of the default branch"
        )


def _describe(archive: Archive) -> str:
    return f"{archive.place.title}, which has {count_of(len(archive.names), 'file')}"


def _tell(text: str) -> None:
    click.echo(printable(text))
