"""An upload takes under three times its size in memory, and is stored the same however it is cut into pieces."""

import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from benchgate.errors import InvalidInput
from benchgate.model import arrays
from benchgate.model.identity import hash64
from benchgate.store import Database, Store, results, results_writer, series
from benchgate.store.server import Server
from benchgate.v1.ingest_pb2 import ResultBatch, RunHeader, RunPart, SubmitRequest
from benchgate.v1.records_pb2 import Commit, Revision, Run
from benchgate_ingest import layouts
from benchgate_ingest.upload import content_hash, read_upload
from benchgate_ingest.writer import store_upload
from tests.support.runs import new_repository


def use_small_pieces(assign):
    """So that a small upload stands to them as the largest does to the real ones."""
    assign(arrays, "_PIECE_SAMPLES", 1 << 13)
    assign(results_writer, "_INSERT_BYTES", 1 << 20)
    assign(results, "_ANSWER_BYTES", 1 << 19)
    assign(layouts, "_UNPACKED_SERIES", 100)
    assign(series, "_SERIES_PER_INSERT", 200)


def requests(runs, batches, sample_counts):
    repository, rng = new_repository(), np.random.default_rng(0)
    for number in range(runs):
        revision = Revision(repository=repository, commit=f"c{number}", branch="main")
        yield SubmitRequest(runs=[RunPart(header=RunHeader(run=Run(revision=revision, imported=True)))])
        for part in range(batches):
            names = [f"BenchmarkPart{part}/case{row}" for row in range(len(sample_counts))]
            batch = ResultBatch(names=names, units=["ms"] * len(names), sample_counts=sample_counts)
            if not any(sample_counts):
                batch.values.extend(rng.uniform(1, 2, len(names)))
            yield SubmitRequest(runs=[RunPart(results=[batch])])
            for samples in np.array_split(
                rng.uniform(1, 2, sum(sample_counts)), 20 if any(sample_counts) else 1
            ):
                yield SubmitRequest(runs=[RunPart(more_samples=samples.tolist())])


@pytest.mark.parametrize(
    "shape",
    [(1, 4, [900, 1100] * 100), (1, 1, [800_000]), (100, 4, [0] * 250)],
    ids=["samples", "one result", "small results"],
)
def test_an_upload_takes_under_three_times_its_size(shape, new_database):
    """In a process of its own, since other tests' threads would count too."""
    command = [sys.executable, "-m", __name__, new_database(), json.dumps(shape)]
    assert float(subprocess.check_output(command)) < 3


def test_pieces_make_up_the_same_results(new_database, monkeypatch):
    use_small_pieces(monkeypatch.setattr)
    url, sent = new_database(), list(requests(1, 3, [1, 700, 30_000, 2, *[300] * 150]))
    upload = read_upload(sent)
    _, (submission,) = store_upload(Store(Database.server(Server(url))), upload)
    reader = Store(Database.server(Server(url)))
    stored = reader.results.read(upload.repository, [submission.id], samples=True)[submission.id]
    catalog = reader.series.catalog(upload.repository)
    monkeypatch.undo()
    assert content_hash(stored) == upload.runs[0].content == read_upload(sent).runs[0].content
    assert catalog == dict(upload.series)

    samples = [sample / 1000 for each in sent[:22] for sample in each.runs[0].more_samples][701:30_701]
    (row,) = [
        row for row, key in enumerate(stored.series.tolist()) if catalog[key].name == "BenchmarkPart0/case2"
    ]
    assert stored.samples.of(row) == pytest.approx(samples)
    assert stored.values[row] == pytest.approx(np.median(samples))


@pytest.mark.parametrize(
    ("what", "message"),
    [
        ("runs", lambda: SubmitRequest(runs=[RunPart(header=RunHeader())] * 50_001)),
        ("batches", lambda: SubmitRequest(runs=[RunPart(results=[ResultBatch()] * 250_001)])),
        ("commits", lambda: SubmitRequest(commits=[Commit()] * 250_001)),
    ],
)
def test_countless_tiny_things_are_refused(what, message):
    with pytest.raises(InvalidInput, match=f"{what}; send it in several calls"):
        read_upload([message()])


def test_the_hash_of_errors_and_sketches_is_the_one_that_stored_ids_were_made_from():
    batch = ResultBatch(
        names=["a", "b", "c"],
        units=["s"] * 3,
        errors=["it's é", "skip", ""],
        skipped=[False, True, False],
        sketches=[b"\xff", b"'", b""],
    )
    header, *_ = requests(1, 0, [])
    got = read_upload([header, SubmitRequest(runs=[RunPart(results=[batch])])]).runs[0].results
    columns = (got.series, got.values, got.intervals, got.samples.offsets, got.samples.values)
    sparse = (sorted(got.errors.items()), sorted(got.skipped), sorted(got.sketches.items()))
    assert content_hash(got) == hash64(*(column.tobytes() for column in columns), repr(sparse))


if __name__ == "__main__":
    use_small_pieces(setattr)
    store, sent = Store(Database.server(Server(sys.argv[1]))), list(requests(*json.loads(sys.argv[2])))
    tracemalloc.start()
    store_upload(store, read_upload(sent))
    print(tracemalloc.get_traced_memory()[1] / sum(each.ByteSize() for each in sent))
