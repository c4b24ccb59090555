"""An OIDC issuer: its published keys, and the check of a token against them."""

import logging
import math
import time
from threading import Lock
from typing import Any

import httpx
import jwt

from benchgate.errors import Unauthenticated, Unavailable

logger = logging.getLogger(__name__)

_ALGORITHMS = ["RS256"]  # what both forges sign with
_CLOCK_SKEW_SECONDS = 30
_FETCH_SECONDS = 5.0
# The least time between two fetches, whatever callers send. A client's retries outlast it.
_PAUSE_SECONDS = 5.0
# Keys are fetched again at this age, so that one which the issuer has withdrawn stops working.
_FRESH_SECONDS = 300.0
# While the issuer does not answer, its keys are believed up to this age.
_USABLE_SECONDS = 3600.0


def stated_issuer(token: str) -> str:
    """Returns the issuer that a token names. Nothing has been checked yet."""
    try:
        return str(jwt.decode(token, options={"verify_signature": False}).get("iss", ""))
    except jwt.PyJWTError as error:
        raise _invalid(error) from error


class Issuer:
    """One issuer's keys.

    PyJWKClient would do, but that it limits its fetches only while they succeed, and keeps no keys through an outage.
    """

    def __init__(self, url: str) -> None:
        self._url = url
        self._keys: dict[str | None, jwt.PyJWK] = {}
        self._fetched_at = self._tried_at = -math.inf
        self._lock = Lock()

    def verify(self, token: str) -> dict[str, Any]:
        """Returns the claims of a token that this issuer signed and that is valid now, for whichever audience."""
        try:
            header = jwt.get_unverified_header(token)
            if header.get("alg") not in _ALGORITHMS:
                raise jwt.InvalidAlgorithmError(f"it is not signed with {_ALGORITHMS[0]}")
            return jwt.decode(
                token,
                self._key(header.get("kid")),
                _ALGORITHMS,
                options={"require": ["exp", "aud"], "verify_aud": False},
                issuer=self._url,
                leeway=_CLOCK_SKEW_SECONDS,
            )
        except jwt.ExpiredSignatureError as error:
            raise Unauthenticated(
                "the job's OIDC token has expired; on GitLab it lasts as long as the job's `timeout`, "
                "and on GitHub benchgate renews it if BENCHGATE_TOKEN is not set"
            ) from error
        except jwt.PyJWTError as error:
            raise _invalid(error) from error

    def _key(self, key_id: str | None) -> jwt.PyJWK:
        asked_at = time.monotonic()

        def usable() -> jwt.PyJWK | None:
            return self._keys.get(key_id) if asked_at - self._fetched_at < _USABLE_SECONDS else None

        # A caller whose key is known does not wait for another's fetch.
        is_due = not usable() or asked_at - self._fetched_at > _FRESH_SECONDS
        if is_due and self._lock.acquire(blocking=not usable()):
            try:
                if time.monotonic() - self._tried_at >= _PAUSE_SECONDS:
                    self._refresh()
            finally:
                self._lock.release()
        if key := usable():
            return key
        if self._fetched_at >= asked_at:
            raise Unauthenticated(f"the OIDC token is signed with a key that {self._url} does not publish")
        raise Unavailable(
            f"it could not get the OIDC token's key from {self._url} just now; if this lasts, see its log"
        )

    def _refresh(self) -> None:
        try:
            self._keys = self._fetch()
            self._fetched_at = time.monotonic()
        except Exception as error:  # whatever is wrong, known keys go on working
            logger.warning("cannot get the keys of the OIDC issuer %s: %r", self._url, error)
        finally:
            self._tried_at = time.monotonic()

    def _fetch(self) -> dict[str | None, jwt.PyJWK]:
        """Returns the keys by id. It follows no redirect, and asks no other host than the issuer."""
        with httpx.Client(timeout=_FETCH_SECONDS) as client:
            discovery = f"{self._url}/.well-known/openid-configuration"
            address = httpx.URL(client.get(discovery).raise_for_status().json()["jwks_uri"])
            if (address.scheme, address.netloc) != ("https", httpx.URL(self._url).netloc):
                raise ValueError(f"they are said to be at {address}, which is not the issuer's own host")
            published = jwt.PyJWKSet(client.get(address).raise_for_status().json()["keys"])
        return {key.key_id: key for key in published.keys if key.public_key_use in (None, "sig")}


def _invalid(error: jwt.PyJWTError) -> Unauthenticated:
    return Unauthenticated(f"the OIDC token is not valid ({error}); pass it on as the forge gave it")
