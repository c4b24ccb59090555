"""All services, on a store other than the worker's own."""

import subprocess
from contextlib import contextmanager

from benchgate.bus.local import LocalBus
from benchgate.runtime.host import Host
from benchgate.store import Database, Store
from benchgate.store.server import Server
from benchgate_cli.services import install_services
from tests.support.project import BENCHGATE


@contextmanager
def served(url, sweep_seconds=0, **settings):
    host = Host(Store(Database.server(Server(url))), LocalBus(), sweep_seconds)
    vars(host).update(settings)
    install_services(host)
    host.address = f"127.0.0.1:{host.listen('127.0.0.1:0')}"
    host.start()
    try:
        yield host
    finally:
        host.stop()


@contextmanager
def serving(project, *options):
    """`benchgate serve` on the project's embedded store: its process, and its address."""
    command = [*BENCHGATE, "serve", "--listen", "127.0.0.1:0", *options]
    with subprocess.Popen(command, cwd=project.folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server, server.stdout.readline().split()[-1]
        finally:
            server.kill()
