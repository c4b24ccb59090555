"""A journal entry's summary, which is stored and holds names only as hashes or in a fixed width."""

import random
from itertools import pairwise

import pytest

from benchgate.history.journal import Journal
from benchgate.history.line import Line
from benchgate.history.summaries import Kind, summary_of
from benchgate.model.identity import hash64
from benchgate.v1 import records_pb2 as pb


def random_entries(rng):
    def either(*names):
        return {name: name * rng.randrange(2) for name in names}

    def flags(*names):
        return {name: rng.random() < 0.25 for name in names}

    revision = either("commit", "base_commit", "head_commit", "target_branch", "diff_hash", "pipeline")
    revision |= {name: rng.choice(["", "main", "trunk"]) for name in ("branch", "default_branch")}
    revision |= flags("from_fork", "merge_queue") | {"pull_request": rng.choice([0, 0, 2**40])}
    run = either("suite") | flags("imported", "partial", "untrusted") | {"paired_side": rng.randrange(5)}
    run |= {"run_id": "é\U0001fae9", "revision": revision, "new_levels": ["a"] * rng.randrange(2)}
    submission = flags("overwrites") | {name: rng.randrange(2) for name in ("settings_id", "versions_id")}
    submission |= {name: [{"id": 5}] * rng.randrange(2) for name in ("environments", "profiles")}
    run["shard"], time = {"index": rng.randrange(2), "count": rng.randrange(3)}, {"seconds": 7, "nanos": 1}
    commit = flags("inferred") | {"parents": list("abcd"[: rng.randrange(5)]), "generation": rng.randrange(2)}
    yield pb.JournalEntry(submission=submission | {"run": run, "store_time": time})
    yield pb.JournalEntry(commit=commit | {"id": "c" * rng.choice([40, 64, 65])})
    yield pb.JournalEntry(ancestry={"commits": list("ab"[: rng.randrange(3)]), "store_time": time})
    yield pb.JournalEntry(tag={"name": "v1"})


def test_each_kind_of_summary_stays_as_stores_have_it():
    """If a hash differs, old rows would be misread: give that kind a new number, as docs/architecture.md says."""
    rng = random.Random(0)
    summaries = [summary_of(each) for _ in range(200) for each in random_entries(rng)]
    hashes = {kind.value: f"{hash64(*(e for e in summaries if e[0] == kind)):016x}" for kind in Kind}
    assert hashes == {
        1: "7d1d914a2c6c574d",
        2: "1a3af8a2c192e4ae",
        3: "4110bdf3912d7d67",
        4: "9d75f81019b6f413",
    }


@pytest.mark.parametrize("step", [1, -1])
def test_commits_of_any_name_stay_apart_and_whole(step):
    names = ["unknown", "v1", "V1", "f" * 40, "f" * 64, "f" * 65, "f" * 66, "é" * 32, "é" * 128, "v1 "]
    commits = [pb.Commit(id=name, parents=[parent]) for parent, name in pairwise(names)]
    commits[3].parents.extend(["second", "third"])
    run = {"revision": {"commit": names[-1], "branch": "main", "default_branch": "main"}}
    entries = [*(pb.JournalEntry(commit=each) for each in commits), pb.JournalEntry(submission={"run": run})]
    journal = Journal.of("", entries[::step])
    line = Line(journal, "main")
    assert list(line.commits) == journal.graph.line(names[-1])[::-1] == names
    assert [line.positions[each] for each in names] == list(range(len(names)))
    assert sorted(journal.commits()) == sorted(names[1:])
    assert [journal.has_reached("main", each) for each in ("second", "third", "f" * 67)] == [
        True,
        True,
        False,
    ]


def test_pull_requests_of_any_number_stay_apart():
    numbers = [9, 2**63 - 1, 7, 2**32 + 7, 9, 8, 2**31, 7]
    uploads = [{"id": key, "run": {"revision": {"pull_request": e}}} for key, e in enumerate(numbers, 1)]
    journal = Journal.of("", (pb.JournalEntry(submission=each) for each in uploads))
    for number in numbers:
        expected = [key for key, each in enumerate(numbers, 1) if each == number]
        assert [each.id for each in journal.of_pull_request(number)] == expected
