import random

import pytest

from benchgate.v1.records_pb2 import Commit, JournalEntry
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
