"""What scans and charts need of every commit of a line, read from the entries once and kept as columns."""

from threading import Lock
from typing import NamedTuple

import numpy as np

from benchgate.history.chain import Chain
from benchgate.history.columns import Columns, Keys, combined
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


class Described(NamedTuple):
    """A line's commits and runs. Texts are numbers in `Descriptions.texts`."""

    digests: Keys  # by position, of all that is known of the commit
    # All lines share these.
    unix_times: Ints  # by node
    subjects: Ints  # by node
    run_ids: Ints  # by marker


class Descriptions:
    """What is known of each commit by node, and each run's id by marker.

    The first reading of a long line takes seconds. So this has a lock of its own, and does not hold checks up.
    """

    def __init__(self) -> None:
        self.texts = Texts()
        # A stamp is a hash of the rows from which the rest was made.
        self._commits = Columns(
            {"stamp": np.uint64, "digest": np.uint64, "unix_time": np.int64, "subject": np.int64}
        )
        self._markers = Columns({"run_id": np.int64})
        self._lock = Lock()

    @property
    def nbytes(self) -> int:
        return len(self.texts.data) + self._commits.nbytes + self._markers.nbytes

    def of(self, chain: Chain, history: Uploads, turns: Uploads) -> Described:
        """Returns the chain's descriptions, and reads the commits that are new or have changed."""
        stamps = combined(chain.keys, chain.rows)
        for uploads in (history, turns):
            np.add.at(stamps, uploads.places, combined(uploads["id"], uploads.numbers, uploads["time"]))
        with self._lock:
            for table, rows in ((self._commits, chain.nodes), (self._markers, history.numbers)):
                table.append(max(int(rows.max(initial=0)) + 1 - len(table), 0), {})
            changed = np.flatnonzero(self._commits["stamp"][chain.nodes] != stamps)
            for start in range(0, len(changed), _COMMITS_AT_ONCE):
                places = changed[start : start + _COMMITS_AT_ONCE]
                self._read(chain, places, history.at_any(places), turns.at_any(places))
                self._commits["stamp"][chain.nodes[places]] = stamps[places]
            commits, run_ids = self._commits, self._markers["run_id"]
            return Described(
                commits["digest"][chain.nodes], commits["unix_time"], commits["subject"], run_ids
            )

    def _read(self, chain: Chain, places: Ints, history: Uploads, turns: Uploads) -> None:
        nodes, rows = chain.nodes[places], chain.rows[places]
        records = iter(history.markers.entries.read(rows[rows >= 0]))
        runs, sides = dict(history.by_place(read := history.read())), dict(turns.by_place())
        run_ids = zip(self._markers["run_id"][history.numbers].tolist(), read, strict=True)
        self._markers["run_id"][history.numbers] = [
            old or self.texts.add(each.run.run_id) for old, each in run_ids
        ]
        digests, times, subjects = [], [], self._commits["subject"][nodes].tolist()
        commits = zip(places.tolist(), rows.tolist(), chain.commits_at(places), strict=True)
        for index, (place, row, commit) in enumerate(commits):
            known, submissions = next(records).commit if row >= 0 else Commit(), runs.get(place, [])
            digests.append(commit_digest(commit, known, submissions + sides.get(place, [])))
            times.append(commit_time(known, submissions))
            if self.texts[subjects[index]] != known.subject:
                subjects[index] = self.texts.add(known.subject)
        self._commits["unix_time"][nodes], self._commits["subject"][nodes] = times, subjects
        self._commits["digest"][nodes] = np.array(digests, np.uint64)


def commit_digest(commit: str, known: Commit, submissions: list[Submission]) -> int:
    """Returns a hash of a commit, its subject, and its runs and turns."""
    return hash64(commit, known.subject, str([each.id for each in submissions]))


def commit_time(known: Commit, submissions: list[Submission]) -> int:
    """Returns the Unix time at which it was committed, else that at which it was first measured, else 0."""
    return known.time.seconds or min((each.run.measure_time.seconds for each in submissions), default=0)
