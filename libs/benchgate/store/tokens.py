"""Access tokens, by the hash of their secret."""

import hashlib
import time
from collections.abc import Mapping

from benchgate.store import columns
from benchgate.store.database import Database
from benchgate.v1.tokens_pb2 import Token

# How long another process may go on believing in a revoked token.
_CACHE_SECONDS = 1.0
_ID_CHARACTERS = 12


def secret_hash(secret: str) -> str:
    """Secrets are random and long, so a slow or salted hash would add nothing."""
    return hashlib.sha256(secret.encode()).hexdigest()


class TokenTable:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._cached: tuple[float, dict[str, Token]] | None = None

    def add(self, secret: str, token: Token) -> None:
        token.id = secret_hash(secret)[:_ID_CHARACTERS]
        token.create_time.GetCurrentTime()
        self._write(secret_hash(secret), token)

    def revoke(self, token_id: str) -> Token | None:
        for digest, token in self.by_hash(fresh=True).items():
            if token.id == token_id:
                token.revoked = True
                self._write(digest, token)
                return token
        return None

    def by_hash(self, *, fresh: bool = False) -> Mapping[str, Token]:
        cached, now = self._cached, time.monotonic()
        if fresh or cached is None or now - cached[0] > _CACHE_SECONDS:
            rows = self._database.rows("SELECT secret_sha256, token FROM tokens")
            tokens = [(digest.decode(), Token.FromString(token)) for digest, token in rows]
            # A revocation is final, even if the same secret is added again.
            self._cached = cached = (now, dict(sorted(tokens, key=lambda each: each[1].revoked)))
        return cached[1]

    def _write(self, digest: str, token: Token) -> None:
        self._database.insert(
            "tokens",
            {"secret_sha256": columns.texts([digest]), "token": columns.blobs([token.SerializeToString()])},
        )
        self._cached = None
