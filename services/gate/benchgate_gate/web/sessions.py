"""Signing in and out, and the check that a form came from these pages.

A session is Flask's signed cookie. It holds the reader's token, encrypted, and that is checked at every call, so a
session ends with its token. The key is in the store, so sessions outlast a restart and hold on every gate.
"""

import base64
import hashlib
import secrets
from dataclasses import dataclass
from datetime import timedelta
from typing import cast
from urllib.parse import urlsplit

from cryptography.fernet import Fernet
from flask import Blueprint, Flask, current_app, g, request, session
from flask_wtf.csrf import CSRFProtect
from werkzeug import Response
from werkzeug.exceptions import Forbidden

from benchgate.client import Client, Credentials
from benchgate.client.tokens import TokenClient
from benchgate.errors import Unauthenticated
from benchgate.model.addresses import public_url
from benchgate.store.sessions import SessionTable
from benchgate_gate.web.exchange import argument, go_back, page

sessions = Blueprint("sessions", __name__)

_LIFETIME = timedelta(days=30)
_LONGEST_TOKEN = 6000  # a CI job's OIDC token is long, and gRPC drops headers over 8 KiB
_UNKNOWN = "That is not a token of this server, or it has been revoked or has expired."


@dataclass(frozen=True, slots=True)
class _Keeper:
    table: SessionTable
    cipher: Fernet
    grpc_address: str


def keep_sessions(app: Flask, table: SessionTable, grpc_address: str, *, has_tls: bool) -> None:
    key, public = table.key(), urlsplit(public_url())

    def derived(purpose: bytes) -> bytes:
        return hashlib.blake2b(key=key, person=purpose, digest_size=32).digest()

    app.config.update(
        SECRET_KEY=derived(b"signing"),
        # Cookies ignore the port, so two servers on one host need two names.
        SESSION_COOKIE_NAME=f"benchgate-{derived(b'name').hex()[:8]}",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=has_tls or public.scheme == "https",
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=_LIFETIME,
        WTF_CSRF_TIME_LIMIT=None,  # a tab may stay open for as long as its session
        WTF_CSRF_SSL_STRICT=False,  # it compares the referrer with a host name that a proxy may have changed
    )
    app.extensions[__name__] = _Keeper(
        table, Fernet(base64.urlsafe_b64encode(derived(b"token"))), grpc_address
    )
    app.before_request(_refuse_other_sites)
    CSRFProtect(app)
    app.register_blueprint(sessions)


def sent_token() -> str:
    """Returns the request's token: a program's Bearer token, else the session's, else a Basic password."""
    given, keeper = request.authorization, _keeper()
    if given and given.type == "bearer":
        return _checked(given.token or "")
    if "token" in session and keeper.table.has_ended(session["id"]):
        session.clear()
    if "token" in session:
        g.has_session = True
        return keeper.cipher.decrypt(session["token"]).decode()
    return _checked(given.password or "") if given and given.type == "basic" else ""


def sign_in_page(complaint: str = "", back: str | None = None) -> str:
    return page("sign_in", complaint=complaint, **({} if back is None else {"back": back}))


@sessions.get("/sign-in")
def form() -> str:
    return sign_in_page(back=argument("back"))


@sessions.post("/sign-in")
def sign_in() -> Response | tuple[str, int]:
    keeper = _keeper()
    try:
        secret = _checked(request.form.get("token", ""))
        with Client(keeper.grpc_address, Credentials(secret)) as client:
            caller = TokenClient(client).caller()
        if not caller.HasField("token") or caller.token.public:
            raise Unauthenticated(_UNKNOWN)
    except Unauthenticated:
        return sign_in_page(_UNKNOWN, request.form.get("back", "")), 401
    _end_session()
    session.update(id=secrets.token_hex(16), token=keeper.cipher.encrypt(secret.encode()).decode())
    session.permanent = True
    return go_back()


@sessions.post("/sign-out")
def sign_out() -> Response:
    _end_session()
    return go_back()


def _end_session() -> None:
    """Ends the session in the store too, so that a copy of its cookie is worth nothing."""
    if "id" in session:
        _keeper().table.end(session["id"])
    session.clear()


def _checked(secret: str) -> str:
    secret = secret.strip()
    if not (secret.isascii() and secret.isprintable() and len(secret) <= _LONGEST_TOKEN):
        raise Unauthenticated(_UNKNOWN)
    return secret


def _refuse_other_sites() -> None:
    """Refuses a form from another origin. One on another port of this host could have planted a cookie."""
    origin = request.headers.get("Sec-Fetch-Site", "none")
    if request.method == "POST" and origin not in ("same-origin", "none"):
        raise Forbidden("This form was sent from another site, so nothing was done.")


def _keeper() -> _Keeper:
    return cast(_Keeper, current_app.extensions[__name__])
