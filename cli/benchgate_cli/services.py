"""The four services, by name."""

import pkgutil
from collections.abc import Iterable
from importlib import import_module
from types import ModuleType

from benchgate.runtime.host import Host

SERVICES = ("ingest", "analysis", "gate", "alert")


def service_modules(name: str) -> list[ModuleType]:
    """A service, and each part of it that is a subpackage, has a `service` module with an `install`."""
    package = import_module(f"benchgate_{name}")
    modules = pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
    return [import_module(module.name) for module in modules if module.name.endswith(".service")]


def install_services(host: Host, names: Iterable[str] = SERVICES) -> None:
    for name in names:
        for module in service_modules(name):
            module.install(host)
