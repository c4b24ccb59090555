"""Writes results twice, by upload with their samples and by series as bare points, and drops old samples."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import numpy as np

from benchgate.model.results import Results
from benchgate.store import columns
from benchgate.store.database import Database

# Arrow and the engine hold an insert several times over, so a large upload is written in pieces.
_INSERT_BYTES = 16 << 20
_ROW_BYTES = 100

# A statement may be 256 KiB long. ClickHouse applies the mutations that wait for a part in one pass.
_IDS_PER_STATEMENT = 10_000


def write_results(database: Database, repository: str, submissions: Mapping[int, Results]) -> None:
    for pieces in _inserts(submissions, _ROW_BYTES + len(repository)):
        _insert(database, repository, pieces)


def _inserts(submissions: Mapping[int, Results], row_bytes: int) -> Iterator[list[tuple[int, Results]]]:
    """Cuts and gathers the submissions into inserts of about `_INSERT_BYTES`."""
    pieces: list[tuple[int, Results]] = []
    size = 0
    for key, results in submissions.items():
        for piece in _pieces(results, row_bytes):
            pieces.append((key, piece))
            size += piece.size() + row_bytes * len(piece)
            if size >= _INSERT_BYTES:
                yield pieces
                pieces, size = [], 0
    yield pieces


def _pieces(results: Results, row_bytes: int) -> Iterator[Results]:
    size = results.size() + row_bytes * len(results)
    if size <= _INSERT_BYTES:
        yield results
        return
    each_row = (size - results.samples.values.nbytes) // len(results)
    ends = 8 * results.samples.offsets[1:] + each_row * np.arange(1, len(results) + 1)
    for rows in np.split(np.arange(len(results)), np.flatnonzero(np.diff(ends // _INSERT_BYTES)) + 1):
        yield results.take(rows)


def _insert(database: Database, repository: str, pieces: list[tuple[int, Results]]) -> None:
    joined = Results.joined([results for _, results in pieces])
    if not len(joined):
        return
    errors: dict[int, bytes] = {}
    sketches: dict[int, bytes] = {}
    skipped = np.zeros(len(joined), np.uint8)
    start = 0
    for _, results in pieces:
        if results.errors or results.sketches:
            places = {series: start + index for index, series in enumerate(results.series.tolist())}
            errors |= {places[series]: text.encode() for series, text in results.errors.items()}
            sketches |= {places[series]: sketch for series, sketch in results.sketches.items()}
            skipped[[places[series] for series in results.skipped]] = 1
        start += len(results)
    owners = np.repeat(np.array([key for key, _ in pieces], np.uint64), [len(each) for _, each in pieces])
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
        writing_points = beside.submit(database.insert, "points", points)
        database.insert("results", points | raw)
    writing_points.result()


class SampleColumn:
    """Counts and empties the samples of results. Their values, intervals, errors and sketches stay."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def count(self) -> int:
        return int(self._database.rows("SELECT sum(samples.size0) FROM results")[0][0])

    def counts_before(self, time: datetime) -> dict[int, int]:
        """Returns how many samples are left of each submission that was stored before then."""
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
        """Starts to empty these submissions' samples, which ClickHouse does in the background."""
        # Ids and no subquery: replicas refuse one in a mutation, and the embedded engine cannot run it.
        for start in range(0, len(submission_ids), _IDS_PER_STATEMENT):
            ids = list(submission_ids[start : start + _IDS_PER_STATEMENT])
            self._database.command(
                f"ALTER TABLE results UPDATE samples = [] WHERE submission IN {ids} SETTINGS mutations_sync = 0"
            )
