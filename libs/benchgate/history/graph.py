"""The commit graph as far as clients have sent it, and where a branch's tip is in it."""

from bisect import insort
from collections import ChainMap, defaultdict
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import count

from benchgate.history.summaries import Claim, Edge, Marker
from benchgate.model.limits import LOOKBACK_COMMITS
from benchgate.v1.records_pb2 import Commit, JournalEntry, Revision

# A line this far from the trunk takes its place though it is shorter, as after a history was rewritten.
_LONG_WALK = 500
# Summaries do not have this flag. Looking for its bytes first spares decoding nearly every commit.
_UNTRUSTED = Commit(untrusted=True).SerializeToString()


class Claims:
    """The ancestry that pull-request tokens have stated. It is kept apart, for their own checks alone."""

    def __init__(self) -> None:
        # By the commit whose job sent them, oldest first: the time, the pipeline and the entry.
        self._records: dict[str, list[tuple[int, str, bytes]]] = defaultdict(list)
        self.of_unknown_jobs: dict[str, Commit] = {}  # release 0.1.0 did not record whose they were

    def add(self, claim: Claim, entry: bytes) -> None:
        for commit in claim.commits:
            insort(self._records[commit], (claim.time, claim.pipeline, entry))

    def add_of_unknown_job(self, commit: Commit) -> None:
        self.of_unknown_jobs[commit.id] = max(
            commit,
            self.of_unknown_jobs.get(commit.id, commit),
            key=lambda each: (bool(each.parents), each.SerializeToString(deterministic=True)),
        )

    def made_by(self, commit: str, pipeline: str | None) -> dict[str, Commit]:
        """Returns by id the commits that a pipeline, or with None any, described as a commit's ancestry.

        The first description with parents counts, so that a later sender can neither replace nor cut it.
        """
        entries = (entry for _, sender, entry in self._records.get(commit, ()) if pipeline in (None, sender))
        described = [each for entry in entries for each in JournalEntry.FromString(entry).ancestry.ancestors]
        described.sort(key=lambda each: not each.parents)
        return {each.id: each for each in reversed(described)}


@dataclass(frozen=True, slots=True)
class SideBranch:
    commits: list[str]  # reachable from the start, and not on the line
    joins: list[str]  # the line's commits at which the walk ended
    complete: bool  # False when it met a commit whose parents are unknown


class CommitGraph:
    """The commits that trusted clients have described, with their parents."""

    def __init__(self) -> None:
        self.claims = Claims()
        self._entries: dict[str, tuple[bytes, int]] = {}  # each with the time at which the store took it
        self._parents: dict[str, tuple[str, ...]] = {}
        # A first-parent line that was walked before, oldest first. Nearly every other line soon joins it.
        self._trunk: list[str] = []
        self._on_trunk: dict[str, int] = {}

    def add(self, edge: Edge, entry: bytes, recorded_at: int = 0) -> bool:
        """Keeps the better of two records of a commit, whichever comes first. Returns whether anything changed."""
        if _UNTRUSTED in entry and (commit := JournalEntry.FromString(entry).commit).untrusted:
            self.claims.add_of_unknown_job(commit)
            return False
        known = self._entries.get(edge.commit)
        if known and _authority(entry, recorded_at) <= _authority(*known):
            return False
        if edge.commit in self._on_trunk:
            self._trunk, self._on_trunk = [], {}
        self._entries[edge.commit] = (entry, recorded_at)
        self._parents[edge.commit] = edge.parents
        return True

    def seen_from(self, revision: Revision) -> "CommitGraph":
        """Returns the graph with its gaps filled by what a pull-request token said for this very revision."""
        claims, commit = self.claims, revision.commit
        own = {}
        if revision.unverified:
            own = claims.made_by(commit, revision.pipeline) or claims.made_by(commit, None)
        unsigned = claims.of_unknown_jobs if revision.from_fork else {}
        return _WithClaims(self, ChainMap(own, unsigned)) if own or unsigned else self

    def knows(self, commit: str) -> bool:
        return commit in self._entries

    def commits(self) -> Iterable[str]:
        return self._entries.keys()

    def mentioning(self, text: str) -> list[str]:
        """Returns the commits whose record has the text, in any case of ASCII letters, the last stored first."""
        wanted = text.encode().lower()
        return [commit for commit, (entry, _) in reversed(self._entries.items()) if wanted in entry.lower()]

    def get(self, commit: str) -> Commit | None:
        known = self._entries.get(commit)
        return JournalEntry.FromString(known[0]).commit if known else None

    def parents(self, commit: str) -> tuple[str, ...]:
        return self._parents.get(commit, ())

    def first_parent(self, commit: str) -> str:
        """Returns the first parent, or nothing for a root or an unknown commit."""
        parents = self._parents.get(commit)
        return parents[0] if parents else ""

    def line(self, start: str, limit: int = LOOKBACK_COMMITS) -> list[str]:
        """Returns `start` and its first-parent ancestors, newest first. The last may be known only as a parent."""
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
                complete &= self.knows(commit)
                unseen = [parent for parent in self.parents(commit) if parent not in seen]
                seen.update(unseen)
                waiting += unseen
        return SideBranch(commits, joins, complete)

    def _move_trunk(self, kept: int, commits: Iterable[str]) -> None:
        for commit in self._trunk[kept:]:
            del self._on_trunk[commit]
        self._trunk[kept:] = commits
        self._on_trunk.update(zip(self._trunk[kept:], count(kept)))


