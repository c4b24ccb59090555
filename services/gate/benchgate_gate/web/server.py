"""Serves the pages over HTTP or HTTPS: checks each request's host, and passes its token on."""

from collections.abc import Iterator
from contextlib import contextmanager
from socket import socket
from threading import Semaphore, Thread
from urllib.parse import urlsplit

from cheroot.server import HTTPConnection
from cheroot.ssl.builtin import BuiltinSSLAdapter
from cheroot.wsgi import Server
from flask import Flask, Response, g, request
from werkzeug import exceptions

from benchgate.client import Client, Credentials
from benchgate.client.tokens import TokenClient
from benchgate.errors import BenchgateError, InvalidInput
from benchgate.model.addresses import PUBLIC_URL_VARIABLE, Tls, is_loopback, public_url, split_address
from benchgate.report.html.rendering import ASSETS, compile_templates, content_security_policy
from benchgate.runtime.host import Host
from benchgate.store.sessions import SessionTable
from benchgate_gate.web.failures import explain, show_failure
from benchgate_gate.web.pages import pages_app
from benchgate_gate.web.sessions import keep_sessions, sent_token, sessions

_THREADS = 16
_WAITING_THREADS = 8  # may wait for a verdict or a scan; the rest stay free for what is ready
_WAITING_CONNECTIONS = 128
_MAX_HEADER_BYTES = 1 << 16  # the longest name fits an address
_MAX_FORM_BYTES = 1 << 21  # with the names of a thousand rows

_HEADERS = {
    "Content-Security-Policy": f"{content_security_policy()}; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",  # addresses hold the names of repositories and benchmarks
    "Cache-Control": "no-store",
}
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP")


@contextmanager
def serving_pages(host: Host, address: str, tls: Tls | None = None) -> Iterator[str]:
    """Serves the pages while the block runs, and yields their URL."""
    name, port = split_address(address)
    if not is_loopback(name):
        host.require_tokens(f"{address} is not a loopback address", "listen on 127.0.0.1")
    elif public_url():
        host.require_tokens(f"{PUBLIC_URL_VARIABLE} is set", "let anybody read the pages with --public-read")
    server = Server(
        (name.strip("[]") or "0.0.0.0", port),
        make_app(host, on_loopback=is_loopback(name), has_tls=bool(tls)),
        numthreads=_THREADS,
        request_queue_size=_WAITING_CONNECTIONS,
    )
    server.max_request_header_size, server.max_request_body_size = _MAX_HEADER_BYTES, _MAX_FORM_BYTES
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
    compile_templates()  # before the server says that it is up, or the first checks would wait for this
    try:
        yield f"{'https' if tls else 'http'}://{name}:{server.bind_addr[1]}/"
    finally:
        server.stop()
        thread.join()


def make_app(host: Host, *, on_loopback: bool = True, has_tls: bool = False) -> Flask:
    """Returns the WSGI application."""
    app = pages_app()
    app.config["MAX_FORM_MEMORY_SIZE"] = _MAX_FORM_BYTES
    places = Semaphore(_WAITING_THREADS)
    app.add_url_rule("/assets/<name>", "asset", _asset)
    if on_loopback:
        app.before_request(_refuse_foreign_host)

    @app.before_request
    def refuse_proxy() -> None:
        """Refuses a proxy while no token is needed: it may call itself localhost, and serve anybody."""
        if any(name in request.headers for name in _PROXY_HEADERS) and host.access.is_open():
            raise exceptions.Forbidden(
                "Behind a proxy these pages need a token from `benchgate token create`, or `serve --public-read`."
            )

    keep_sessions(app, SessionTable(host.store.database), host.local_address, has_tls=has_tls)

    @app.before_request
    def connect() -> None:
        if request.endpoint == "asset" or request.blueprint == sessions.name:
            return
        # Never without credentials: on this socket, that would be the store's owner calling.
        g.client = Client(host.local_address, Credentials(sent_token()))
        g.may_wait = places.acquire(blocking=False)
        g.caller = TokenClient(g.client).caller()

    @app.teardown_request
    def disconnect(_: BaseException | None) -> None:
        if "client" in g:
            g.client.close()
        if g.get("may_wait"):
            places.release()

    app.after_request(_add_headers)
    app.register_error_handler(BenchgateError, explain)
    app.register_error_handler(exceptions.HTTPException, show_failure)
    return app


def _asset(name: str) -> Response:
    """Returns a style sheet or script, to anybody: the page that asks for a token needs its style."""
    if name not in ASSETS:
        raise exceptions.NotFound
    # Its address ends in its hash.
    headers = {"Cache-Control": "max-age=31536000, immutable"}
    return Response(
        ASSETS[name].text,
        headers=headers,
        mimetype="text/css" if name.endswith(".css") else "text/javascript",
    )


def _refuse_foreign_host() -> None:
    """Refuses an unknown host name, which another site could point at 127.0.0.1 to read the pages."""
    name = urlsplit(f"//{request.host}").hostname or ""
    if not is_loopback(name) and name != urlsplit(public_url()).hostname:
        raise exceptions.Forbidden(
            f"These pages answer as localhost, or as the host in {PUBLIC_URL_VARIABLE}."
        )


def _add_headers(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


class _LateHandshake(BuiltinSSLAdapter):
    """Leaves the TLS handshake to a worker. In the thread that accepts, a silent client would stall all others."""

    def wrap(self, sock: socket) -> tuple[socket, dict[str, str]]:
        return self.context.wrap_socket(sock, server_side=True, do_handshake_on_connect=False), {}


class _TlsConnection(HTTPConnection):
    def communicate(self) -> bool:
        try:
            self.socket.do_handshake()  # does nothing from the second request on
        except OSError:
            return False
        return bool(super().communicate())  # type: ignore[no-untyped-call]
