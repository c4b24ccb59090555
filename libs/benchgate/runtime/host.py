"""Runs services in one process, behind one gRPC server."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Event, Thread
from typing import Any

import grpc
from google.protobuf.descriptor import FileDescriptor
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from benchgate.bus import Bus
from benchgate.errors import InvalidInput, Unavailable
from benchgate.runtime.errors import ErrorInterceptor
from benchgate.store import Store

logger = logging.getLogger(__name__)

# Waiting checks and subscriptions each hold a thread. Past this many calls, one is refused as retryable.
_MAX_CALLS = 512
_MAX_MESSAGE_BYTES = 64 << 20
_DRAIN_SECONDS = 20.0


class Host:
    """What a service is given to install itself."""

    def __init__(self, store: Store, bus: Bus, sweep_seconds: float) -> None:
        self.store = store
        self.bus = bus
        self.sweep_seconds = sweep_seconds  # 0 turns off everything that polls the store
        self.stopping = Event()
        self._threads: list[Thread] = []
        self._on_stop: list[Callable[[], None]] = []
        self._service_names = [health.SERVICE_NAME, reflection.SERVICE_NAME]
        self._health = health.HealthServicer()
        self._server = grpc.server(
            ThreadPoolExecutor(_MAX_CALLS, "rpc"),
            interceptors=[ErrorInterceptor()],
            maximum_concurrent_rpcs=_MAX_CALLS,
            # Without so_reuseport=0 a second server would share a used port in silence.
            options=[("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", _MAX_MESSAGE_BYTES)],
        )

    def serve(self, file: FileDescriptor, add: Callable[[Any, grpc.Server], None], servicer: object) -> None:
        add(servicer, self._server)
        self._service_names += [service.full_name for service in file.services_by_name.values()]

    def lead_periodically(self, role: str, work: Callable[[], None]) -> None:
        """Runs `work` once per sweep, in whichever process holds the role."""

        def loop() -> None:
            while not self.stopping.wait(self.sweep_seconds):
                try:
                    if self.bus.leads(role):
                        work()
                except Unavailable as error:
                    logger.warning("%s: %s", role, error)
                except Exception:
                    logger.exception("%s failed", role)

        if self.sweep_seconds:
            self._threads.append(Thread(target=loop, name=role, daemon=True))

    def on_stop(self, callback: Callable[[], None]) -> None:
        self._on_stop.append(callback)

    def start(self, address: str) -> int:
        """Starts listening, and returns the port."""
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        reflection.enable_server_reflection(self._service_names, self._server)
        for name in ("", *self._service_names):
            self._health.set(name, health_pb2.HealthCheckResponse.SERVING)
        try:
            port = self._server.add_insecure_port(address)
        except RuntimeError as error:
            raise InvalidInput(f"cannot listen on {address}, which may be in use; pick another") from error
        self._server.start()
        for thread in self._threads:
            thread.start()
        return port

    def stop(self) -> None:
        """Lets running calls and handlers finish, then closes the bus and the store."""
        self._health.enter_graceful_shutdown()
        self.stopping.set()
        for callback in self._on_stop:
            callback()
        self._server.stop(_DRAIN_SECONDS).wait()
        for thread in self._threads:
            if thread.is_alive():
                thread.join()
        self.bus.close()
        self.store.close()
