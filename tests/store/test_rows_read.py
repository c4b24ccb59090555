"""What is asked again and again reads as many rows of an old store as of a new one."""

import json
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime

import pytest

from benchgate.history.plan import make_plan
from benchgate.store import Database, Store
from benchgate.store.jobs import JobTables
from benchgate.store.samples import SampleColumn
from benchgate.store.server import Server
from benchgate.v1.jobs_pb2 import JobEvent
from benchgate.v1.records_pb2 import JournalEntry
from benchgate.v1.verdict_pb2 import Comparison

OLD_ROWS = 60_000
FEW_ROWS = OLD_ROWS // 3  # a query reads whole granules, of up to 8,192 rows
REPOSITORY = "example.com/shop"


def marker(number):
    run = {"run_id": f"run{number}", "revision": {"commit": f"c{number}", "branch": "main"}}
    return JournalEntry(submission={"id": number, "run": run, "store_time": {"seconds": number}})


@pytest.fixture(scope="module")
def store(new_database):
    """Its old rows are copies of one judged upload's marker, and ended jobs."""
    with closing(Store(Database.server(Server(new_database())))) as store:
        store.journals.append(REPOSITORY, [marker(1)])
        rows = f"numbers(2, {OLD_ROWS})"
        for statement in (
            f"journal SELECT repository, toDateTime(number), number, kind, entry, summary FROM journal, {rows} AS n",
            f"outcomes SELECT number, '' FROM numbers({OLD_ROWS + 2})",
            f"results (repository, submission, samples) SELECT '{REPOSITORY}', number, [1] FROM {rows}",
            f"job_events SELECT '{REPOSITORY}', toString(number), now(), '' FROM {rows}",
            f"ended_jobs SELECT '{REPOSITORY}', toString(number) FROM {rows}",
        ):
            store.database.command(f"INSERT INTO {statement}")
        yield store


@pytest.fixture
def counted(store, monkeypatch):
    """Returns a function that calls another, and returns its result if the engine read few rows for it."""
    select, counts = store.database.select, []

    def counting(sql, **parameters):
        answer = store.database._run(lambda client: client.raw_query(sql, parameters, fmt="JSONCompact"))
        counts.append(json.loads(answer.decode(errors="replace"))["statistics"]["rows_read"])
        return select(sql, **parameters)

    def call(work):
        with monkeypatch.context() as patch:
            patch.setattr(store.database, "select", counting)
            result = work()
        assert 0 < sum(counts) < FEW_ROWS, counts
        counts.clear()
        return result

    return call


def add_late_row(store, number):
    store.database.command(
        f"""INSERT INTO journal SELECT * REPLACE (toDateTime(1) AS recorded_at, {number} AS id)
        FROM (SELECT * FROM journal WHERE id = 1)"""
    )


def test_the_sweep_for_unjudged_runs(store, counted):
    def sweep():
        return [key for _, key in store.verdicts.without_outcome(0, 10)]

    assert sweep() == []
    store.journals.append(REPOSITORY, [marker(new := 10**6)])
    assert counted(sweep) == counted(sweep) == [new]
    store.verdicts.record_outcomes({new: ""})
    assert counted(sweep) == counted(sweep) == []
    add_late_row(store, new + 1)
    assert sweep() == [new + 1]
    store.verdicts.record_outcomes({new + 1: ""})


def test_the_sizes_of_journals(store, counted):
    sizes = Counter(store.journals.repositories())
    store.journals.append("new", [JournalEntry(tag={"name": "v1", "commit": "c1"})])
    store.journals.append(REPOSITORY, [JournalEntry(tag={"name": "v1", "commit": "c1"})])
    assert counted(store.journals.repositories) == sizes + Counter([REPOSITORY, "new"])
    store.database.command("INSERT INTO journal (repository, recorded_at) VALUES ('late', 1)")
    assert store.journals.repositories()["late"] == 1


def test_a_plan_after_a_new_run(store, counted):
    def tip():
        with store.journals.current(REPOSITORY) as journal:
            make_plan(journal, Comparison(revision={"commit": "new"}))
            return journal.tip("main")

    tip()
    store.journals.append(REPOSITORY, [marker(2 * 10**6)])
    store.verdicts.record_outcomes({2 * 10**6: ""})
    assert counted(tip) == "c2000000"


def test_the_count_of_samples(store, counted):
    samples, long_ago = SampleColumn(store.database), datetime.fromtimestamp(3.5, UTC)
    assert samples.counts(long_ago) == ({2: 1, 3: 1}, OLD_ROWS)
    store.database.command(
        "INSERT INTO results (repository, submission, samples) SELECT 'other', 3000000, [1, 2]"
    )
    store.journals.append("other", [marker(3 * 10**6)])
    store.verdicts.record_outcomes({3 * 10**6: ""})
    assert counted(lambda: samples.counts(long_ago)) == ({2: 1, 3: 1}, OLD_ROWS + 2)


def test_the_queue_of_jobs(store, counted):
    tables = JobTables(store.database)

    def waiting():
        return {each.job_id: len(each.events) for each in tables.not_ended(REPOSITORY)}

    tables.append(REPOSITORY, "a", JobEvent())
    assert waiting() == {"a": 1}
    tables.append(REPOSITORY, "a", JobEvent())
    assert counted(waiting) == {"a": 2}
    JobTables(store.database).append(REPOSITORY, "b", JobEvent())
    assert waiting() == {"a": 2, "b": 1}
    tables.mark_ended(REPOSITORY, ["a"])
    assert counted(waiting) == {"b": 1}
