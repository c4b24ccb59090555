"""A branch's first-parent line with the runs that count on it, copied out of the journal."""

import hashlib
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from benchgate.history.journal import Journal, Stop
from benchgate.model.results import group_into_runs, in_order_of_precedence
from benchgate.v1.records_pb2 import Environment, Submission
from benchgate.v1.trend_pb2 import Place


@dataclass(frozen=True)
class Line:
    """A branch's commits, oldest first. An index is a commit's position."""

    commits: list[str]
    stops: list[Stop]
    known_environments: dict[int, Environment]  # the repository's, on this line or not

    @classmethod
    def of(cls, journal: Journal, branch: str) -> "Line":
        commits = journal.graph.line(journal.tip(branch), sys.maxsize)[::-1]
        return cls(commits, list(map(journal.stop_at, commits)), dict(journal.environments))

    def __len__(self) -> int:
        return len(self.commits)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {commit: position for position, commit in enumerate(self.commits)}

    @cached_property
    def subjects(self) -> list[str]:
        return [stop.subject for stop in self.stops]

    @cached_property
    def submissions(self) -> list[list[Submission]]:
        return [stop.submissions for stop in self.stops]

    @cached_property
    def environments(self) -> dict[int, Environment]:
        used = dict.fromkeys(key for stop in self.stops for marker in stop.markers for key in marker.lane[0])
        return {key: self.known_environments[key] for key in used}

    @cached_property
    def digests(self) -> NDArray[np.uint64]:
        """A hash of all that is known of each commit."""
        return np.array([stop.digest for stop in self.stops], np.uint64)

    def digest(self, length: int) -> str:
        """Returns a hash of the oldest `length` commits."""
        return hashlib.blake2b(self.digests[:length].tobytes(), digest_size=16).hexdigest()

    def place(self, position: int) -> Place:
        return Place(position=position, commit=self.commits[position], subject=self.subjects[position])

    def is_only_imported(self, position: int, environments: Iterable[int]) -> bool:
        """Whether the commit has imported results, and none of its own in these environments."""
        markers = self.stops[position].markers
        own = {key for each in markers if not each.imported for key in each.lane[0]}
        return any(each.imported for each in markers) and own.isdisjoint(environments)

    def runs(self, position: int) -> Iterator[list[Submission]]:
        """Yields each run's submissions. Of two that hold a series, the earlier in the list counts."""
        return map(in_order_of_precedence, group_into_runs(self.submissions[position]))
