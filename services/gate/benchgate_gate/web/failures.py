"""Shows what went wrong: as a page in a reader's words, or as JSON."""

import re

from flask import Response, g, jsonify, request, session
from flask_wtf.csrf import CSRFError
from werkzeug import exceptions

from benchgate.errors import BenchgateError, Forbidden, InvalidInput, Unauthenticated, Unavailable
from benchgate_gate.web.exchange import SeveralRepositories, page
from benchgate_gate.web.sessions import sign_in_page

_HTTP_ERRORS: dict[type[BenchgateError], type[exceptions.HTTPException]] = {
    InvalidInput: exceptions.BadRequest,
    SeveralRepositories: exceptions.BadRequest,
    Unauthenticated: exceptions.Unauthorized,
    Forbidden: exceptions.Forbidden,
    Unavailable: exceptions.ServiceUnavailable,
}
# A service's message is written for the command line: the cause, and then a cure that may name an option.
_OPTION = re.compile(r" \(--[a-z-]+\)|; [^;]* --[a-z][^;]*")
_NEEDS_TOKEN = "This needs a valid token. A program sends it as a Bearer token."
_STALE_FORM = "This form is out of date, so nothing was done. Go back, reload the page and send it again."


def explain(error: BenchgateError) -> Response:
    g.failure = error
    if isinstance(error, SeveralRepositories) and not _is_api():
        return Response(page("repositories", repositories=error.names))
    message = _NEEDS_TOKEN if isinstance(error, Unauthenticated) else _OPTION.sub("", str(error))
    return show_failure(_HTTP_ERRORS.get(type(error), exceptions.InternalServerError)(message))


def show_failure(error: exceptions.HTTPException) -> Response:
    g.failure = error
    needs_token = isinstance(error, exceptions.Unauthorized)
    if _is_api():
        response = jsonify(error={"code": error.code, "message": error.description})
    elif needs_token:
        response = Response(sign_in_page(_end_refused_session()))
    else:
        message = _STALE_FORM if isinstance(error, CSRFError) else error.description
        reason = request.form.get("reason", "") if request.method == "POST" else None
        title = "This cannot be shown" if isinstance(error, exceptions.BadRequest) else error.name
        response = Response(page("failure", name=title, message=message, reason=reason))
    response.status_code = error.code or 500
    response.headers.extend(header for header in error.get_headers() if header[0] != "Content-Type")
    if needs_token:
        # A browser would answer a Basic challenge with a dialog of its own, and then keep the password for good.
        is_browser = "text/html" in request.headers.get("Accept", "")
        response.headers["WWW-Authenticate"] = f'{"Bearer" if is_browser else "Basic"} realm="benchgate"'
    return response


def _end_refused_session() -> str:
    """Forgets a session whose token no longer works, and returns what to tell its reader."""
    if "caller" in g or not g.pop("has_session", False):
        return ""
    session.clear()
    return "You were signed out, because your token has been revoked or has expired."


def _is_api() -> bool:
    return request.path.startswith("/api/")
