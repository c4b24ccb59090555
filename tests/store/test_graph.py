import random
from itertools import chain

import pytest

from benchgate.model.identity import entry_id
from benchgate.v1.records_pb2 import Commit, JournalEntry, Revision
from tests.support.journals import GrowingJournal


def walk(parents, start, limit):
    line = []
    while start and start not in line and len(line) < limit:
        line.append(start)
        start = parents.get(start)
    return line


@pytest.mark.parametrize("seed", range(4))
def test_a_line_is_the_plain_walk_whatever_was_asked_and_added_before(seed):
    rng, journal, parents = random.Random(seed), GrowingJournal(), {}
    for generation in range(200):
        number = rng.randrange(1, 40)
        # Guessed parents may be replaced, and one in twenty may close a circle.
        parent = rng.randrange(40) if rng.random() < 0.05 else max(0, number - rng.randint(1, 3))
        entry = JournalEntry(
            commit=Commit(id=f"c{number}", parents=[f"c{parent}"], inferred=True, generation=generation)
        )
        journal.take((0, entry))
        parents[f"c{number}"] = f"c{parent}"
        for _ in range(3):
            start, limit = f"c{rng.randrange(40)}", rng.choice([1, 5, 1000])
            assert journal.graph.line(start, limit) == walk(parents, start, limit)


def test_names_of_any_length_stay_whole_as_longer_ones_arrive():
    journal, names = GrowingJournal(), ["a", "b" * 40, "é" * 32, "c" * 41, "d" * 65, "e"]
    for count in range(1, len(names) + 1):
        commit = Commit(id=names[count - 1], parents=names[: count - 1][-1:])
        journal.take((count, JournalEntry(commit=commit)))
        assert journal.graph.line(commit.id) == names[:count][::-1]


def followed(parents, pushes):
    """The tip, the commit whose settings count, and all that the branch has reached, by the plain rule."""
    tip, source, reached = "", "", set()
    for commit, is_imported, has_settings in pushes:
        if commit not in reached:
            met = [commit]
            for each in met:
                met += [] if each in reached else parents.get(each, [])
                reached.add(each)
            tip = commit if not (is_imported and tip) or tip in met else tip
        source = commit if commit == tip and has_settings else source
    return tip, source, reached


@pytest.mark.parametrize("seed", range(30))
def test_a_tip_follows_the_plain_rule_though_ancestry_comes_late(seed):
    rng, journal, parents, pushes = random.Random(seed), GrowingJournal(), {}, []
    names, settings = [f"c{number}" for number in range(24)], JournalEntry(settings={"text": "#"})
    entries, late = [settings], []
    for number, name in enumerate(names[1:], 1):
        first = rng.choice(names[:number]) if rng.random() < 0.15 else names[number - 1]
        commit = Commit(id=name, parents=[first, *[f"side{number}"] * (rng.random() < 0.2)])
        (late if rng.random() < 0.15 else entries).append(JournalEntry(commit=commit))
    for number in range(len(names)):
        revision = {"commit": rng.choice(names) if rng.random() < 0.15 else names[number], "branch": "main"}
        upload = {"id": number + 1, "run": {"revision": revision, "imported": rng.random() < 0.3}}
        upload |= {"store_time": {"seconds": number}, "settings_id": entry_id(settings) * rng.randrange(2)}
        entries.append(JournalEntry(submission=upload))
    entries += late
    while entries:
        batch, entries = entries[: (size := rng.choice([1, 4, 12]))], entries[size:]
        journal.take(*((0, each) for each in batch))
        parents |= {each.commit.id: list(each.commit.parents) for each in batch}
        uploads = [each.submission for each in batch if each.HasField("submission")]
        pushes += [(each.run.revision.commit, each.run.imported, each.settings_id) for each in uploads]
        reached = {each for each in chain(names, *parents.values()) if journal.has_reached("main", each)}
        assert (journal.tip("main"), journal.default_settings()[1], reached) == followed(parents, pushes)


def test_an_ancestry_that_was_sent_for_several_commits_counts_for_each_and_no_other():
    journal, ancestors = GrowingJournal(), [{"id": name, "parents": ["base"]} for name in "abc"]
    journal.take((0, JournalEntry(ancestry={"commits": ["a", "b"], "ancestors": ancestors})))
    lines = [journal.graph.seen_from(Revision(commit=name, unverified=True)).line(name) for name in "abc"]
    assert lines == [["a", "base"], ["b", "base"], ["c"]]
