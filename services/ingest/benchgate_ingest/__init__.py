"""The ingest service: validates and stores runs and the commit graph."""

from benchgate.runtime.host import Host
from benchgate_ingest import archiving, retention, service


def install(host: Host) -> None:
    service.install(host)
    archiving.install(host)
    retention.install(host)
