"""Reads results, by upload or by series. A submission never changes, so recent ones are kept in memory."""

from array import array
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from threading import Lock

import numpy as np
import pyarrow as pa
from cachetools import LRUCache
from clickhouse_connect.driver.exceptions import DatabaseError
from msgspec.structs import replace
from numpy.typing import NDArray

from benchgate.model.arrays import Floats, Repeats
from benchgate.model.results import Results, no_intervals, no_samples
from benchgate.store import columns
from benchgate.store.database import BY_KEY_ALONE, Database
from benchgate.store.faults import damaged
from benchgate.store.results_writer import write_results
from benchgate.v1.records_pb2 import JournalEntry

_CACHE_BYTES = 256 << 20
# A query's answer is held four times over, so more than this is read in pieces.
_ANSWER_BYTES = 32 << 20
# A server takes 128 KiB in one query parameter.
_IDS_PER_QUERY = 4000

_SELECT = """SELECT submission, series, {}
FROM results WHERE repository = {{repository:String}} AND submission IN {{ids:Array(UInt64)}}"""
_RARE_COLUMNS = "error, toUInt8(skipped) AS is_skipped, sketch"
_VALUES = _SELECT.format("value")
# These are nearly all empty, and yet would double the cost of reading the values.
_RARE = _SELECT.format(_RARE_COLUMNS) + " AND (error != '' OR sketch != '')"
_WHOLE = _SELECT.format(f"value, {_RARE_COLUMNS}, interval_low, interval_high, samples")
_COUNTS = """SELECT series, max(samples.size0) AS samples_in FROM results
WHERE repository = {repository:String} AND submission = {id:UInt64} GROUP BY series ORDER BY series"""