class _WithClaims(CommitGraph):
    def __init__(self, shared: CommitGraph, claimed: Mapping[str, Commit]) -> None:
        self._shared, self._claimed = shared, claimed

    def seen_from(self, revision: Revision) -> CommitGraph:
        return self._shared.seen_from(revision)

    def knows(self, commit: str) -> bool:
        return self._shared.knows(commit) or commit in self._claimed

    def get(self, commit: str) -> Commit | None:
        return self._shared.get(commit) or self._claimed.get(commit)

    def parents(self, commit: str) -> tuple[str, ...]:
        if self._shared.knows(commit) or commit not in self._claimed:
            return self._shared.parents(commit)
        return tuple(self._claimed[commit].parents)

    def first_parent(self, commit: str) -> str:
        return next(iter(self.parents(commit)), "")

    def line(self, start: str, limit: int = LOOKBACK_COMMITS) -> list[str]:
        line: dict[str, None] = {}
        while start and start not in line and len(line) < limit:
            line.update(dict.fromkeys(self._shared.line(start, limit - len(line))))
            start = self.first_parent(next(reversed(line)))
        return list(line)


def _authority(entry: bytes, recorded_at: int) -> tuple[int, int, int, int, bytes]:
    """Returns a rank among records of one commit: git's first word, then an imported file's latest guess."""
    commit = JournalEntry.FromString(entry).commit
    if commit.inferred:
        return (0, commit.generation, bool(commit.parents), recorded_at, entry)
    return (1, 0, 0, -recorded_at, entry)


@dataclass(slots=True)
class BranchState:
    """A branch's tip and settings, worked out from its runs in the order in which they were stored."""

    tip: str = ""
    settings_from: Marker | None = None
    followed: int = 0  # how many of the branch's runs are accounted for
    # Every tip so far and its ancestors. Going back to one is an old job run again, even after a force-push.
    visited: set[str] = field(default_factory=set)

    def follow(self, push: Marker, graph: CommitGraph) -> None:
        commit = push.commit
        if commit not in self.visited:
            if graph.parents(commit) == (self.tip,):  # the usual push, which needs no walk
                self.visited.add(commit)
                self.tip = commit
            else:
                ancestry = graph.side_branch(commit, self.visited, limit=1 << 62)
                self.visited.update(ancestry.commits)
                # Old results can carry the branch forward, but they are never news of a force-push.
                if not push.imported or not self.tip or self.tip in ancestry.joins:
                    self.tip = commit
        if commit == self.tip and push.settings_id:
            self.settings_from = push
