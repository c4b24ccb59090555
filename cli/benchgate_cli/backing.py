"""Opens the store itself, for the commands that operate a deployment."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import click

from benchgate.client.workspace import Overrides, Workspace
from benchgate.errors import InvalidInput
from benchgate.store import Database
from benchgate_cli import options
from benchgate_cli.data_folder import DataFolder
from benchgate_cli.session import data_folder


@dataclass(frozen=True, slots=True)
class Backing:
    data: Path | None = None
    clickhouse_url: str = ""


backing_options = options.option_group(
    "backing",
    Backing,
    options.data_option,
    click.option(
        "--clickhouse-url",
        metavar="URL",
        envvar="BENCHGATE_CLICKHOUSE_URL",
        show_envvar=True,
        help="A ClickHouse server, in place of the embedded store.",
    ),
)


@contextmanager
def open_database(backing: Backing) -> Iterator[tuple[Database, DataFolder | None]]:
    """The database and, when it is embedded, the folder that this process now holds."""
    if backing.clickhouse_url:
        yield Database.server(backing.clickhouse_url), None
        return
    folder = DataFolder(data_folder(options.StoreOptions(data=backing.data), Workspace.here(Overrides())))
    with folder.turn() as served_at:
        if served_at:
            raise InvalidInput(f"{folder.path} is already served by `benchgate serve`; stop that first")
        yield Database.embedded(folder.database), folder
