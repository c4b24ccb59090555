"""What scans and charts need of every commit of a line, read from the entries once and kept as columns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchgate.history.chain import Chain
from benchgate.history.columns import Columns
from benchgate.history.graph import CommitGraph
from benchgate.history.markers import Uploads
from benchgate.model.arrays import Ints
from benchgate.model.identity import hash64
from benchgate.v1.records_pb2 import Commit, Submission

_COMMITS_AT_ONCE = 4000
_LENGTH_BITS = 24


class Texts:
    """Texts end to end, each known by a number that holds its start and length. Reading one needs no lock."""

    def __init__(self) -> None:
        self.data = bytearray()

    def add(self, text: str) -> int:
        start = len(self.data)
        self.data += text.encode()
        return start << _LENGTH_BITS | len(self.data) - start

    def __getitem__(self, number: int) -> str:
        start, length = divmod(number, 1 << _LENGTH_BITS)
        return self.data[start : start + length].decode()

    def of(self, numbers: Ints) -> list[str]:
        starts, lengths = np.divmod(numbers, 1 << _LENGTH_BITS)
        spans, data = zip(starts.tolist(), (starts + lengths).tolist(), strict=True), self.data
        return [data[start:end].decode() for start, end in spans]


class Descriptions:
    """Each commit's digest, time and subject by node, and each run's id by marker. Texts are numbers in `texts`."""

    def __init__(self, graph: CommitGraph) -> None:
        self._graph = graph
        self.texts = Texts()
        self.commits = Columns({"digest": np.uint64, "unix_time": np.int64, "subject": np.int64})
        self.markers = Columns({"run_id": np.int64})

    @property
    def nbytes(self) -> int:
        return len(self.texts.data) + self.commits.nbytes + self.markers.nbytes

    def outdate(self, nodes: NDArray[Any]) -> None:
        self.commits["digest"][nodes[nodes < len(self.commits)]] = 0

    def update(self, chain: Chain, history: Uploads, turns: Uploads) -> None:
        """Describes those of the chain's commits that are new or outdated."""
        self.commits.append(len(self._graph.nodes) - len(self.commits), {})
        self.markers.append(len(history.markers.table) - len(self.markers), {})
        places = np.flatnonzero(self.commits["digest"][chain.nodes] == 0)
        for start in range(0, len(places), _COMMITS_AT_ONCE):
            self._describe(chain, places[start : start + _COMMITS_AT_ONCE], history, turns)

    def _describe(self, chain: Chain, places: Ints, history: Uploads, turns: Uploads) -> None:
        history, turns, nodes = history.at_any(places), turns.at_any(places), chain.nodes[places]
        runs, sides = dict(history.by_place(read := history.read())), dict(turns.by_place())
        run_ids = zip(self.markers["run_id"][history.numbers].tolist(), read, strict=True)
        self.markers["run_id"][history.numbers] = [
            old or self.texts.add(each.run.run_id) for old, each in run_ids
        ]
        digests, times, subjects = [], [], []
        for place, commit, known, old in zip(
            places.tolist(),
            chain.commits_at(places),
            self._graph.read(nodes),
            self.commits["subject"][nodes].tolist(),
            strict=True,
        ):
            submissions = runs.get(place, [])
            digests.append(commit_digest(commit, known, submissions + sides.get(place, [])))
            times.append(commit_time(known, submissions))
            subjects.append(old if self.texts[old] == known.subject else self.texts.add(known.subject))
        self.commits["unix_time"][nodes], self.commits["subject"][nodes] = times, subjects
        self.commits["digest"][nodes] = np.array(digests, np.uint64)


def commit_digest(commit: str, known: Commit, submissions: list[Submission]) -> int:
    """Returns a hash of a commit, its subject, and its runs and turns."""
    return hash64(commit, known.subject, str([each.id for each in submissions]))


def commit_time(known: Commit, submissions: list[Submission]) -> int:
    """Returns the Unix time at which it was committed, else that at which it was first measured, else 0."""
    return known.time.seconds or min((each.run.measure_time.seconds for each in submissions), default=0)
