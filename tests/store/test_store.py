"""What the store promises without transactions."""

import random

import numpy as np
import pytest

from benchgate.errors import InvalidInput
from benchgate.history.journal import Journal
from benchgate.history.summaries import summary_of
from benchgate.model.arrays import Repeats
from benchgate.model.identity import entry_id
from benchgate.model.results import Results, results_of_run
from benchgate.store import Store
from benchgate.store.migrate import migrate
from benchgate.v1.records_pb2 import JournalEntry, Revision, Run, Submission
from tests.support.runs import comparison, edge, new_repository, upload


def results(values):
    count = len(values)
    series = np.arange(1, count + 1, dtype=np.uint64)
    return Results(series, np.array(values), np.full((2, count), np.nan), Repeats.none(count))


def marker(number, commit="a", branch="main"):
    submission = Submission(id=number, run=Run(run_id="job", revision=Revision(commit=commit, branch=branch)))
    submission.store_time.seconds = number
    return JournalEntry(submission=submission)


def test_upload_killed_before_its_marker_is_unseen_and_can_be_sent_again(client, host, monkeypatch):
    repository = new_repository()
    run = upload(repository, "a", {"one": 1.0, "two": 2.0})

    def killed(*_):
        raise InvalidInput("killed")

    with monkeypatch.context() as patch:
        patch.setattr(host.store.journals, "append", killed)
        with pytest.raises(InvalidInput):
            client.submit([run])
    assert not client.check(comparison(repository, "a")).rows
    assert client.submit([run])[0].stored_count == 2
    rows = client.check(comparison(repository, "a")).rows
    assert [(row.name, row.value) for row in rows] == [("one", 1.0), ("two", 2.0)]


def test_values_come_back_exactly_and_once(host):
    repository, values = new_repository(), [0.1, 1e-310, 1.7e308, -0.0, 2**53 - 1.0]
    for _ in range(2):
        host.store.results.write(repository, {1: results(values)})
    read = Store(host.store.database).results.read(repository, [1], samples=False)[1]
    assert read.values.tobytes() == np.array(values).tobytes()


def test_reader_finds_a_row_whose_writer_s_clock_is_far_behind(host):
    repository, other, store = new_repository(), new_repository(), host.store
    store.journals.append(repository, [marker(1)])
    store.journals.append(other, [marker(2)])
    with store.journals.current(repository) as journal:
        assert list(journal.submissions) == [1]
    store.database.command(
        "INSERT INTO journal SELECT * REPLACE "
        f"('{repository}' AS repository, '2001-01-01' AS recorded_at) FROM "
        f"(SELECT * FROM journal WHERE repository = '{other}')"
    )
    with store.journals.current(repository) as journal:
        assert list(journal.submissions) == [1, 2]


@pytest.mark.parametrize("seed", range(20))
def test_readers_agree_whatever_order_the_journal_reaches_them_in(seed):
    rng = random.Random(seed)
    parents = {f"c{number}": f"c{rng.randrange(max(0, number - 2), number)}" for number in range(1, 12)}
    entries = [JournalEntry(commit=edge(*pair)) for pair in parents.items()]
    entries += [marker(number, rng.choice(list(parents))) for number in range(1, 15)]
    stored = {number: results([float(number)]) for number in range(1, 15)}
    views = []
    for _ in range(3):
        journal = Journal("example")
        for entry in rng.sample(entries, len(entries)):
            journal.apply(entry_id(entry), summary_of(entry), entry.SerializeToString())
            journal.tip("main")
        tip = journal.tip("main")
        views.append((tip, results_of_run(journal.at_commit(tip), stored).values.tolist()))
    assert views[0] == views[1] == views[2]


def test_migrations_can_run_twice_and_a_newer_store_is_refused(host):
    database = host.store.database
    ledger = database.rows("SELECT DISTINCT version, name FROM migrations ORDER BY version")
    database.command("TRUNCATE TABLE migrations")
    migrate(database)
    assert database.rows("SELECT DISTINCT version, name FROM migrations ORDER BY version") == ledger
    database.command("INSERT INTO migrations (version, name) VALUES (9999, 'from the future')")
    try:
        with pytest.raises(InvalidInput, match="upgrade benchgate"):
            migrate(database)
    finally:
        database.command("TRUNCATE TABLE migrations")
        migrate(database)
