"""Raw results and series points. A submission never changes, so recent ones are kept in memory."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from threading import Lock

import numpy as np
import pyarrow as pa
from cachetools import LRUCache

from benchgate.results import Results
from benchgate.stats.evidence import Repeats
from benchgate.store import columns
from benchgate.store.database import Database
from benchgate.store.faults import damaged
from benchgate.v1.records_pb2 import JournalEntry

_CACHE_BYTES = 256 << 20
# A server takes 128 KiB in one query parameter.
_IDS_PER_QUERY = 4000

_SELECT = """SELECT submission, series, value, error, toUInt8(skipped) AS is_skipped, sketch {more}
FROM results WHERE repository = {{repository:String}} AND submission IN {{ids:Array(UInt64)}}"""


class ResultTables:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._cache: LRUCache[tuple[int, bool], Results] = LRUCache(_CACHE_BYTES, _size)
        self._lock = Lock()

    def write(self, repository: str, submissions: Mapping[int, Results]) -> None:
        """Writes raw results and points. Neither is seen until the journal has the marker."""
        joined = Results.joined(list(submissions.values()))
        if not len(joined):
            return
        errors: dict[int, bytes] = {}
        sketches: dict[int, bytes] = {}
        skipped = np.zeros(len(joined), np.uint8)
        start = 0
        for results in submissions.values():
            if results.errors or results.sketches:
                places = {series: start + index for index, series in enumerate(results.series.tolist())}
                errors |= {places[series]: text.encode() for series, text in results.errors.items()}
                sketches |= {places[series]: sketch for series, sketch in results.sketches.items()}
                skipped[[places[series] for series in results.skipped]] = 1
            start += len(results)
        owners = np.repeat(
            np.array(list(submissions), np.uint64), [len(each) for each in submissions.values()]
        )
        points = {
            "repository": columns.repeated_text(repository, len(joined)),
            "submission": columns.numbers(owners, np.uint64),
            "series": columns.numbers(joined.series, np.uint64),
            "value": columns.numbers(joined.values, np.float64),
        }
        raw = {
            "interval_low": columns.numbers(joined.intervals[0], np.float64),
            "interval_high": columns.numbers(joined.intervals[1], np.float64),
            "samples": columns.lists(joined.samples),
            "error": columns.sparse_blobs(errors, len(joined)),
            "skipped": columns.numbers(skipped, np.uint8),
            "sketch": columns.sparse_blobs(sketches, len(joined)),
        }
        with ThreadPoolExecutor(1) as beside:  # each waits for the disk
            writing_points = beside.submit(self._database.insert, "points", points)
            self._database.insert("results", points | raw)
        writing_points.result()
        if len(submissions) == 1:  # analysis is about to ask for a live run, but not for an import
            self._remember(submissions, samples=True)

    def read(self, repository: str, submission_ids: Iterable[int], *, samples: bool) -> dict[int, Results]:
        """The results of marked submissions, sorted by series. Without `samples`, also without intervals."""
        with self._lock:
            cached = {
                key: self._cache.get((key, samples)) or self._cache.get((key, True)) for key in submission_ids
            }
        found = {key: results for key, results in cached.items() if results is not None}
        missing = [key for key in cached if key not in found]
        sql = _SELECT.format(more=", interval_low, interval_high, samples" if samples else "")
        for start in range(0, len(missing), _IDS_PER_QUERY):
            ids = missing[start : start + _IDS_PER_QUERY]
            read = dict(_by_submission(self._database.select(sql, repository=repository, ids=ids), samples))
            empty = [key for key in ids if key not in read]
            require_no_results(self._database, empty)
            read |= dict.fromkeys(empty, Results.empty())
            found |= read
            self._remember(read, samples)
        return found

    def _remember(self, submissions: Mapping[int, Results], samples: bool) -> None:
        with self._lock:
            for key, results in submissions.items():
                if _size(results) <= _CACHE_BYTES:
                    self._cache[key, samples] = results


def require_no_results(database: Database, submission_ids: Collection[int]) -> None:
    """For submissions of which no row was found: raises `Damaged` if a marker says that it had some."""
    ids = list(submission_ids)
    for start in range(0, len(ids), _IDS_PER_QUERY):
        for (entry,) in database.rows(
            "SELECT entry FROM journal WHERE id IN {ids:Array(UInt64)}",
            ids=ids[start : start + _IDS_PER_QUERY],
        ):
            if JournalEntry.FromString(entry).submission.result_count:
                raise damaged("the results of an upload are gone", is_embedded=database.is_embedded)


def _by_submission(table: pa.Table, with_samples: bool) -> Iterator[tuple[int, Results]]:
    submissions = columns.read_numbers(table["submission"], np.uint64)
    series = columns.read_numbers(table["series"], np.uint64)
    values = columns.read_numbers(table["value"], np.float64)
    skipped = columns.read_numbers(table["is_skipped"], np.uint8)
    if with_samples:
        intervals = np.stack(
            [columns.read_numbers(table[f"interval_{end}"], np.float64) for end in ("low", "high")]
        )
        samples = columns.read_lists(table["samples"])

    errors: dict[int, dict[int, str]] = {}
    skips: dict[int, set[int]] = {}
    sketches: dict[int, dict[int, bytes]] = {}
    for row, text in columns.read_sparse_blobs(table["error"]).items():
        errors.setdefault(int(submissions[row]), {})[int(series[row])] = text.decode()
        if skipped[row]:
            skips.setdefault(int(submissions[row]), set()).add(int(series[row]))
    for row, sketch in columns.read_sparse_blobs(table["sketch"]).items():
        sketches.setdefault(int(submissions[row]), {})[int(series[row])] = sketch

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
                intervals[:, rows] if with_samples else np.broadcast_to(np.nan, (2, len(rows))),
                samples.take(rows) if with_samples else _no_samples(len(rows)),
                errors.get(key, {}),
                frozenset(skips.get(key, ())),
                sketches.get(key, {}),
            ),
        )


def _no_samples(count: int) -> Repeats:
    return Repeats(np.empty(0), np.broadcast_to(np.int64(0), count + 1))


def _size(results: Results) -> int:
    sparse = sum(map(len, results.errors.values())) + sum(map(len, results.sketches.values()))
    return 1000 + 24 * len(results) + results.samples.values.nbytes + sparse
