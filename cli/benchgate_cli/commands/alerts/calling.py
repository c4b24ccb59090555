"""What the subcommands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from benchgate.client import Client
from benchgate.client.alerts import AlertClient
from benchgate.client.history import HistoryClient
from benchgate.client.workspace import Overrides, Workspace
from benchgate.v1.history_pb2 import ListFindingsRequest
from benchgate.v1.trend_pb2 import Watch
from benchgate_cli import options, watching
from benchgate_cli.output import print_json
from benchgate_cli.session import connect


def common_options(function: options.Command) -> options.Command:
    return options.json_option(watching.repository_option(options.store_options(function)))


@contextmanager
def alert_client(
    overrides: Overrides, store: options.StoreOptions, *, scan: bool = False
) -> Iterator[AlertClient]:
    workspace = Workspace.here(overrides)
    repository = workspace.repository
    with connect(store, workspace) as client:
        if scan and not store.server:
            _catch_up(client, repository)
        yield AlertClient(client, repository)


def _catch_up(client: Client, repository: str) -> None:
    """Between embedded commands nothing watches."""
    HistoryClient(client).findings(ListFindingsRequest(watch=Watch(repository=repository), page_size=1))


def answer(as_json: bool, document: dict[str, Any], text: str) -> None:
    if as_json:
        print_json(document)
    else:
        click.echo(text)
