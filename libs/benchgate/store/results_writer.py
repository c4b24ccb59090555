"""Writes results twice, by upload with their samples and by series as bare points."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchgate.model.results import Results
from benchgate.store import columns
from benchgate.store.database import Database

# Arrow and the engine hold an insert several times over, so a large upload is written in pieces.
_INSERT_BYTES = 16 << 20
_ROW_BYTES = 100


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
