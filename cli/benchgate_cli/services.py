"""The four services, by name and inside a command."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import benchgate_alert
import benchgate_analysis
import benchgate_gate
import benchgate_ingest
from benchgate.bus.local import LocalBus
from benchgate.runtime.host import Host
from benchgate.store import Store

SERVICES = {
    "ingest": benchgate_ingest.install,
    "analysis": benchgate_analysis.install,
    "gate": benchgate_gate.install,
    "alert": benchgate_alert.install,
}


def install_services(host: Host, names: Iterable[str] = SERVICES) -> None:
    for name in names:
        SERVICES[name](host)


@contextmanager
def serving_locally(store: Store) -> Iterator[str]:
    """Yields the private address of all four services. The block's end closes the store."""
    host = Host(store, LocalBus(), sweep_seconds=0)
    try:
        install_services(host)
        host.start()
        yield host.local_address
    finally:
        host.stop()
