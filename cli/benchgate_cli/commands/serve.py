"""`benchgate serve`."""

import ipaddress
import logging
import signal
from contextlib import ExitStack
from pathlib import Path
from threading import Event

import click

from benchgate.bus import Bus
from benchgate.bus.local import LocalBus
from benchgate.client.workspace import Overrides, Workspace
from benchgate.errors import InvalidInput
from benchgate.runtime.host import Host
from benchgate.store import Database, Store
from benchgate_cli import options
from benchgate_cli.data_folder import DataFolder
from benchgate_cli.services import SERVICES, install_services
from benchgate_cli.session import data_folder


@click.command()
@click.argument("service", type=click.Choice(SERVICES), required=False)
@click.option(
    "--listen",
    metavar="HOST:PORT",
    default="127.0.0.1:7420",
    show_default=True,
    help="Where to serve gRPC. Port 0 takes a free one.",
)
@options.data_option
@click.option(
    "--clickhouse-url",
    metavar="URL",
    envvar="BENCHGATE_CLICKHOUSE_URL",
    show_envvar=True,
    help="A ClickHouse server, in place of the embedded store.",
)
@click.option(
    "--nats-url",
    metavar="URL",
    envvar="BENCHGATE_NATS_URL",
    show_envvar=True,
    help="A NATS server with JetStream, in place of the in-process bus.",
)
@click.option(
    "--sweep-seconds",
    type=click.FloatRange(0),
    default=30.0,
    show_default=True,
    envvar="BENCHGATE_SWEEP_SECONDS",
    show_envvar=True,
    help="How often to look in the store for work that the bus lost; 0 for never.",
)
def command(
    service: str | None,
    listen: str,
    data: Path | None,
    clickhouse_url: str | None,
    nats_url: str | None,
    sweep_seconds: float,
) -> None:
    """Serve the gRPC API: all four services in one process, or one SERVICE of a cluster."""
    host_name = _loopback_host(listen)
    if service and not (clickhouse_url and nats_url):
        raise InvalidInput(
            f"{service} alone needs BENCHGATE_CLICKHOUSE_URL and BENCHGATE_NATS_URL to reach the others"
        )
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s", force=True)
    stop = Event()
    with ExitStack() as stack:
        folder = None
        if clickhouse_url:
            database = Database.server(clickhouse_url)
        else:
            folder = DataFolder(data_folder(options.StoreOptions(data=data), Workspace.here(Overrides())))
            if other := stack.enter_context(folder.turn()):
                raise InvalidInput(f"{folder.path} is already served at {other}")
            database = Database.embedded(folder.database)
        host = Host(Store(database), _bus(nats_url), sweep_seconds)
        stack.callback(host.stop)
        install_services(host, [service] if service else SERVICES)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        address = f"{host_name}:{host.start(listen)}"
        if folder:
            folder.announce(address)
        click.echo(f"Serving {service or 'all services'} at {address}")
        stop.wait()


def _bus(nats_url: str | None) -> Bus:
    if not nats_url:
        return LocalBus()
    from benchgate.bus.jetstream import JetStreamBus

    return JetStreamBus(nats_url)


def _loopback_host(listen: str) -> str:
    host, _, port = listen.rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise InvalidInput(f"--listen {listen} is not HOST:PORT, such as 127.0.0.1:7420")
    try:
        is_loopback = host == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        is_loopback = False
    if not is_loopback:
        raise InvalidInput(
            f"--listen {listen} is not a loopback address, and the server has no access tokens to keep "
            "others out; listen on 127.0.0.1"
        )
    return host
