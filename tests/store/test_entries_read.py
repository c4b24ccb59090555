"""What is worked out under a journal's lock reads few of its entries, since each read may be a query."""

from functools import lru_cache

import pytest
from cachetools import LRUCache

from benchgate.acks.held import HeldChanges
from benchgate.acks.pushes import pushes_of
from benchgate.history import entries
from benchgate.history.plan import make_plan
from benchgate.model.settings import Settings
from benchgate.v1.records_pb2 import Acknowledgement, JournalEntry, Revision
from benchgate.v1.verdict_pb2 import Comparison
from tests.support.journals import GrowingJournal

PAGE_ROWS = 8


@pytest.fixture(autouse=True)
def small_caches(monkeypatch):
    monkeypatch.setattr(entries, "PAGE_ROWS", PAGE_ROWS)
    monkeypatch.setattr(entries, "_pages", LRUCache(2))
    monkeypatch.setattr(entries, "_decoded", lru_cache(10)(entries._decoded.__wrapped__))


def journal_of(records):
    """A revision stands for an upload. An entry's time, in seconds, is its place."""
    journal, rows = GrowingJournal(), []
    for place, each in enumerate(records, 1):
        time = {"seconds": place}
        if isinstance(each, Revision):
            entry = JournalEntry(submission={"id": place, "run": {"revision": each}, "store_time": time})
        else:
            entry = JournalEntry(acknowledgement=each)
            entry.acknowledgement.create_time.seconds = place
        rows.append((place, entry))
    journal.take(*rows)
    return journal


def test_a_check_of_an_unmeasured_commit_does_not_read_its_branch():
    runs = [Revision(commit=f"c{number}", branch="main") for number in range(40 * PAGE_ROWS)]
    merges = [
        Revision(commit=f"merge of {name}", head_commit="new", branch=name) for name in ("main", "other")
    ]
    journal = journal_of([*runs, *merges])
    plan = make_plan(journal, Comparison(revision={"commit": "new", "branch": "main"}))
    assert plan.revision.commit == "merge of main"
    assert journal.fetches < 10


def test_a_scan_reads_the_pushes_of_all_acknowledgements_in_one_pass():
    records = []
    for number in range(1, 41):
        first, later = (Revision(commit=f"{name}{number}", pull_request=number) for name in "ab")
        records += [Acknowledgement(revision=first, changes=[{"name": f"n{number % 5}"}]), later]
    journal = journal_of(records)
    found = HeldChanges(
        journal, Settings(), Revision(commit="b7", base_commit="b7"), 10, is_merged=True
    ).of_all()
    assert [held.acknowledgement.revision.commit for each in found.values() for held, _ in each] == ["a7"]
    assert journal.fetches <= len(records) // PAGE_ROWS


def test_a_push_is_read_once_however_many_uploads_it_has():
    first, later = (Revision(commit=name, pull_request=7) for name in "ab")
    claimed = Revision(commit="b", pull_request=7, from_fork=True, unverified=True)
    edited = Revision(commit="b", pull_request=7, diff_hash="edits")
    journal = journal_of([*[first] * 50, Acknowledgement(revision=first), claimed, *[later] * 50, edited])
    assert pushes_of(journal, journal.acknowledgements[0]) == [first, later, edited]
    assert journal.fetches <= 2
