"""The four services, by name."""

from collections.abc import Iterable

import benchgate_alert
import benchgate_analysis
import benchgate_gate
import benchgate_ingest
from benchgate.runtime.host import Host

SERVICES = {
    "ingest": benchgate_ingest.install,
    "analysis": benchgate_analysis.install,
    "gate": benchgate_gate.install,
    "alert": benchgate_alert.install,
}


def install_services(host: Host, names: Iterable[str] = SERVICES) -> None:
    for name in names:
        SERVICES[name](host)
