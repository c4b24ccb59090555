"""What the store promises without transactions."""

from unittest.mock import Mock

import numpy as np
import pytest

from benchgate.errors import InvalidInput
from benchgate.model.arrays import Repeats
from benchgate.model.results import Results
from benchgate.store import Store
from benchgate.store.journal_rows import JournalRows
from benchgate.store.journals import JournalTable
from benchgate.store.migrate import migrate
from benchgate.v1.records_pb2 import JournalEntry, Revision, Run, Submission
from tests.support.runs import comparison, new_repository, upload


def results(values):
    count = len(values)
    series = np.arange(1, count + 1, dtype=np.uint64)
    return Results(series, np.array(values), np.full((2, count), np.nan), Repeats.none(count))


def marker(number, commit="a", branch="main"):
    submission = Submission(id=number, run=Run(run_id="job", revision=Revision(commit=commit, branch=branch)))
    submission.store_time.seconds = number
    return JournalEntry(submission=submission)


def store_long_ago(database, source, repository):
    """Copies one repository's rows to another, as a writer would whose insert took very long."""
    database.command(
        f"INSERT INTO journal SELECT * REPLACE ('{repository}' AS repository, '2001-01-01' AS recorded_at) "
        f"FROM (SELECT * FROM journal WHERE repository = '{source}')"
    )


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
    store_long_ago(store.database, other, repository)
    with store.journals.current(repository) as journal:
        assert list(journal.submissions) == [1, 2]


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


def test_rows_of_another_release_are_summarised_once(host, monkeypatch):
    repository, other, database = new_repository(), new_repository(), host.store.database
    host.store.journals.append(other, [marker(1, "a"), marker(2, "b"), JournalEntry(tag={"name": "v1"})])
    database.command(
        f"INSERT INTO journal SELECT * REPLACE ('{repository}' AS repository, 'null' AS summary) "
        f"FROM (SELECT * FROM journal WHERE repository = '{other}')"
    )
    host.store.journals.append(repository, [marker(3, "a")])
    for _ in range(2):
        with JournalTable(database).current(repository) as journal:
            assert ([each.id for each in journal.at_commit("a")], list(journal.tags)) == ([1, 3], ["v1"])
        monkeypatch.setattr("benchgate.history.entries.summary_of", None)


def test_journals_are_read_in_pieces_and_kept_by_their_size(host, monkeypatch):
    monkeypatch.setattr("benchgate.store.journal_rows._ROWS_PER_READ", 3)
    monkeypatch.setattr("benchgate.store.journals._MEMORY_BYTES", 250_000)
    journals, small, large = JournalTable(host.store.database), new_repository(), new_repository()
    for numbers in (range(1, 3), range(3, 400), range(400, 1100)):
        journals.append(large, [marker(number) for number in numbers])

    def read(repository):
        with journals.current(repository) as journal:
            return journal

    first = read(small)
    assert read(small) is first
    assert (read(large).version, read(large).of_run("job")[0].id) == (1099, 1)
    assert read(small) is not first


def test_a_late_row_is_found_though_another_arrives_while_the_reader_catches_up(host, monkeypatch):
    repository, other, database = new_repository(), new_repository(), host.store.database
    journals, select = JournalTable(database), database.select
    journals.append(repository, [marker(1)])
    journals.append(other, [marker(2)])
    with journals.current(repository) as journal:
        assert list(journal.submissions) == [1]
    store_long_ago(database, other, repository)

    def racing(sql, **parameters):
        answer = select(sql, **parameters)
        if parameters.get("repository") == repository:  # the count
            monkeypatch.undo()
            journals.append(repository, [marker(3)])
        return answer

    monkeypatch.setattr(database, "select", racing)
    with journals.current(repository) as journal:
        assert list(journal.submissions) == [1, 2, 3]


def test_a_reader_takes_its_own_rows_from_memory_unless_others_have_come_too(host, monkeypatch):
    repository, database = new_repository(), host.store.database
    journals, other, read = JournalTable(database), JournalTable(database), Mock(wraps=JournalRows.batches)
    monkeypatch.setattr(JournalRows, "batches", lambda *arguments: read(*arguments))

    def rows(table):
        with table.current(repository) as journal:
            known = journal.entries.rows
            return sorted(zip(known["time"].tolist(), known["id"].tolist(), strict=True))

    for number, writers in enumerate([[journals], [other], [other, journals], [journals], [journals] * 2]):
        rows(journals)
        for place, writer in enumerate(writers):
            writer.append(repository, [marker(10 * number + place + 1)])
        read.reset_mock()
        own = rows(journals)
        assert read.called == (writers != [journals] or not database.is_embedded)
        assert own == rows(JournalTable(database))


def test_a_decision_dated_centuries_ahead_does_not_disorder_later_runs(client, host):
    repository = new_repository()
    given = {"create_time": {"seconds": 20_000_000_000}}
    host.store.journals.append(repository, [JournalEntry(acknowledgement=given)])
    commits = [f"c{number}" for number in range(12)]
    client.submit([upload(repository, each, {"one": 1.0}) for each in commits])
    with host.store.journals.current(repository) as journal:
        assert [each.run.revision.commit for each in journal.of_branch("main")] == commits
