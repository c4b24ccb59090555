"""The columns that say which run a row of a CSV history belongs to."""

import re
from collections.abc import Iterator

from benchgate.errors import InvalidInput
from benchgate.formats.model import Origin
from benchgate.formats.tables import COMMIT_COLUMNS, Table
from benchgate.formats.timestamps import unix_time

TIME_COLUMNS = ("timestamp", "datetime", "date", "time")
_ROUNDED_HASH = re.compile(r"\d[.,]\d+E\+?\d+", re.IGNORECASE)
_SUMMARY_ROWS = {"total", "grand total", "sum", "average", "mean", "median"}
_HASH = re.compile(r"[0-9A-Fa-f]{7,64}")


def origins(table: Table) -> Iterator[Origin]:
    """Each row's origin. Rows of one run share the object."""
    keys = zip(
        table.texts(*COMMIT_COLUMNS),
        table.texts("branch"),
        table.texts("run_id"),
        table.texts(*TIME_COLUMNS),
        strict=True,
    )
    known: dict[tuple[str, str, str, str], Origin] = {}
    return (
        known.get(key) or known.setdefault(key, _origin(*key, line))
        for key, line in zip(keys, table.lines, strict=True)
    )


def _origin(commit: str, branch: str, run_id: str, time: str, line: int) -> Origin:
    if not commit:
        raise InvalidInput(f"line {line} has no commit; fill it in, or remove the row")
    if commit.lower() in _SUMMARY_ROWS:
        raise InvalidInput(f"line {line}: {commit!r} sums up other rows and is no commit; remove the row")
    if _ROUNDED_HASH.fullmatch(commit):
        raise InvalidInput(
            f"line {line}: a spreadsheet rounded the commit to {commit}; save that column as text"
        )
    commit = commit.lower() if _HASH.fullmatch(commit) else commit
    return Origin(commit=commit, branch=branch, run_id=run_id, unix_time=unix_time(time))
