"""Verdicts by fingerprint, and which submissions analysis has finished with."""

from threading import Lock

import numpy as np
from cachetools import LRUCache

from benchgate.errors import Damaged
from benchgate.store import columns
from benchgate.store.database import Database
from benchgate.v1.verdict_pb2 import Verdict

_ROWS_IN_MEMORY = 500_000
# Long enough for a waiting check to see it. After that analysis tries again, since the store may have been mended.
_DAMAGE_NOTICE_SECONDS = 10


class VerdictTables:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._cache: LRUCache[str, Verdict] = LRUCache(
            _ROWS_IN_MEMORY, lambda verdict: len(verdict.rows) + 10
        )
        self._lock = Lock()

    def get(self, repository: str, fingerprint: str) -> Verdict | None:
        """Returns the stored verdict, which callers share and must not change. Raises what `put_damage` left."""
        with self._lock:
            if verdict := self._cache.get(fingerprint):
                return verdict
        rows = self._database.rows(
            """SELECT fingerprint = {notice:String} AS is_notice, verdict FROM verdicts
            WHERE repository = {repository:String} AND fingerprint IN ({fingerprint:String}, {notice:String})
                AND (NOT is_notice OR recorded_at > now() - {seconds:UInt32}) LIMIT 1""",
            repository=repository,
            fingerprint=fingerprint,
            notice=_notice_key(fingerprint),
            seconds=_DAMAGE_NOTICE_SECONDS,
        )
        for is_notice, stored in rows:
            if is_notice:
                raise Damaged(stored.decode())
            return self._remember(Verdict.FromString(stored))
        return None

    def put(self, repository: str, verdict: Verdict) -> None:
        if self._database.is_embedded:
            self._remember(verdict)  # the gate is in this process, and so has its answer even on a full disk
        self._insert(repository, verdict.fingerprint, verdict.SerializeToString())
        self._remember(verdict)

    def put_damage(self, repository: str, fingerprint: str, damage: Damaged) -> None:
        """Tells whoever waits for this verdict, in any process, that its inputs cannot be read."""
        self._insert(repository, _notice_key(fingerprint), str(damage).encode())

    def record_outcome(self, submission_id: int, failure: str = "") -> None:
        self._database.insert(
            "outcomes",
            {"submission": columns.numbers([submission_id], np.uint64), "failure": columns.texts([failure])},
        )

    def without_outcome(self, older_than_seconds: float, limit: int) -> list[tuple[str, int]]:
        """The repository and id of the oldest submissions that analysis has not finished with."""
        rows = self._database.rows(
            """SELECT repository, id FROM journal
            WHERE kind = 'submission' AND recorded_at <= subtractMilliseconds(now64(6), {age:UInt64})
                AND id NOT IN (SELECT submission FROM outcomes)
            ORDER BY recorded_at LIMIT {limit:UInt32}""",
            age=int(older_than_seconds * 1000),
            limit=limit,
        )
        return [(repository.decode(), submission_id) for repository, submission_id in rows]

    def _insert(self, repository: str, key: str, data: bytes) -> None:
        self._database.insert(
            "verdicts",
            {
                "repository": columns.texts([repository]),
                "fingerprint": columns.texts([key]),
                "verdict": columns.blobs([data]),
            },
        )

    def _remember(self, verdict: Verdict) -> Verdict:
        if self._cache.getsizeof(verdict) <= self._cache.maxsize:
            with self._lock:
                self._cache[verdict.fingerprint] = verdict
        return verdict


def _notice_key(fingerprint: str) -> str:
    return f"{fingerprint} damaged"
