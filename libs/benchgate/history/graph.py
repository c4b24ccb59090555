"""The commit graph, as far as clients have sent it."""

from collections.abc import Container, Iterable
from dataclasses import dataclass
from itertools import count

from benchgate.history.summaries import Edge
from benchgate.limits import LOOKBACK_COMMITS
from benchgate.v1.records_pb2 import Commit, JournalEntry

# A line this far from the trunk takes its place though it is shorter, as after a history was rewritten.
_LONG_WALK = 500


@dataclass(frozen=True, slots=True)
class SideBranch:
    commits: list[str]  # reachable from the start, and not on the line
    joins: list[str]  # the line's commits at which the walk ended
    complete: bool  # False when it met a commit whose parents are unknown


class CommitGraph:
    def __init__(self) -> None:
        self._entries: dict[str, bytes] = {}
        self._parents: dict[str, tuple[str, ...]] = {}
        # A first-parent line that was walked before, oldest first. Nearly every other line soon joins it.
        self._trunk: list[str] = []
        self._on_trunk: dict[str, int] = {}

    def is_news(self, commit: Commit) -> bool:
        """What git says is final. An imported file's guess yields to a newer one, and a proposal's word to any."""
        known = self.get(commit.id)
        if known is None or commit.untrusted:
            return known is None
        if not known.inferred:
            return known.untrusted
        return not commit.inferred or (bool(commit.parents) and commit.parents != known.parents)

    def add(self, edge: Edge, entry: bytes) -> bool:
        """False if it was no news."""
        if edge.commit in self._entries and not self.is_news(JournalEntry.FromString(entry).commit):
            return False
        if edge.commit in self._on_trunk:
            self._trunk, self._on_trunk = [], {}
        self._entries[edge.commit] = entry
        self._parents[edge.commit] = edge.parents
        return True

    def get(self, commit: str) -> Commit | None:
        entry = self._entries.get(commit)
        return JournalEntry.FromString(entry).commit if entry else None

    def parents(self, commit: str) -> tuple[str, ...]:
        return self._parents.get(commit, ())

    def first_parent(self, commit: str) -> str:
        """Empty for a root, and for a commit that is not known."""
        parents = self._parents.get(commit)
        return parents[0] if parents else ""

    def line(self, start: str, limit: int = LOOKBACK_COMMITS) -> list[str]:
        """`start` and its first-parent ancestors, newest first. The last may be known only as a parent."""
        walked: dict[str, None] = {}
        while start and start not in walked and start not in self._on_trunk:
            walked[start] = None
            start = self.first_parent(start)
        shared = self._on_trunk.get(start, -1) + 1
        line = [*walked, *reversed(self._trunk[max(shared - limit, 0) : shared])][:limit]
        is_busier = shared + len(walked) > len(self._trunk) or len(walked) > _LONG_WALK
        # Only a faulty client sends a circle, and where its line ends depends on the start.
        if is_busier and start not in walked:
            self._move_trunk(shared, reversed(walked))
        return line

    def side_branch(self, start: str, line: Container[str], limit: int = LOOKBACK_COMMITS) -> SideBranch:
        """Walks through all parents from `start` until every path has reached `line`."""
        commits: list[str] = []
        joins, complete = [], True
        waiting, seen = [start], {start}
        for commit in waiting:
            if commit in line:
                joins.append(commit)
            elif len(commits) < limit:
                commits.append(commit)
                complete &= commit in self._entries
                unseen = [parent for parent in self.parents(commit) if parent not in seen]
                seen.update(unseen)
                waiting += unseen
        return SideBranch(commits, joins, complete)

    def _move_trunk(self, kept: int, commits: Iterable[str]) -> None:
        for commit in self._trunk[kept:]:
            del self._on_trunk[commit]
        self._trunk[kept:] = commits
        self._on_trunk.update(zip(self._trunk[kept:], count(kept)))
