"""Verdicts by fingerprint, and which submissions analysis has finished with."""

from threading import Lock

import numpy as np
from cachetools import LRUCache

from benchgate.store import columns
from benchgate.store.database import Database
from benchgate.v1.verdict_pb2 import Verdict

_ROWS_IN_MEMORY = 500_000


class VerdictTables:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._cache: LRUCache[str, Verdict] = LRUCache(
            _ROWS_IN_MEMORY, lambda verdict: len(verdict.rows) + 10
        )
        self._lock = Lock()

    def get(self, repository: str, fingerprint: str) -> Verdict | None:
        """The verdict is shared between callers, who must not change it."""
        with self._lock:
            verdict = self._cache.get(fingerprint)
        if verdict is None:
            for (stored,) in self._database.rows(
                """SELECT verdict FROM verdicts
                WHERE repository = {repository:String} AND fingerprint = {fingerprint:String} LIMIT 1""",
                repository=repository,
                fingerprint=fingerprint,
            ):
                verdict = self._remember(Verdict.FromString(stored))
        return verdict

    def put(self, repository: str, verdict: Verdict) -> None:
        self._database.insert(
            "verdicts",
            {
                "repository": columns.texts([repository]),
                "fingerprint": columns.texts([verdict.fingerprint]),
                "verdict": columns.blobs([verdict.SerializeToString()]),
            },
        )
        self._remember(verdict)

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

    def _remember(self, verdict: Verdict) -> Verdict:
        if self._cache.getsizeof(verdict) <= self._cache.maxsize:
            with self._lock:
                self._cache[verdict.fingerprint] = verdict
        return verdict
