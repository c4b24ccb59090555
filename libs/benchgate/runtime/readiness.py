"""Keeps the health service true to whether the store and the bus answer."""

import logging
from concurrent.futures import ThreadPoolExecutor
from threading import Thread

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from benchgate.errors import Damaged, InvalidInput
from benchgate.runtime.host import Host
from benchgate.store.audit import check_detached

logger = logging.getLogger(__name__)

# A liveness probe asks for this name. A restart would not bring a dependency back, so it stays SERVING.
LIVENESS = "liveness"
_PERIOD_SECONDS = 1.0


def watch_readiness(host: Host) -> None:
    host.health.set(LIVENESS, health_pb2.HealthCheckResponse.SERVING)

    def loop() -> None:
        was = ""
        while not host.stopping.wait(_PERIOD_SECONDS):
            down = _trouble(host)
            host.report_readiness(not down)
            if down != was:
                logger.warning(f"not ready: {down}" if down else "ready again")
            was = down

    thread = Thread(target=loop, name="readiness", daemon=True)
    thread.start()
    host.on_stop(thread.join)


def _trouble(host: Host) -> str:
    """Returns why the process is not ready, or "". While the store is damaged, it also has every call fail."""
    if not host.bus.is_connected():
        return "NATS is down"
    try:
        host.store.database.rows("SELECT 1")
        check_detached(host.store.database)  # a server can restart, and lose a part, under running services
        host.access.damage = ""
    except Damaged as error:
        host.access.damage = str(error)
    except Exception:  # this thread must outlive any failure
        return "ClickHouse is down"
    return host.access.damage


def serve_probes(host: Host, address: str) -> grpc.Server:
    """Starts a server for health alone, without TLS, which Kubernetes' gRPC probes cannot speak."""
    server = grpc.server(ThreadPoolExecutor(2, "probe"), options=[("grpc.so_reuseport", 0)])
    health_pb2_grpc.add_HealthServicer_to_server(host.health, server)
    try:
        server.add_insecure_port(address)
    except RuntimeError as error:
        raise InvalidInput(f"cannot listen on {address}: it may be in use") from error
    server.start()
    return server
