"""Verdicts by fingerprint, and which submissions analysis has finished with."""

from collections.abc import Mapping, Sequence
from threading import Lock

from cachetools import LRUCache

from benchgate.store.database import BY_KEY_ALONE, Database
from benchgate.store.journal_tail import AGED, JournalTail
from benchgate.v1.verdict_pb2 import Verdict

_ROWS_IN_MEMORY = 500_000
_UNWRITTEN_ROWS = 20_000
_AGED = f"FROM journal WHERE kind = 'submission' AND {AGED}"


class VerdictTables:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._cache: LRUCache[str, Verdict] = LRUCache(
            _ROWS_IN_MEMORY, lambda verdict: len(verdict.rows) + 10
        )
        self._unwritten: list[tuple[str, Verdict]] = []
        self._unswept = JournalTail(database)
        self._lock = Lock()

    def get(self, repository: str, fingerprint: str) -> Verdict | None:
        """Returns the stored verdict, which callers share and must not change."""
        with self._lock:
            if verdict := self._cache.get(fingerprint):
                return verdict
        rows = self._database.rows(
            """SELECT verdict FROM verdicts
            WHERE repository = {repository:String} AND fingerprint = {fingerprint:String} LIMIT 1 """
            + BY_KEY_ALONE,
            repository=repository,
            fingerprint=fingerprint,
        )
        return self._remember(Verdict.FromString(rows[0][0])) if rows else None

    def is_known(self, repository: str, fingerprint: str) -> bool:
        """Returns whether a verdict that was wanted a moment ago has been put since."""
        if not self._database.is_embedded:
            return self.get(repository, fingerprint) is not None
        with self._lock:
            return fingerprint in self._cache

    def put(self, repository: str, verdict: Verdict) -> None:
        """Makes the verdict one that a gate can get. It is on disk after `flush`, or `record_outcomes`."""
        if not self._database.is_embedded:
            self._write([(repository, verdict)])
            self._remember(verdict)
            return
        # The gate is in this process. It has its answer even on a full disk, and a burst's verdicts share an insert.
        self._remember(verdict)
        with self._lock:
            self._unwritten.append((repository, verdict))
            rows = sum(len(each.rows) for _, each in self._unwritten)
        if rows > _UNWRITTEN_ROWS:
            self.flush()

    def flush(self) -> None:
        with self._lock:
            unwritten, self._unwritten = self._unwritten, []
        self._write(unwritten)

    def record_outcomes(self, failures: Mapping[int, str]) -> None:
        """Records that these submissions need no more judging, each with why that failed or with no text."""
        self.flush()
        rows = [{"submission": key, "failure": failure} for key, failure in failures.items()]
        self._database.insert_rows("outcomes", rows)

    def without_outcome(self, older_than_seconds: float, limit: int) -> list[tuple[str, int]]:
        """Returns the repository and id of the oldest submissions that analysis has not finished with."""
        look = self._unswept.look(int(older_than_seconds * 1e6))
        if not look.aged:
            return []
        rows = self._database.rows(
            f"""SELECT repository, id {_AGED}
                AND id NOT IN (SELECT submission FROM outcomes WHERE submission IN (SELECT id {_AGED}))
            ORDER BY recorded_at LIMIT {{limit:UInt32}}""",
            since=look.since,
            until=look.aged.time,
            limit=limit,
        )
        if not rows:
            self._unswept.pass_over(look)
        return [(repository.decode(), submission_id) for repository, submission_id in rows]

    def _write(self, verdicts: Sequence[tuple[str, Verdict]]) -> None:
        rows = [
            {"repository": repository, "fingerprint": each.fingerprint, "verdict": each.SerializeToString()}
            for repository, each in verdicts
        ]
        self._database.insert_rows("verdicts", rows)

    def _remember(self, verdict: Verdict) -> Verdict:
        if self._cache.getsizeof(verdict) <= self._cache.maxsize:
            with self._lock:
                self._cache[verdict.fingerprint] = verdict
        return verdict
