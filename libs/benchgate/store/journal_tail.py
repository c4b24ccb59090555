"""The journal table's newest rows, so that a sweep need not read those that it has dealt with."""

from collections import Counter
from typing import NamedTuple

from benchgate.store.database import Database

# The rows of a look that are old enough, with its `since` and its `aged.time` for `until`.
AGED = """recorded_at >= fromUnixTimestamp64Micro({since:Int64})
    AND recorded_at < fromUnixTimestamp64Micro({until:Int64})"""


class Mark(NamedTuple):
    """A time in Unix microseconds, and how many rows each repository has before it."""

    time: int
    sizes: Counter[str]


class Look(NamedTuple):
    since: int  # every row before this time has been passed over
    sizes: Counter[str]  # of each repository's whole journal
    aged: Mark | None  # after the rows that are old enough and have not been passed over, if there are any


class JournalTail:
    """The rows after a mark. One that appears behind the mark shows in the table's count, and sets the mark back."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._mark = Mark(0, Counter())

    def look(self, age_microseconds: int) -> Look:
        mark = self._mark
        ((total,),) = self._database.standing_rows("SELECT count() FROM journal")  # this reads no rows
        if total == mark.sizes.total():
            return Look(mark.time, mark.sizes, None)
        look = self._after(mark, age_microseconds)
        if look.sizes.total() < total or total < mark.sizes.total():
            self._mark = Mark(0, Counter())
            return self._after(self._mark, age_microseconds)
        return look

    def pass_over(self, look: Look) -> None:
        """Moves the mark past the rows that were old enough."""
        self._mark = look.aged or self._mark

    def _after(self, mark: Mark, age_microseconds: int) -> Look:
        rows = self._database.rows(
            """WITH toUnixTimestamp64Micro(now64(6)) - {age:Int64} AS until
            SELECT repository, count(), countIf(toUnixTimestamp64Micro(recorded_at) < until), any(until) FROM journal
            WHERE recorded_at >= fromUnixTimestamp64Micro({since:Int64}) GROUP BY repository""",
            age=age_microseconds,
            since=mark.time,
        )
        sizes = mark.sizes + Counter({name.decode(): count for name, count, _, _ in rows})
        aged = +Counter({name.decode(): count for name, _, count, _ in rows})
        return Look(mark.time, sizes, Mark(rows[0][3], mark.sizes + aged) if aged else None)
