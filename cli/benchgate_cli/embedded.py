"""All four services inside a command."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchgate_cli.data_folder import DataFolder


@contextmanager
def embedded_services(path: Path) -> Iterator[str]:
    """The address at which the folder's services answer."""
    folder = DataFolder(path)
    with folder.turn() as served_at:
        if served_at:
            yield served_at
            return
        # Loading the engine takes half a second, which a command that found a server is spared.
        from benchgate.bus.local import LocalBus
        from benchgate.runtime.host import Host
        from benchgate.store import Database, Store
        from benchgate_cli.services import install_services

        host = Host(Store(Database.embedded(folder.database)), LocalBus(), sweep_seconds=0)
        try:
            install_services(host)
            host.start()
            yield host.local_address
        finally:
            host.stop()
