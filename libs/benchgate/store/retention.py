"""Empties the samples of results. Their values, intervals, errors and sketches stay."""

from collections.abc import Sequence
from datetime import datetime

from benchgate.store.database import Database

# A statement may be 256 KiB long. ClickHouse applies the mutations that wait for a part in one pass.
_IDS_PER_STATEMENT = 10_000


class SampleColumn:
    def __init__(self, database: Database) -> None:
        self._database = database

    def count(self) -> int:
        return int(self._database.rows("SELECT sum(samples.size0) FROM results")[0][0])

    def counts_before(self, time: datetime) -> dict[int, int]:
        """How many samples are left of each submission that was stored before then."""
        rows = self._database.rows(
            """SELECT submission, sum(samples.size0) AS remaining FROM results
            WHERE submission IN (
                SELECT id FROM journal WHERE kind IN ('submission', 'import')
                    AND recorded_at < fromUnixTimestamp64Micro({time:Int64}))
            GROUP BY submission HAVING remaining > 0""",
            time=int(time.timestamp() * 1e6),
        )
        return dict(rows)

    def drop(self, submission_ids: Sequence[int]) -> None:
        """ClickHouse rewrites the column in the background."""
        # Ids and no subquery: replicas refuse one in a mutation, and the embedded engine cannot run it.
        for start in range(0, len(submission_ids), _IDS_PER_STATEMENT):
            ids = list(submission_ids[start : start + _IDS_PER_STATEMENT])
            self._database.command(
                f"ALTER TABLE results UPDATE samples = [] WHERE submission IN {ids} SETTINGS mutations_sync = 0"
            )
