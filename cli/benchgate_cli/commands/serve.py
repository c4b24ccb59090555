"""`benchgate serve`."""

import signal
import time
from contextlib import ExitStack
from pathlib import Path

import click

from benchgate.bus import Bus
from benchgate.bus.local import LocalBus
from benchgate.errors import InvalidInput
from benchgate.model.addresses import Tls, check_public_url, split_address
from benchgate.runtime.host import Host
from benchgate.runtime.memory import share_one_heap, trim_when_idle
from benchgate.runtime.readiness import serve_probes, watch_readiness
from benchgate.store import Store
from benchgate_cli import options
from benchgate_cli.archiving import Archiving
from benchgate_cli.backing import Backing, backing_options, open_database, setting
from benchgate_cli.services import SERVICES, install_services
from benchgate_cli.session import Session

_USUAL_PORT = 7420
_TICK_SECONDS = 0.1
_USUAL_HTTP = "127.0.0.1:7421"


@click.command()
@click.argument("service", type=click.Choice(SERVICES), required=False)
@setting(
    "--listen",
    "Where to serve gRPC. Port 0 takes a free one.",
    metavar="HOST:PORT",
    default=f"127.0.0.1:{_USUAL_PORT}",
)
@setting(
    "--http",
    f"Where the gate serves the pages.  [default: {_USUAL_HTTP}; a free port if gRPC is not on {_USUAL_PORT}]",
    metavar="HOST:PORT",
)
@setting("--public-read", "Let anybody read the pages and their JSON. All else needs a token.", is_flag=True)
@setting("--probes", "Also serve the health service alone here, without TLS.", metavar="HOST:PORT")
@setting("--tls-cert", "Serve with TLS: the certificate chain, as PEM.", type=options.EXISTING_FILE)
@setting("--tls-key", "The certificate's private key.", type=options.EXISTING_FILE)
@backing_options
@setting("--nats-url", "NATS with JetStream, in place of the in-process bus.", metavar="URL")
@setting("--nats-ca", "The authority that signed NATS's certificate.", type=options.EXISTING_FILE)
@setting(
    "--sweep-seconds",
    "How often to look in the store for work that the bus lost; 0 for never.",
    type=click.FloatRange(0),
    default=30.0,
)
@setting(
    "--keep-samples-days",
    "Drop raw samples and profiles older than this, and keep each result's value; 0 keeps them for ever.",
    type=click.FloatRange(0, 36500),
    default=0.0,
)
def command(
    service: str | None,
    listen: str,
    http: str | None,
    public_read: bool,
    probes: str | None,
    tls_cert: Path | None,
    tls_key: Path | None,
    backing: Backing,
    nats_url: str | None,
    nats_ca: Path | None,
    sweep_seconds: float,
    keep_samples_days: float,
) -> None:
    """Serve the gRPC API and the pages: all four services in one process, or one SERVICE of a cluster.

    It serves this machine only, until `benchgate token create` has made a token or --public-read is given.
    """
    host_name, port = split_address(listen)
    check_public_url()
    if service and not (backing.clickhouse_url and nats_url):
        raise InvalidInput(
            f"{service} alone needs BENCHGATE_CLICKHOUSE_URL and BENCHGATE_NATS_URL to reach the others"
        )
    if bool(tls_cert) != bool(tls_key):
        raise InvalidInput("--tls-cert and --tls-key go together")
    tls = Tls(tls_cert, tls_key) if tls_cert and tls_key else None
    stop_signals: list[int] = []
    share_one_heap()
    backing.catch_up()
    with open_database(backing) as (database, folder), ExitStack() as stack:
        host = Host(Store(database), _bus(nats_url, nats_ca), sweep_seconds)
        stack.callback(host.stop)
        host.keep_samples_days = keep_samples_days
        if public_read:
            host.publish_pages()
        address = f"{host_name}:{host.listen(listen, tls)}"
        install_services(host, [service] if service else SERVICES)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda received, _: stop_signals.append(received))
        host.start()
        watch_readiness(host)
        trim_when_idle(host)
        if probes:
            stack.callback(serve_probes(host, probes).stop, 0)
        lines = [f"Serving {service or 'all services'} at {'https://' if tls else ''}{address}"]
        if service in (None, "gate"):
            from benchgate_gate.web.server import serving_pages

            # A second server has had to choose another port, and must not trip over the pages' next.
            http = http or (_USUAL_HTTP if port == _USUAL_PORT else "127.0.0.1:0")
            lines.append(f"Pages at {stack.enter_context(serving_pages(host, http, tls))}")
        if folder:
            folder.announce(host.local_address)
            if backing.archive:
                archiving = Archiving(backing.archive, Session().workspace, folder.path)
                stack.enter_context(archiving.following(host.local_address))
        click.echo("\n".join(lines))
        # A wait without an end would sleep through a signal that came as it began, or on another thread.
        while not stop_signals:
            time.sleep(_TICK_SECONDS)


def _bus(nats_url: str | None, ca_file: Path | None) -> Bus:
    if not nats_url:
        return LocalBus()
    from benchgate.bus.jetstream import JetStreamBus

    return JetStreamBus(nats_url, ca_file)
