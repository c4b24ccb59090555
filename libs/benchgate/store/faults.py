"""Recognises a damaged store and a full disk in ClickHouse's errors, and words them for the user."""

import re

from benchgate.errors import BenchgateError, Damaged, InvalidInput, Unavailable

# As it starts, the engine writes a few bytes and reads them back, and on a full disk reports only the second failure.
_NO_ROOM = re.compile(
    r"No space left on device|Disk quota exceeded|File too large|\(NOT_ENOUGH_SPACE\)"
    r"|Cannot read all data.*While checking access for disk"
)
# The files may be whole, and only out of this process's reach.
_OUT_OF_REACH = re.compile(
    r"Permission denied|Operation not permitted|Read-only file system|Too many open files|Cannot lock file"
    r"|Cannot allocate memory|MEMORY_LIMIT_EXCEEDED|CANNOT_SCHEDULE_TASK"
)
# Wrong bytes fail in many ways, so this goes by what the engine says that it was doing.
_UNREADABLE = re.compile(
    r"[Ww]hile reading (from )?part |while loading part |\((CHECKSUM_DOESNT_MATCH|CORRUPTED_DATA"
    r"|ASYNC_LOAD_WAIT_FAILED|TOO_MANY_UNEXPECTED_DATA_PARTS)\)|\.cidx\b|\.cmrk\d\b"
)
_NOT_OPENED = re.compile(r"Unable to open the chdb engine.*Code: \d+", re.DOTALL)
_LONGEST_QUOTE = 200


def damaged(what: str, *, is_embedded: bool) -> Damaged:
    aside = (
        "Move the data folder (.benchgate, or BENCHGATE_DATA) away, or in CI delete its cache"
        if is_embedded
        else "Point BENCHGATE_CLICKHOUSE_URL at a new, empty database"
    )
    return Damaged(
        f"the store is damaged: {what}. {aside}; then run `benchgate backup restore FILE`, "
        "or start anew without the history and tokens"
    )


def explain_fault(error: Exception, *, is_embedded: bool) -> BenchgateError | None:
    """Returns the user's error, or None when the trouble is not with the store's files."""
    text = str(error)
    if _NO_ROOM.search(text):
        return Unavailable(
            "the store's disk, or that of TMPDIR, is full; nothing that was stored is lost, so make room and try again"
        )
    if reason := _OUT_OF_REACH.search(text):
        if is_embedded and _NOT_OPENED.search(text):
            return InvalidInput(
                f"the store cannot be opened ({reason[0]}); run this as the data folder's owner, "
                "where that folder can be written"
            )
        return None
    if _UNREADABLE.search(text) or (is_embedded and (_NOT_OPENED.search(text) or "(UNKNOWN_TABLE)" in text)):
        words = re.split(r"\n| \(for url ", text.rpartition("DB::Exception: ")[2])[0]
        return damaged(f"ClickHouse says {words[:_LONGEST_QUOTE]!r}", is_embedded=is_embedded)
    return None
