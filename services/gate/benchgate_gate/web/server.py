"""Serves the pages over HTTP or HTTPS: checks each request's host, passes its token on, and shows failures."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from socket import socket
from threading import Semaphore, Thread
from urllib.parse import urlsplit

from cheroot.server import HTTPConnection
from cheroot.ssl.builtin import BuiltinSSLAdapter
from cheroot.wsgi import Server
from flask import Flask, Response, g, jsonify, request
from werkzeug import exceptions

from benchgate.client import Client, Credentials
from benchgate.errors import BenchgateError, Forbidden, InvalidInput, Unauthenticated, Unavailable
from benchgate.model.addresses import PUBLIC_URL_VARIABLE, Tls, is_loopback, public_url, split_address
from benchgate.report.html.rendering import ASSETS, content_security_policy
from benchgate.runtime.host import Host
from benchgate_gate.web.exchange import SeveralRepositories, page
from benchgate_gate.web.histories import histories
from benchgate_gate.web.routes import routes

_THREADS = 16
_WAITING_THREADS = 8  # may wait for a verdict or a scan; the rest stay free for what is ready
_WAITING_CONNECTIONS = 128
_MAX_REQUEST_BYTES = 1 << 16  # the longest name fits an address, and no route reads a body

_HTTP_ERRORS: dict[type[BenchgateError], type[exceptions.HTTPException]] = {
    InvalidInput: exceptions.BadRequest,
    SeveralRepositories: exceptions.BadRequest,
    Unauthenticated: exceptions.Unauthorized,
    Forbidden: exceptions.Forbidden,
    Unavailable: exceptions.ServiceUnavailable,
}
_HEADERS = {
    "Content-Security-Policy": f"{content_security_policy()}; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",  # addresses hold the names of repositories and benchmarks
    "Cache-Control": "no-store",
}
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP")
_SIGN_IN = "Sign in with a token as the password, and any user name. A program sends it as a Bearer token."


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


def make_app(grpc_address: str, *, on_loopback: bool, is_open: Callable[[], bool] = lambda: False) -> Flask:
    """Returns the WSGI application. `is_open` says whether the server takes calls without a token."""
    app = Flask(__name__, static_folder=None)
    places = Semaphore(_WAITING_THREADS)
    app.register_blueprint(routes)
    app.register_blueprint(histories)
    app.add_url_rule("/assets/<name>", "asset", _asset)
    if on_loopback:
        app.before_request(_refuse_foreign_host)

    @app.before_request
    def refuse_proxy() -> None:
        """Refuses a proxy while no token is needed: it may call itself localhost, and serve anybody."""
        if any(name in request.headers for name in _PROXY_HEADERS) and is_open():
            raise exceptions.Forbidden(
                "Behind a proxy these pages need a token from `benchgate token create`, or `serve --public-read`."
            )

    @app.before_request
    def connect() -> None:
        given = request.authorization
        token = (given.token or given.password or "") if given else ""
        # Never without credentials: on this socket, that would be the store's owner calling.
        g.client = Client(grpc_address, Credentials(token.strip()))
        g.may_wait = places.acquire(blocking=False)

    @app.teardown_request
    def disconnect(_: BaseException | None) -> None:
        if "client" in g:
            g.client.close()
        if g.get("may_wait"):
            places.release()

    app.after_request(_add_headers)
    app.register_error_handler(BenchgateError, _explain)
    app.register_error_handler(exceptions.HTTPException, _show_failure)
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


def _explain(error: BenchgateError) -> Response:
    if isinstance(error, SeveralRepositories) and not _is_api():
        return Response(page("repositories", repositories=error.names))
    message = _SIGN_IN if isinstance(error, Unauthenticated) else str(error)
    return _show_failure(_HTTP_ERRORS.get(type(error), exceptions.InternalServerError)(message))


def _show_failure(error: exceptions.HTTPException) -> Response:
    if _is_api():
        response = jsonify(error={"code": error.code, "message": error.description})
    else:
        response = Response(page("failure", failure=error))
    response.status_code = error.code or 500
    response.headers.extend(header for header in error.get_headers() if header[0] != "Content-Type")
    if isinstance(error, exceptions.Unauthorized):
        response.headers["WWW-Authenticate"] = 'Basic realm="benchgate", charset="UTF-8"'
    return response


def _is_api() -> bool:
    return request.path.startswith("/api/")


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
