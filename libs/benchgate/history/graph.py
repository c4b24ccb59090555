"""The commit graph, as far as clients have sent it."""

from collections.abc import Container
from dataclasses import dataclass

from benchgate.limits import LOOKBACK_COMMITS
from benchgate.v1.records_pb2 import Commit


@dataclass(frozen=True, slots=True)
class SideBranch:
    commits: list[str]  # reachable from the start, and not on the line
    joins: list[str]  # the line's commits at which the walk ended
    complete: bool  # False when it met a commit whose parents are unknown


class CommitGraph:
    def __init__(self) -> None:
        self._commits: dict[str, Commit] = {}
        self._first_parents: dict[str, str] = {}

    def is_news(self, commit: Commit) -> bool:
        """What git says is final. An imported file's guess yields to a newer one, and a proposal's word to any."""
        known = self._commits.get(commit.id)
        if known is None or commit.untrusted:
            return known is None
        if not known.inferred:
            return known.untrusted
        return not commit.inferred or (bool(commit.parents) and commit.parents != known.parents)

    def add(self, commit: Commit) -> None:
        self._commits[commit.id] = commit
        self._first_parents[commit.id] = commit.parents[0] if commit.parents else ""

    def get(self, commit: str) -> Commit | None:
        return self._commits.get(commit)

    def parents(self, commit: str) -> list[str]:
        known = self._commits.get(commit)
        return list(known.parents) if known else []

    def first_parent(self, commit: str) -> str:
        """Empty for a root, and for a commit that is not known."""
        return self._first_parents.get(commit, "")

    def line(self, start: str, limit: int = LOOKBACK_COMMITS) -> list[str]:
        """`start` and its first-parent ancestors, newest first. The last may be known only as a parent."""
        line: dict[str, None] = {}
        while start and start not in line and len(line) < limit:
            line[start] = None
            start = self._first_parents.get(start, "")
        return list(line)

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
                complete &= commit in self._commits
                unseen = [parent for parent in self.parents(commit) if parent not in seen]
                seen.update(unseen)
                waiting += unseen
        return SideBranch(commits, joins, complete)
