"""What every request passes through: its host is checked, its token is passed on, and failures get a page."""

from collections.abc import Callable
from urllib.parse import urlsplit

from flask import Flask, Response, g, jsonify, request
from werkzeug import exceptions

from benchgate.client import Client, Credentials
from benchgate.errors import BenchgateError, Forbidden, InvalidInput, Unauthenticated, Unavailable
from benchgate.model.addresses import PUBLIC_URL_VARIABLE, is_loopback, public_url
from benchgate.pages.assets import ASSETS, content_security_policy
from benchgate_gate.web import api, check_routes, history_routes, run_routes
from benchgate_gate.web.exchange import SeveralRepositories, page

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


def make_app(grpc_address: str, *, on_loopback: bool, is_open: Callable[[], bool] = lambda: False) -> Flask:
    app = Flask(__name__, static_folder=None)
    for module in (api, check_routes, history_routes, run_routes):
        app.register_blueprint(module.routes)
    app.add_url_rule("/assets/<name>", "asset", _asset)
    if on_loopback:
        app.before_request(_refuse_foreign_host)

    @app.before_request
    def refuse_proxy() -> None:
        """A proxy may call itself localhost, and would then hand pages that need no token to anybody."""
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

    app.teardown_request(_disconnect)
    app.after_request(_add_headers)
    app.register_error_handler(BenchgateError, _explain)
    app.register_error_handler(exceptions.HTTPException, _show_failure)
    return app


def _asset(name: str) -> Response:
    """Open to all: these hold no data, and the page that asks for a token needs its style."""
    if name not in ASSETS:
        raise exceptions.NotFound
    # Its address ends in its hash.
    headers = {"Cache-Control": "max-age=31536000, immutable"}
    return Response(ASSETS[name].text, headers=headers, mimetype=ASSETS[name].media_type)


def _refuse_foreign_host() -> None:
    """Another site can point its own name at 127.0.0.1, and would then read pages that need no token."""
    name = urlsplit(f"//{request.host}").hostname or ""
    if not is_loopback(name) and name != urlsplit(public_url()).hostname:
        raise exceptions.Forbidden(
            f"These pages answer as localhost, or as the host in {PUBLIC_URL_VARIABLE}."
        )


def _disconnect(_: BaseException | None) -> None:
    if "client" in g:
        g.client.close()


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
