"""Opens the store itself, for the commands that operate a deployment."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click

from benchgate.errors import InvalidInput
from benchgate.store import Database
from benchgate.store.server import Server
from benchgate_cli import options
from benchgate_cli.embedded import DataFolder
from benchgate_cli.help import Decorator, option_group
from benchgate_cli.session import Session

# It has no option, because other users of a machine can read a command line.
_PASSWORD = "BENCHGATE_CLICKHOUSE_PASSWORD"


class AlreadyServed(InvalidInput):
    def __init__(self, folder: DataFolder, address: str) -> None:
        super().__init__(f"{folder.path} is already served by `benchgate serve`; stop that first")
        self.folder, self.address = folder, address


@dataclass(frozen=True, slots=True)
class Backing:
    """Where the store is: a folder, or a ClickHouse server."""

    data: Path | None = None
    archive: str = ""
    clickhouse_url: str = field(default="", repr=False)
    clickhouse_ca: Path | None = None
    clickhouse_replicated: bool = False

    def catch_up(self) -> None:
        """Brings the embedded store up to date with the archive, if there is one."""
        if not self.archive:
            return
        if self.clickhouse_url:
            raise InvalidInput(
                "--archive is for the embedded store; give a server one with `benchgate archive load`"
            )
        with Session(data=self.data, archive=self.archive).connect():
            pass


def setting(name: str, help_text: str, **attributes: Any) -> Decorator:
    """An option that a BENCHGATE_ variable of the same name can set."""
    variable = "BENCHGATE_" + name.removeprefix("--").replace("-", "_").upper()
    return click.option(
        name, envvar=variable, show_envvar=True, show_default=True, help=help_text, **attributes
    )


backing_options = option_group(
    "backing",
    Backing,
    options.data_option,
    options.archive_option,
    setting(
        "--clickhouse-url",
        f"A ClickHouse server, in place of the embedded store. Its password is read from {_PASSWORD}.",
        metavar="URL",
    ),
    setting(
        "--clickhouse-ca", "The authority that signed ClickHouse's certificate.", type=options.EXISTING_FILE
    ),
    setting(
        "--clickhouse-replicated", "Use replicated tables, quorum writes and sequential reads.", is_flag=True
    ),
)


@contextmanager
def open_database(backing: Backing) -> Iterator[tuple[Database, DataFolder | None]]:
    """Yields the database and, when it is embedded, the folder that this process holds."""
    if backing.clickhouse_url:
        password = os.environ.get(_PASSWORD, "")
        server = Server(
            backing.clickhouse_url, password, backing.clickhouse_ca, backing.clickhouse_replicated
        )
        yield Database.server(server), None
        return
    if backing.clickhouse_replicated:
        raise InvalidInput("the embedded store cannot be replicated; set BENCHGATE_CLICKHOUSE_URL")
    folder = DataFolder(Session(data=backing.data).data_folder)
    with folder.turn() as served_at:
        if served_at:
            raise AlreadyServed(folder, served_at)
        yield Database.embedded(folder.database), folder
