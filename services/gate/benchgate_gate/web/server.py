"""Serves the pages over HTTP or HTTPS."""

from collections.abc import Iterator
from contextlib import contextmanager
from socket import socket
from threading import Thread

from cheroot.server import HTTPConnection
from cheroot.ssl.builtin import BuiltinSSLAdapter
from cheroot.wsgi import Server

from benchgate.errors import InvalidInput
from benchgate.model.addresses import PUBLIC_URL_VARIABLE, Tls, is_loopback, public_url, split_address
from benchgate.runtime.host import Host
from benchgate_gate.web.app import make_app

_THREADS = 16
_WAITING_CONNECTIONS = 128
_MAX_REQUEST_BYTES = 1 << 16  # the longest name fits an address, and no route reads a body


class _LateHandshake(BuiltinSSLAdapter):
    """cheroot shakes hands in the one thread that accepts, where a silent client would hold up all others."""

    def wrap(self, sock: socket) -> tuple[socket, dict[str, str]]:
        return self.context.wrap_socket(sock, server_side=True, do_handshake_on_connect=False), {}


class _TlsConnection(HTTPConnection):
    def communicate(self) -> bool:
        try:
            self.socket.do_handshake()  # does nothing from the second request on
        except OSError:
            return False
        return bool(super().communicate())  # type: ignore[no-untyped-call]


@contextmanager
def serving_pages(host: Host, address: str, tls: Tls | None = None) -> Iterator[str]:
    """The pages' URL."""
    name, port = split_address(address)
    if not is_loopback(name):
        host.require_tokens(f"{address} is not a loopback address", "listen on 127.0.0.1")
    elif public_url():
        host.require_tokens(f"{PUBLIC_URL_VARIABLE} is set", "let anybody read the pages with --public-read")
    server = Server(
        (name.strip("[]") or "0.0.0.0", port),
        make_app(host.local_address, on_loopback=is_loopback(name), is_open=host.access.is_open),
        numthreads=_THREADS,
        request_queue_size=_WAITING_CONNECTIONS,
    )
    server.max_request_header_size = server.max_request_body_size = _MAX_REQUEST_BYTES
    if tls:
        server.ssl_adapter = _LateHandshake(str(tls.certificate), str(tls.key))
        server.ConnectionClass = _TlsConnection
    try:
        server.prepare()
    except OSError as error:
        raise InvalidInput(
            f"cannot serve the pages on {address}: it may be in use; choose another --http"
        ) from error
    thread = Thread(target=server.serve, name="pages", daemon=True)
    thread.start()
    try:
        yield f"{'https' if tls else 'http'}://{name}:{server.bind_addr[1]}/"
    finally:
        server.stop()
        thread.join()
