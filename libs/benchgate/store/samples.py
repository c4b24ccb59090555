"""Counts and empties the samples of results. Their values, intervals, errors and sketches stay."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np

from benchgate.store import columns
from benchgate.store.database import Database
from benchgate.store.journal_tail import AGED, JournalTail

# A statement may be 256 KiB long. ClickHouse applies the mutations that wait for a part in one pass.
_IDS_PER_STATEMENT = 10_000

_UPLOAD = np.dtype([("id", np.uint64), ("time", np.int64), ("count", np.uint64)])
_NEW = f"FROM journal WHERE kind IN ('submission', 'import') AND {AGED}"
_COUNTS = f"""SELECT id, time, count FROM (
    SELECT submission AS id, sum(samples.size0) AS count FROM results
    WHERE (repository, submission) IN (SELECT repository, id {_NEW}) GROUP BY submission HAVING count > 0
) AS counted JOIN (SELECT id, toUnixTimestamp64Micro(min(recorded_at)) AS time {_NEW} GROUP BY id) AS marked USING id"""


class SampleColumn:
    """It counts each upload's samples once, and remembers those that are left."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._uncounted = JournalTail(database)
        self._uploads = np.empty(0, _UPLOAD)

    def counts(self, before: datetime) -> tuple[dict[int, int], int]:
        """Returns how many samples are left of each submission that was stored before then, and of all."""
        if (look := self._uncounted.look(0)).aged:
            table = self._database.select(_COUNTS, since=look.since, until=look.aged.time)
            new = np.empty(table.num_rows, _UPLOAD)
            for name in table.column_names:
                new[name] = columns.read_numbers(table[name], _UPLOAD[name])
            self._uploads = np.append(self._uploads, new) if look.since else new
            self._uncounted.pass_over(look)
        old = self._uploads[self._uploads["time"] < before.timestamp() * 1e6]
        by_id = dict(zip(old["id"].tolist(), old["count"].tolist(), strict=True))
        return by_id, int(self._uploads["count"].sum())

    def drop(self, submission_ids: Sequence[int]) -> None:
        """Starts to empty these submissions' samples, which ClickHouse does in the background."""
        # Ids and no subquery: replicas refuse one in a mutation, and the embedded engine cannot run it.
        for start in range(0, len(submission_ids), _IDS_PER_STATEMENT):
            ids = list(submission_ids[start : start + _IDS_PER_STATEMENT])
            self._database.command(
                f"ALTER TABLE results UPDATE samples = [] WHERE submission IN {ids} SETTINGS mutations_sync = 0"
            )
        self._uploads = self._uploads[~np.isin(self._uploads["id"], np.array(submission_ids, np.uint64))]
