"""The four services, by name."""

import pkgutil
from collections.abc import Iterable
from importlib import import_module

from benchgate.runtime.host import Host

SERVICES = ("ingest", "analysis", "gate", "alert")


def install_services(host: Host, names: Iterable[str] = SERVICES) -> None:
    """A service, and each part of it that is a subpackage, installs itself through its `service` module."""
    for name in names:
        package = import_module(f"benchgate_{name}")
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if module.name.endswith(".service"):
                import_module(module.name).install(host)
