"""Access tokens, by the hash of their secret."""

import hashlib
import time
from collections.abc import Iterable, Mapping

from benchgate.model.tokens import is_allowance, is_working
from benchgate.store.database import Database
from benchgate.store.faults import damaged
from benchgate.v1.tokens_pb2 import Token

# How long another process may go on believing in a revoked token.
_CACHE_SECONDS = 1.0
_ID_CHARACTERS = 12


def secret_hash(secret: str) -> str:
    """Returns what is stored of a secret. Secrets are random and long, so a slow or salted hash would add nothing."""
    return hashlib.sha256(secret.encode()).hexdigest()


def latest_states(rows: Iterable[tuple[bytes, bytes]]) -> dict[str, Token]:
    """Returns each token once. It only ever goes from suspended to working to revoked, whatever is added later."""
    tokens = [(digest.decode(), Token.FromString(token)) for digest, token in rows]
    return dict(sorted(tokens, key=lambda each: (each[1].revoked, not each[1].suspended)))


class TokenTable:
    """Reads and writes tokens. Fewer rows than before are damage: a loss could open the server or undo a revocation."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._cached: tuple[float, dict[str, Token]] | None = None
        self._fewest_rows: int | None = None

    def add(self, secret: str, token: Token) -> None:
        token.id = secret_hash(secret)[:_ID_CHARACTERS]
        token.create_time.GetCurrentTime()
        self._write({secret_hash(secret): token})

    def add_restored(self, tokens: Mapping[str, Token]) -> None:
        """Adds a backup's tokens as suspended. Of those that the store knows, only a revocation is taken over."""
        known = self.by_hash(fresh=True)
        added = {digest: token for digest, token in tokens.items() if token.revoked or digest not in known}
        for token in added.values():
            token.suspended = not token.revoked
        self._write(added)

    def revoke(self, token_id: str) -> Token | None:
        return self._change(token_id, revoke=True)

    def resume(self, token_id: str) -> Token | None:
        return self._change(token_id, revoke=False)

    def by_hash(self, *, fresh: bool = False) -> Mapping[str, Token]:
        cached, now = self._cached, time.monotonic()
        if fresh or cached is None or now - cached[0] > _CACHE_SECONDS:
            self._cached = cached = (now, latest_states(self._rows()))
        return cached[1]

    def allowances(self) -> list[Token]:
        """Returns the working tokens that have no secret, oldest first."""
        found = [each for each in self.by_hash().values() if is_allowance(each) and is_working(each)]
        return sorted(found, key=lambda each: each.create_time.ToNanoseconds())

    def note_row_count(self) -> None:
        """Records the number of rows in the table's comment. An embedded store has its inventory for that."""
        if self._database.inventory:
            return
        if (count := len(self._rows())) > self._noted_row_count():
            self._database.command(f"ALTER TABLE tokens MODIFY COMMENT '{count}'")

    def _noted_row_count(self) -> int:
        rows = self._database.rows(
            "SELECT toUInt64OrZero(comment) FROM system.tables WHERE database = currentDatabase() AND name = 'tokens'"
        )
        return int(rows[0][0]) if rows else 0

    def _rows(self) -> list[tuple[bytes, bytes]]:
        fewest = self._noted_row_count() if self._fewest_rows is None else self._fewest_rows
        rows = self._database.rows("SELECT secret_sha256, token FROM tokens")
        if len(rows) < fewest:
            raise damaged("some of its tokens are gone", is_embedded=self._database.is_embedded)
        self._fewest_rows = len(rows)
        return rows

    def _change(self, token_id: str, *, revoke: bool) -> Token | None:
        for digest, token in latest_states(self._rows()).items():
            if token.id == token_id:
                token.suspended, token.revoked = False, token.revoked or revoke
                self._write({digest: token})
                return token
        return None

    def _write(self, tokens: Mapping[str, Token]) -> None:
        rows = [{"secret_sha256": key, "token": token.SerializeToString()} for key, token in tokens.items()]
        self._database.insert_rows("tokens", rows)
        self._cached = None
        self.note_row_count()
