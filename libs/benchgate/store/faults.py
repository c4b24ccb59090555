"""Words ClickHouse's errors for the user: a full disk, a damaged store, or a failure that may pass."""

import re

from clickhouse_connect.driver.exceptions import OperationalError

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

# A table takes one quorum write at a time, and a replica that lacks the last one refuses to read.
BRIEF_FAILURES = frozenset({"UNSATISFIED_QUORUM_FOR_PREVIOUS_WRITE", "REPLICA_IS_NOT_IN_QUORUM"})

_PASSING_FAILURES = BRIEF_FAILURES | {
    "ABORTED",
    "CANNOT_SCHEDULE_TASK",
    "KEEPER_EXCEPTION",
    "MEMORY_LIMIT_EXCEEDED",
    "NETWORK_ERROR",
    "NOT_ENOUGH_SPACE",
    "NO_ZOOKEEPER",
    "QUERY_WAS_CANCELLED",
    "SERVER_OVERLOADED",
    "SOCKET_TIMEOUT",
    "TABLE_IS_READ_ONLY",
    "TIMEOUT_EXCEEDED",
    "TOO_FEW_LIVE_REPLICAS",
    "TOO_MANY_PARTS",
    "TOO_MANY_SIMULTANEOUS_QUERIES",
    "UNKNOWN_STATUS_OF_INSERT",
}
# An operator can mend these while the services run, so the work must wait and not be given up.
_CURES = {
    "AUTHENTICATION_FAILED": "check the user in BENCHGATE_CLICKHOUSE_URL, and BENCHGATE_CLICKHOUSE_PASSWORD",
    "REQUIRED_PASSWORD": "set BENCHGATE_CLICKHOUSE_PASSWORD",
    "ACCESS_DENIED": "grant the user all rights on the database in BENCHGATE_CLICKHOUSE_URL",
    "READONLY": "give the user in BENCHGATE_CLICKHOUSE_URL a profile that is not read-only",
    "UNKNOWN_DATABASE": "create the database that BENCHGATE_CLICKHOUSE_URL names",
}


def damaged(what: str, *, is_embedded: bool) -> Damaged:
    """Returns the error for a damaged store, with its cure."""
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
    """Returns the user's error, or None for one that only a change to benchgate can mend."""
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
    elif _UNREADABLE.search(text) or (
        is_embedded and (_NOT_OPENED.search(text) or "(UNKNOWN_TABLE)" in text)
    ):
        words = re.split(r"\n| \(for url ", text.rpartition("DB::Exception: ")[2])[0]
        return damaged(f"ClickHouse says {words[:_LONGEST_QUOTE]!r}", is_embedded=is_embedded)
    return Unavailable(why) if (why := _why_unavailable(error)) else None


def _why_unavailable(error: Exception) -> str:
    """Returns what to tell the caller, or "" when trying again cannot help."""
    name, text = getattr(error, "name", None), str(error)
    if name in _CURES:
        return f"ClickHouse refused ({name}); {_CURES[name]}"
    if name in _PASSING_FAILURES:
        return f"ClickHouse cannot do this just now ({name}); try again, and see its log if this lasts"
    if "CERTIFICATE_VERIFY_FAILED" in text:
        return "ClickHouse's certificate is not trusted for this host; check BENCHGATE_CLICKHOUSE_CA"
    if not getattr(error, "code", None) and (status := re.search(r"received HTTP status (\d+)", text)):
        return f"HTTP {status[1]} came from something in front of ClickHouse; check BENCHGATE_CLICKHOUSE_URL"
    if isinstance(error, OperationalError) and not error.code:
        return "ClickHouse cannot be reached; check BENCHGATE_CLICKHOUSE_URL"
    return ""
