import random

import pytest

from benchgate.history.graph import CommitGraph
from benchgate.history.summaries import summary_of
from benchgate.v1.records_pb2 import Commit, JournalEntry


def walk(parents, start, limit):
    line = []
    while start and start not in line and len(line) < limit:
        line.append(start)
        start = parents.get(start)
    return line


@pytest.mark.parametrize("seed", range(30))
def test_a_line_is_the_plain_walk_whatever_was_asked_and_added_before(seed, monkeypatch):
    monkeypatch.setattr("benchgate.history.graph._LONG_WALK", 5)
    rng, graph, parents = random.Random(seed), CommitGraph(), {}
    for generation in range(200):
        number = rng.randrange(1, 40)
        # Guessed parents may be replaced, and one in twenty may close a circle.
        parent = rng.randrange(40) if rng.random() < 0.05 else max(0, number - rng.randint(1, 3))
        entry = JournalEntry(
            commit=Commit(id=f"c{number}", parents=[f"c{parent}"], inferred=True, generation=generation)
        )
        graph.add(summary_of(entry), entry.SerializeToString())
        parents[f"c{number}"] = f"c{parent}"
        for _ in range(3):
            start, limit = f"c{rng.randrange(40)}", rng.choice([1, 5, 1000])
            assert graph.line(start, limit) == walk(parents, start, limit)
