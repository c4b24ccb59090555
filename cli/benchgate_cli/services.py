"""The four services, by name."""

from collections.abc import Iterable
from importlib import import_module

from benchgate.runtime.host import Host

SERVICES = ("ingest", "analysis", "gate", "alert")


def install_services(host: Host, names: Iterable[str] = SERVICES) -> None:
    for name in names:
        import_module(f"benchgate_{name}.service").install(host)
