"""Makes a token of a CI job's OIDC token and the allowance for its repository."""

import time
from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

from benchgate.errors import Unauthenticated
from benchgate.runtime.oidc.claims import read_claims
from benchgate.runtime.oidc.issuer import Issuer, stated_issuer
from benchgate.v1.tokens_pb2 import Token

# A call that began in time may outlast its token by this much: GitHub's last minutes, and a check may wait longer.
_OVERTIME_SECONDS = 3600


class JobTokens:
    def __init__(self) -> None:
        self._issuers: dict[str, Issuer] = {}
        self._verified: WeakKeyDictionary[object, dict[str, Any]] = WeakKeyDictionary()

    def token(self, signed: str, allowances: Sequence[Token], call: object, stranger: Token | None) -> Token:
        """Returns what the job may do, which without an allowance is what `stranger` may, if that is given.

        The signature is checked once for a call, and the allowance each time.
        """
        claims = self._verified.get(call)
        url = claims["iss"] if claims else stated_issuer(signed)
        if not (allowances := [each for each in allowances if each.jobs.issuer == url and url]):
            if stranger:
                return stranger
            raise Unauthenticated(
                f"no jobs of the OIDC issuer {url[:200]!r} are allowed here; set BENCHGATE_TOKEN, "
                "or ask an admin to see `benchgate allow list`"
            )
        if not claims:
            claims = self._verified[call] = self._issuers.setdefault(url, Issuer(url)).verify(signed)
        if int(claims["exp"]) + _OVERTIME_SECONDS < time.time():
            raise Unauthenticated("the job's OIDC token expired during this call; call again with a new one")
        return _granted(claims, allowances, stranger)


def _granted(claims: dict[str, Any], allowances: Sequence[Token], stranger: Token | None) -> Token:
    """Returns the job's token by the newest allowance for its repository."""
    job = read_claims(claims, allowances[-1].jobs)
    own = [each for each in allowances if each.jobs.repository_id == job.repository_id]
    # A new id is another repository under an old name, and a new path may be a new owner.
    if not own or own[-1].jobs.path != job.path.lower():
        if stranger:
            return stranger
        raise Unauthenticated(
            f"the jobs of {job.path}, whose id is {job.repository_id}, are not allowed here; set BENCHGATE_TOKEN, "
            "or ask an admin to run `benchgate allow`, which is needed again after a rename"
        )
    allowance = own[-1]
    audiences = claims["aud"] if isinstance(claims["aud"], list) else [claims["aud"]]
    if allowance.jobs.audience not in audiences:
        raise Unauthenticated(
            f"the OIDC token is for {claims['aud']}, and not for {allowance.jobs.audience}; "
            "put that in BENCHGATE_AUDIENCE on GitHub, or in `aud` on GitLab"
        )
    role, scope = job.grant(allowance.jobs)
    scope.description = job.description
    return Token(
        id=f"{allowance.id}-{job.pipeline}",
        name=job.holder,
        roles=[role],
        repositories=allowance.repositories,
        job=scope,
    )
