"""The gate service: merge checks and acknowledgements."""

from benchgate.runtime.host import Host
from benchgate_gate.admin import service as admin
from benchgate_gate.checks import service
from benchgate_gate.query import alerts, history, runs


def install(host: Host) -> None:
    service.install(host)
    history.install(host)
    runs.install(host)
    alerts.install(host)
    admin.install(host)
