"""What ingest accepts and refuses, through gRPC."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from benchgate.errors import Conflict, InvalidInput, Unavailable
from benchgate.formats.distribution import as_percentiles
from benchgate.formats.model import Result
from benchgate.v1 import verdict_pb2 as pb
from benchgate.v1.gate_pb2 import CHECK_STATUS_ACTION_REQUIRED
from benchgate.v1.ingest_pb2 import ResultBatch, RunHeader, RunPart, SubmitRequest
from benchgate.v1.ingest_pb2_grpc import IngestServiceStub
from benchgate.v1.records_pb2 import Revision, Run
from tests.support.runs import comparison, edge, new_repository, timing, upload


def submit_batch(client, repository, **batch):
    header = RunHeader(run=Run(revision=Revision(repository=repository, commit="a")))
    with client.calling("ingest") as channel:
        requests = [SubmitRequest(runs=[RunPart(header=header, results=[ResultBatch(**batch)])])]
        return IngestServiceStub(channel).Submit(iter(requests))


def rows(client, repository, commit="a"):
    return {(row.name, row.metric): row for row in client.check(comparison(repository, commit)).rows}


def test_units_become_canonical_and_values_come_from_samples(client):
    repository = new_repository()
    batch = {
        "names": ["a", "b"],
        "units": ["ms", "MB/s"],
        "sample_counts": [3, 2],
        "samples": [9, 1, 2, 4, 6],
    }
    submit_batch(client, repository, **batch)
    found = [(row.unit, row.lower_is_better, row.value) for row in rows(client, repository).values()]
    assert found == [("s", True, 0.002), ("B/s", False, 5e6)]


@pytest.mark.parametrize("number", [math.nan, math.inf, -math.inf, -1.0])
@pytest.mark.parametrize("place", ["value", "sample"])
def test_a_timing_that_is_no_measurement_is_an_errored_row(client, number, place):
    repository = new_repository()
    numbers = {"values": [number]} if place == "value" else {"sample_counts": [3], "samples": [1, 1, number]}
    submit_batch(client, repository, names=["a"], units=["s"], **numbers)
    report = client.check(comparison(repository, "a"))
    assert (report.rows[0].status, report.rows[0].HasField("value")) == (pb.STATUS_ERRORED, False)
    assert report.summary.status == CHECK_STATUS_ACTION_REQUIRED


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        ({}, "no results"),
        ({"names": ["a", "b"], "units": ["s"]}, "2 names but 1 units"),
        ({"names": ["a"], "units": ["s"], "sample_counts": [2], "samples": [1]}, "add up to 2"),
        ({"names": [" "], "units": ["s"], "values": [1]}, "no name"),
        ({"names": ["a" * 5000], "units": ["s"], "values": [1]}, "the limit is 4,096"),
        ({"names": ["a"], "units": ["s"], "values": [1], "parameters": ["1" * 20_000]}, "over 16,384"),
        ({"names": ["a", "a"], "units": ["s", "ms"], "values": [1, 2]}, "comes twice"),
    ],
)
def test_wrong_upload_is_refused_and_stores_nothing(client, host, batch, message):
    repository = new_repository()
    with pytest.raises(InvalidInput, match=message):
        submit_batch(client, repository, **batch)
    assert repository not in host.store.journals.repositories()


def test_one_wrong_run_refuses_the_whole_call(client, host):
    repository = new_repository()
    wrong = upload(repository, "b", {"a": 1}, shard={"index": 3, "count": 2})
    with pytest.raises(InvalidInput, match="shard 3/2"):
        client.submit([upload(repository, "a", {"a": 1}), wrong])
    assert repository not in host.store.journals.repositories()


def test_a_negative_pull_request_is_refused(client):
    wrong = upload(new_repository(), "a", {"a": 1})
    wrong.header.run.revision.pull_request = -1
    with pytest.raises(InvalidInput, match="-1 is no pull request's number"):
        client.submit([wrong])


def test_no_message_limit_caps_a_run(client, host):
    repository = new_repository()
    samples = np.random.default_rng(0).lognormal(size=1_000_000).tolist()
    results = [timing(f"{'package/' * 30}{number}", 1.0) for number in range(20_000)]
    client.submit([upload(repository, "a", [*results, Result("many", "time", "s", True, None, samples)])])
    found = rows(client, repository)
    assert (len(found), found["many", "time"].value) == (20_001, np.median(samples))
    with host.store.journals.current(repository) as journal:
        ids = list(journal.submissions)
    (stored,) = host.store.results.read(repository, ids, samples=True).values()
    assert stored.samples.of(int(stored.samples.counts.argmax())).tolist() == samples


def test_text_stays_text_in_the_store(client):
    repository = new_repository() + "/it's \\ {x:string} %s"
    names = ["'); DROP TABLE results; --", "a\\b\tc\nd", "{name:String}", "naïve 速度 🚀", "\\N"]
    client.submit([upload(repository, "a'b", dict.fromkeys(names, 1.0))])
    assert sorted(name for name, _ in rows(client, repository, "a'b")) == sorted(names)


def test_racing_uploads_of_one_run_leave_one_winner(client):
    repository = new_repository()

    def attempt(seconds):
        try:
            client.submit([upload(repository, "a", {"a": seconds}, run_id="job")])
        except Conflict:
            return None
        return seconds

    with ThreadPoolExecutor(4) as pool:
        (winner,) = filter(None, pool.map(attempt, [1.0, 2.0, 3.0, 4.0]))
    assert rows(client, repository)["a", "time"].value == winner


def test_shards_of_a_latency_distribution_combine_into_its_percentiles(client):
    repository, random = new_repository(), np.random.default_rng(0)

    def measure(commit, slow_shard):
        latencies = [random.lognormal(-5, 0.1, 9700), random.lognormal(-5, 0.1, 300) * slow_shard]
        for index, own in enumerate(latencies, start=1):
            results = as_percentiles(Result("get", "time", "s", True, 1.0, own.tolist()))
            run = upload(repository, commit, results, run_id="job", shard={"index": index, "count": 2})
            client.submit([run], [edge(commit, f"c{int(commit[1:]) - 1}")])
        return np.concatenate(latencies)

    for number in range(12):
        measure(f"c{number}", slow_shard=3)
    latencies = measure("c12", slow_shard=9)
    found = rows(client, repository, "c12")
    assert found["get", "time_p99"].value == pytest.approx(np.quantile(latencies, 0.99), rel=0.01)
    assert found["get", "time_p99"].status == pb.STATUS_REGRESSED
    assert found["get", "time_p50"].status == pb.STATUS_STABLE


def test_every_run_of_a_burst_gets_its_verdict_and_outcome(host, client):
    repository = new_repository()
    client.submit([upload(repository, commit, {"a": 1.0}) for commit in "abcd"], [])
    host.bus.drain()
    judged = host.store.database.rows(
        """SELECT count() FROM outcomes
        WHERE failure = '' AND submission IN (SELECT id FROM journal WHERE repository = {repository:String})""",
        repository=repository,
    )
    stored = host.store.database.rows(
        "SELECT count() FROM verdicts WHERE repository = {repository:String}", repository=repository
    )
    assert judged == stored == [(4,)]


def test_check_is_answered_though_its_verdict_cannot_be_written(host, client, monkeypatch):
    repository, insert_rows, refused = new_repository(), host.store.database.insert_rows, []
    client.submit([upload(repository, "a", {"a": 1.0})], [])
    host.bus.drain()

    def refusing(table, rows):
        if table == "verdicts" and rows:
            refused.append(table)
            raise Unavailable("the disk is full")
        insert_rows(table, rows)

    monkeypatch.setattr(host.store.database, "insert_rows", refusing)
    asked = comparison(repository, "a")
    asked.settings.text = 'block_on = ["new"]'  # so that the stored verdict does not do
    for _ in range(2):
        assert client.check(asked).summary.status == CHECK_STATUS_ACTION_REQUIRED
        host.bus.drain()
    assert refused == ["verdicts"]
