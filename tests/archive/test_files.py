"""The format of an archive's files."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgate.archive import files
from benchgate.archive.files import NO_REASON, Contents, decode, encode
from benchgate.client.upload import submit_requests
from benchgate.errors import InvalidInput
from benchgate.formats.model import Result
from benchgate.v1.records_pb2 import JournalEntry, Submission
from benchgate_ingest.upload import read_upload
from tests.support.runs import upload

NUMBERS = st.floats(1e-9, 1e9)
RESULTS = st.builds(
    Result,
    name=st.text('ab[é"', min_size=1, max_size=3),
    metric=st.just("time"),
    unit=st.sampled_from(["s", "B", "ops/s"]),
    lower_is_better=st.booleans(),
    value=NUMBERS,
    samples=st.lists(NUMBERS, max_size=4),
    error=st.sampled_from(["", "", "password=hunter2"]),
)


def contents_of(results, repository="example.com/a", **run):
    sent = read_upload(submit_requests([upload(repository, "c1", results, **run)], []))
    (own,) = sent.runs
    marker = Submission(
        id=7, run=own.header.run, environments=own.environments, result_count=len(own.results)
    )
    return Contents(repository, [JournalEntry(submission=marker)], dict(sent.series), {7: own.results})


@settings(max_examples=40)
@given(st.lists(RESULTS, min_size=1, max_size=6, unique_by=lambda each: each.name), st.sampled_from("ab"))
def test_a_file_gives_what_the_same_upload_would_under_the_readers_name(results, reader):
    name, data = encode(contents_of(results, harness_failure="password=hunter2"))
    read, direct = decode(name, data, f"example.com/{reader}"), contents_of(results, f"example.com/{reader}")
    ((found,), (wanted,)) = read.results.values(), direct.results.values()
    assert read.series == direct.series
    for column in (
        lambda r: r.series,
        lambda r: r.values,
        lambda r: r.intervals,
        lambda r: r.samples.offsets,
    ):
        np.testing.assert_array_equal(column(found), column(wanted))
    assert found.samples.values.tolist() == wanted.samples.values.tolist()
    assert found.errors == dict.fromkeys(wanted.errors, NO_REASON)
    assert read.submissions[0].run.harness_failure == NO_REASON
    assert b"hunter2" not in files.zstd.decompress(data)


def test_a_result_of_ten_samples_takes_under_120_bytes():
    random = np.random.default_rng(0)
    results = [
        Result(
            f"tests/bench_{n % 50}.py::test_case_{n}[size=1024]", "time", "s", True, None, samples.tolist()
        )
        for n, samples in enumerate(random.lognormal(-8, 2, (1000, 10)))
    ]
    assert len(encode(contents_of(results))[1]) < 120 * len(results)


def test_a_damaged_or_newer_file_is_named(monkeypatch):
    contents = contents_of({"parse": 1.0})
    name, data = encode(contents)
    with pytest.raises(InvalidInput, match=f"{name} is damaged"):
        decode(name, data[:-1], "example.com/a")
    contents.submissions[0].settings_id = 5
    with pytest.raises(InvalidInput, match="not whole"):
        decode(*encode(contents), "example.com/a")
    with monkeypatch.context() as patch:
        patch.setattr(files, "FORMAT", 2)
        newer = encode(contents)
    with pytest.raises(InvalidInput, match="format 2; upgrade"):
        decode(*newer, "example.com/a")
