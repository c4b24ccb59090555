"""Runs services in one process, behind one gRPC server."""

import fcntl
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from threading import Event, Thread
from typing import Any

import grpc
from google.protobuf.descriptor import FileDescriptor
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from benchgate.bus import Bus
from benchgate.errors import InvalidInput
from benchgate.model.addresses import Tls, is_loopback, split_address
from benchgate.runtime.access import Access
from benchgate.runtime.background import logging_failure
from benchgate.runtime.interceptor import CALL_THREADS, Interceptor
from benchgate.runtime.shares import UploadBudget
from benchgate.store import Store
from benchgate.store.tokens import TokenTable

_MAX_MESSAGE_BYTES = 64 << 20
_DRAIN_SECONDS = 20.0
# A call gives up the interpreter lock at each query. By default it would then wait 5 ms behind the analysis.
_SWITCH_SECONDS = 0.0003

_PREFIX = "benchgate-host-"
_NAME = "socket"


class Host:
    """One process's store, bus, gRPC server and periodic work, on which services install themselves."""

    def __init__(self, store: Store, bus: Bus, sweep_seconds: float) -> None:
        self.store = store
        self.bus = bus
        self.sweep_seconds = sweep_seconds  # 0 turns off everything that polls the store
        self.keep_samples_days = 0.0  # 0 keeps raw samples for ever
        self.stopping = Event()
        self.tokens = TokenTable(store.database)
        self.uploads = UploadBudget()
        self.access = Access(self.tokens)
        self._resources = ExitStack()
        self.local_address = self._resources.enter_context(private_socket(Path(gettempdir())))
        self._threads: list[Thread] = []
        self._on_stop: list[Callable[[], None]] = []
        self.service_names = [health.SERVICE_NAME, reflection.SERVICE_NAME]
        self.health = health.HealthServicer()
        self._server = grpc.server(
            ThreadPoolExecutor(CALL_THREADS, "rpc"),
            interceptors=[Interceptor(self.access, self.uploads)],
            maximum_concurrent_rpcs=CALL_THREADS,
            # Without so_reuseport=0 a second server would share a used port in silence.
            options=[
                ("grpc.so_reuseport", 0),
                ("grpc.max_receive_message_length", _MAX_MESSAGE_BYTES),
                ("grpc.max_metadata_size", 1 << 15),  # GitLab's OIDC token can list 200 groups
            ],
        )

    def serve(self, file: FileDescriptor, add: Callable[[Any, grpc.Server], None], servicer: object) -> None:
        add(servicer, self._server)
        self.service_names += [service.full_name for service in file.services_by_name.values()]

    def periodically(self, name: str, work: Callable[[], object]) -> None:
        """Runs `work` once per sweep, on a thread of its own."""

        def loop() -> None:
            while not self.stopping.wait(self.sweep_seconds):
                with logging_failure(name):
                    work()

        if self.sweep_seconds:
            self._threads.append(Thread(target=loop, name=name, daemon=True))

    def lead_periodically(self, role: str, work: Callable[[], object]) -> None:
        """Runs `work` once per sweep, in whichever process holds the role."""
        self.periodically(role, lambda: self.bus.leads(role) and work())

    def on_stop(self, callback: Callable[[], None]) -> None:
        self._on_stop.append(callback)

    def listen(self, address: str, tls: Tls | None = None) -> int:
        """Adds a network address, and returns its port."""
        self.tokens.note_row_count()  # a store from 0.1.0 has none noted
        if not is_loopback(split_address(address)[0]):
            self.require_tokens(f"{address} is not a loopback address", "listen on 127.0.0.1")
        try:
            if tls:
                credentials = grpc.ssl_server_credentials(
                    [(tls.key.read_bytes(), tls.certificate.read_bytes())]
                )
                return self._server.add_secure_port(address, credentials)
            return self._server.add_insecure_port(address)
        except RuntimeError as error:
            cause = "it may be in use" + (", or the TLS key may not fit the certificate" if tls else "")
            raise InvalidInput(f"cannot listen on {address}: {cause}") from error

    def require_tokens(self, exposure: str, other_cure: str) -> None:
        """Makes every call need a token, and raises if the store has none. Call it before others can get here."""
        if not (self.tokens.by_hash(fresh=True) or self.access.always_needs_token):
            raise InvalidInput(
                f"{exposure}, and the store has no access token to keep others out; "
                f"make one with `benchgate token create`, or {other_cure}"
            )
        self.access.always_needs_token = True

    def publish_pages(self) -> None:
        """Lets anybody read the pages. All else needs a token, also on loopback and while the store has none."""
        self.access.pages_are_public = self.access.always_needs_token = True

    def start(self) -> None:
        sys.setswitchinterval(_SWITCH_SECONDS)
        health_pb2_grpc.add_HealthServicer_to_server(self.health, self._server)
        reflection.enable_server_reflection(self.service_names, self._server)
        self.report_readiness(True)
        self._server.add_insecure_port(self.local_address)
        self._server.start()
        for thread in self._threads:
            thread.start()

    def report_readiness(self, is_ready: bool) -> None:
        status = (
            health_pb2.HealthCheckResponse.SERVING if is_ready else health_pb2.HealthCheckResponse.NOT_SERVING
        )
        for name in ("", *self.service_names):
            self.health.set(name, status)

    def stop(self) -> None:
        """Lets running calls and handlers finish, then closes the bus and the store."""
        self.health.enter_graceful_shutdown()
        self.stopping.set()
        for callback in self._on_stop:
            callback()
        self._server.stop(_DRAIN_SECONDS).wait()
        for thread in self._threads:
            if thread.is_alive():
                thread.join()
        self.bus.close()
        self.store.close()
        self._resources.close()


@contextmanager
def private_socket(parent: Path) -> Iterator[str]:
    """Yields a socket's address in a folder that only this user can open, since any user could reach a port.

    The folder is locked while it is in use, so that those of killed processes can be found and removed.
    """
    for socket in parent.glob(f"{_PREFIX}*/{_NAME}"):
        with suppress(OSError), _locked(socket.parent) as abandoned:
            os.unlink(_NAME, dir_fd=abandoned)
            socket.parent.rmdir()
    with TemporaryDirectory(prefix=_PREFIX, dir=parent) as folder, _locked(Path(folder)):
        yield f"unix:{folder}/{_NAME}"


@contextmanager
def _locked(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield descriptor
    finally:
        os.close(descriptor)