class ResultTables:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._cache: LRUCache[tuple[int, bool], Results] = LRUCache(_CACHE_BYTES, Results.size)
        self._lock = Lock()

    def write(self, repository: str, submissions: Mapping[int, Results]) -> None:
        """Writes raw results and points. Neither is seen until the journal has the marker."""
        write_results(self._database, repository, submissions)
        if len(submissions) == 1:  # analysis is about to ask for a live run, but not for an import
            self._remember(submissions, samples=True)

    def read(self, repository: str, submission_ids: Iterable[int], *, samples: bool) -> dict[int, Results]:
        """Returns the results of marked submissions, sorted by series. Without `samples`, also without intervals."""
        with self._lock:
            cached = {
                key: self._cache.get((key, samples)) or self._cache.get((key, True)) for key in submission_ids
            }
        found = {key: results for key, results in cached.items() if results is not None}
        missing = [key for key in cached if key not in found]
        for start in range(0, len(missing), _IDS_PER_QUERY):
            ids = missing[start : start + _IDS_PER_QUERY]
            read = (self._with_samples if samples else self._without_samples)(repository, ids)
            empty = [key for key in ids if key not in read]
            require_no_results(self._database, empty, repository)
            read |= dict.fromkeys(empty, Results.empty())
            found |= read
            self._remember(read, samples)
        return found

    def _without_samples(self, repository: str, ids: list[int]) -> dict[int, Results]:
        values, rare = (
            self._database.select(sql, repository=repository, ids=ids) for sql in (_VALUES, _RARE)
        )
        return dict(_by_submission(values, rare, with_samples=False))

    def _select(self, sql: str, repository: str, ids: list[int], **more: int) -> dict[int, Results]:
        table = self._database.select(sql, repository=repository, ids=ids, **more)
        return dict(_by_submission(table, table, with_samples=True))

    def _with_samples(self, repository: str, ids: list[int]) -> dict[int, Results]:
        try:
            return self._select(f"{_WHOLE} SETTINGS max_result_bytes = {_ANSWER_BYTES}", repository, ids)
        except DatabaseError as error:
            if getattr(error, "name", None) != "TOO_MANY_ROWS_OR_BYTES":
                raise
        if half := len(ids) // 2:
            return self._with_samples(repository, ids[:half]) | self._with_samples(repository, ids[half:])
        return {ids[0]: self._in_pieces(repository, ids[0])}

    def _in_pieces(self, repository: str, key: int) -> Results:
        """Reads a submission that is too large for one answer, a range of series at a time."""
        sizes = self._database.select(_COUNTS, repository=repository, id=key)
        series = columns.read_numbers(sizes["series"], np.uint64)
        ends = 8 * np.cumsum(columns.read_numbers(sizes["samples_in"], np.uint64))
        sql = _WHOLE + " AND series BETWEEN {first:UInt64} AND {last:UInt64}"
        pieces, counts, samples = [], [], array("d")  # it grows in place
        for ids in np.split(series, np.flatnonzero(np.diff(ends // _ANSWER_BYTES)) + 1):
            piece = self._select(sql, repository, [key], first=int(ids[0]), last=int(ids[-1]))[key]
            samples.frombytes(piece.samples.values.view(np.uint8).data)
            counts.append(piece.samples.counts)
            pieces.append(replace(piece, samples=no_samples(len(piece))))
        offsets = np.cumsum(np.concatenate([[0], *counts]))
        return replace(Results.joined(pieces), samples=Repeats(np.frombuffer(samples), offsets))

    def _remember(self, submissions: Mapping[int, Results], samples: bool) -> None:
        with self._lock:
            for key, results in submissions.items():
                if results.size() <= _CACHE_BYTES:
                    self._cache[key, samples] = results


def require_no_results(database: Database, submission_ids: Collection[int], repository: str = "") -> None:
    """Raises `Damaged` if any of these submissions, of which no row was found, has a marker that counts some."""
    ids = list(submission_ids)
    for start in range(0, len(ids), _IDS_PER_QUERY):
        for (entry,) in database.rows(
            "SELECT entry FROM journal WHERE id IN {ids:Array(UInt64)}"
            + (" AND repository = {repository:String}" if repository else ""),
            repository=repository,
            ids=ids[start : start + _IDS_PER_QUERY],
        ):
            if JournalEntry.FromString(entry).submission.result_count:
                raise damaged("the results of an upload are gone", is_embedded=database.is_embedded)


def _by_submission(table: pa.Table, rare: pa.Table, with_samples: bool) -> Iterator[tuple[int, Results]]:
    """`rare` has the results' errors and sketches."""
    submissions = columns.read_numbers(table["submission"], np.uint64)
    series = columns.read_numbers(table["series"], np.uint64)
    values = columns.read_numbers(table["value"], np.float64)
    if with_samples:
        intervals = np.stack(
            [columns.read_numbers(table[f"interval_{end}"], np.float64) for end in ("low", "high")]
        )
        samples = columns.read_lists(table["samples"])

    errors: dict[int, dict[int, str]] = {}
    skips: dict[int, set[int]] = {}
    sketches: dict[int, dict[int, bytes]] = {}
    uploads, owners = (columns.read_numbers(rare[name], np.uint64) for name in ("submission", "series"))
    skipped = columns.read_numbers(rare["is_skipped"], np.uint8)
    for row, text in columns.read_sparse_blobs(rare["error"]).items():
        errors.setdefault(int(uploads[row]), {})[int(owners[row])] = text.decode()
        if skipped[row]:
            skips.setdefault(int(uploads[row]), set()).add(int(owners[row]))
    for row, sketch in columns.read_sparse_blobs(rare["sketch"]).items():
        sketches.setdefault(int(uploads[row]), {})[int(owners[row])] = sketch

    # Rows come in long sorted stretches, which a stable sort joins faster than ORDER BY would.
    order = np.argsort(submissions, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(submissions[order])) + 1) if len(order) else ():
        key = int(submissions[rows[0]])
        own = series[rows]
        if not (own[1:] > own[:-1]).all():  # out of order, or written twice by a retry
            own, first = np.unique(own, return_index=True)
            rows = rows[first]
        yield (
            key,
            Results(
                own,
                values[rows],
                intervals[:, rows] if with_samples else no_intervals(len(rows)),
                samples.take(rows) if with_samples else no_samples(len(rows)),
                errors.get(key, {}),
                frozenset(skips.get(key, ())),
                sketches.get(key, {}),
            ),
        )


@dataclass(frozen=True, slots=True)
class StoredPoints:
    """The values of some series: of any branch, marked or not, in no order and perhaps doubled. A failure is NaN."""

    series: NDArray[np.uint64]
    submissions: NDArray[np.uint64]
    values: Floats


def read_points(database: Database, repository: str, series: Sequence[int]) -> StoredPoints:
    table = database.select(
        """SELECT series, submission, value FROM points
        WHERE repository = {repository:String} AND series IN {series:Array(UInt64)} """
        + f"{BY_KEY_ALONE}, max_threads = 1",  # starting more would cost more than they save
        repository=repository,
        series=list(series),
    )
    return StoredPoints(
        columns.read_numbers(table["series"], np.uint64),
        columns.read_numbers(table["submission"], np.uint64),
        columns.read_numbers(table["value"], np.float64),
    )
