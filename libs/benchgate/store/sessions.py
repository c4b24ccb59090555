"""What all gates share about the pages' sessions: one key, and the sessions that have been ended."""

import secrets
import time

from benchgate.store.database import Database

SESSIONS = "sessions"
_KEY_BYTES = 32
# Gates start together, and another's earlier key may still be on its way to the disk.
_SETTLING_SECONDS = 1.0


class SessionTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def key(self) -> bytes:
        """Returns the store's key, and makes it at the first call. Of two that are made at once, the earlier counts."""
        query = "SELECT key FROM sessions WHERE id = '' ORDER BY recorded_at, key LIMIT 1"
        while not (rows := self._database.rows(query)):
            self._database.insert_rows(SESSIONS, [{"id": "", "key": secrets.token_bytes(_KEY_BYTES)}])
            time.sleep(0 if self._database.is_embedded else _SETTLING_SECONDS)
        return bytes(rows[0][0])

    def end(self, session_id: str) -> None:
        self._database.insert_rows(SESSIONS, [{"id": session_id, "key": b""}])

    def has_ended(self, session_id: str) -> bool:
        return bool(
            self._database.standing_rows("SELECT 1 FROM sessions WHERE id = {id:String}", id=session_id)
        )
