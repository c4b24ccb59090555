"""Connects a command to its services: a server, a running `serve`, or all four inside this process."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchgate.client import Client
from benchgate.client.workspace import Workspace
from benchgate_cli.github.publishing import has_github_token
from benchgate_cli.options import StoreOptions


def data_folder(store: StoreOptions, workspace: Workspace) -> Path:
    return (store.data or workspace.root / ".benchgate").resolve()


@contextmanager
def connect(store: StoreOptions, workspace: Workspace) -> Iterator[Client]:
    """Embedded, this holds the store, so a harness must run outside the block."""
    if store.server:
        with Client(store.server) as client:
            yield client
        return
    from benchgate_cli.embedded import embedded_services  # a CI job with a server need not have the engine

    with embedded_services(data_folder(store, workspace)) as address, Client(address) as client:
        if workspace.job and has_github_token() and workspace.head:
            from benchgate_cli.github.acks import restore_acknowledgements

            restore_acknowledgements(client, workspace)
        yield client
