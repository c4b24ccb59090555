"""The options and the client that the subcommands of `benchgate alerts` share."""

from collections.abc import Iterator
from contextlib import contextmanager

from benchgate.client.alerts import AlertClient
from benchgate.client.history import HistoryClient
from benchgate.v1.history_pb2 import ListFindingsRequest
from benchgate.v1.trend_pb2 import Watch
from benchgate_cli import options
from benchgate_cli.help import Command
from benchgate_cli.session import Session


def common_options(function: Command) -> Command:
    return options.json_option(options.repository_option(function))


@contextmanager
def alert_client(session: Session, *, scan: bool = False) -> Iterator[AlertClient]:
    repository = session.workspace.repository
    with session.connect() as client:
        if scan and not session.server:
            # Between embedded commands nothing watches, and asking for findings makes it catch up.
            HistoryClient(client).findings(
                ListFindingsRequest(watch=Watch(repository=repository), page_size=1)
            )
        yield AlertClient(client, repository)
