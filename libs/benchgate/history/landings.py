"""Finds where a change came into a stretch of commits, however it was merged."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from benchgate.history.changes import LONGEST_BRANCH_COMMITS, own_commits
from benchgate.history.edits import holds_most
from benchgate.history.graph import CommitGraph
from benchgate.v1.records_pb2 import Commit, Revision

# The subjects that GitHub, GitLab and Bitbucket give a squashed or merged pull request.
_PULL_REQUEST_SUBJECT = re.compile(r"\((?:pull request )?[#!](\d+)\)$|^Merge pull request #(\d+)")
_MERGED_BRANCH_COMMITS = 300
# How far past a push's base its edits are looked for. Other marks cost a look-up, and these a search.
_SQUASHED_WITHIN_COMMITS = 500

# Distances by mark: commit ids, patch ids and `#number`, whatever a forge's way of merging leaves recognisable.
Index = dict[str, list[int]]


@dataclass(frozen=True, slots=True)
class Landing:
    """Distances behind the newest commit. A rebase or a fast-forward brings several commits."""

    newest: int
    oldest: int
    is_sure: bool = True  # False where only most of the edits were seen


class Landings:
    def __init__(self, graph: CommitGraph, commits: Sequence[str], depth: int, *, unmerged: int = 0) -> None:
        """Looks into the first `depth` of `commits`, which are newest first.

        Anyone can type a subject, so those of the first `unmerged` commits count for nothing.
        """
        self._graph = graph
        self._searched = commits[:depth]
        self._unmerged = unmerged
        self.distances = {commit: distance for distance, commit in enumerate(commits)}
        self._joins: dict[str, int] = {}  # for bases elsewhere, as a stacked change has

    def of_change(self, pushes: Sequence[Revision]) -> Landing | None:
        """The first landing of any of them: what a branch brings after its merge is another change."""
        marked = [(push, landing) for push in pushes if (landing := self._by_any_mark(push))]
        # Without a number, a branch that went on from a squash is known only by the edits behind its new base.
        bases = (len(self.distances) if push.pull_request else self.began(push) for push, _ in marked)
        behind = max(bases, default=0)
        landings = [landing for _, landing in marked]
        landings += filter(None, (self._by_edits(push, behind) for push in pushes))
        return max(landings, key=lambda each: (each.newest, each.oldest), default=None)

    def of_exactly(self, push: Revision) -> Landing | None:
        """Only if it landed as it was measured, with no commit after it."""
        began = self.began(push)
        distances = [] if push.diff_hash else self._of_each_commit(push, began)
        distances += _first(self._marks, (*_tips(push), push.patch_id), began)
        if not distances:
            return None
        # What lies between the merge and a commit that was picked earlier is other people's work.
        oldest = next(each for each in sorted(distances) if each + 1 not in distances)
        return Landing(min(distances), oldest)

    def is_reverted(self, landing: Landing) -> bool:
        """As `git revert` words it."""
        revert = f'Revert "{self._described[landing.newest].subject}"'
        return any(each.subject.startswith(revert) for each in self._described[: landing.newest])

    def began(self, push: Revision) -> int:
        """How far back it left these commits. The same patch may have landed and been reverted before that."""
        base = push.base_commit
        if base not in self.distances and base not in self._joins:
            joins = (self.distances.get(each) for each in self._graph.line(base, LONGEST_BRANCH_COMMITS))
            self._joins[base] = next((each for each in joins if each is not None), len(self.distances))
        return self.distances[base] if base in self.distances else self._joins[base]

    def _of_each_commit(self, push: Revision, began: int) -> list[int]:
        """Empty unless all are there: one alone may be a repair that several branches picked."""
        distances = []
        for commit in own_commits(self._graph, push):
            if self.distances.get(commit.id, -1) >= began:
                break
            found = _first(self._marks, (commit.id, commit.patch_id), began)
            if not found and len(commit.parents) == 1:  # a rebase drops merges
                return []
            distances += found
        return distances

    def _by_any_mark(self, push: Revision) -> Landing | None:
        if landing := self.of_exactly(push):
            return landing
        began, marks = self.began(push), (*_tips(push), push.patch_id, f"#{push.pull_request}")
        found = _first(self._marks, marks, began) + _first(self._brought, marks, began)
        return Landing(max(found), max(found)) if found else None

    def _by_edits(self, push: Revision, nearest: int) -> Landing | None:
        began, sample = self.began(push), push.edit_sample
        since = range(began)[-_SQUASHED_WITHIN_COMMITS:]
        for distance in reversed(range(max(since.start, nearest), min(began, len(self._searched)))):
            if holds_most(self._described[distance].edit_sample, sample):
                return Landing(distance, distance, is_sure=False)
        return None

    @cached_property
    def _described(self) -> list[Commit]:
        return list(map(self._describe, self._searched))

    @cached_property
    def _marks(self) -> Index:
        return self._index(enumerate(self._described))

    @cached_property
    def _brought(self) -> Index:
        """The marks of side branches' commits, each at the merge that brought it in."""
        brought, seen = [], set(self.distances)
        for distance, merge in reversed(list(enumerate(self._searched))):
            for merged in self._graph.parents(merge)[1:]:
                commits = self._graph.side_branch(merged, seen, _MERGED_BRANCH_COMMITS).commits
                seen.update(commits)
                brought += [(distance, self._describe(commit)) for commit in commits]
        return self._index(brought)

    def _describe(self, commit: str) -> Commit:
        return self._graph.get(commit) or Commit(id=commit)

    def _index(self, placed: Iterable[tuple[int, Commit]]) -> Index:
        marks = defaultdict(list)
        for distance, commit in placed:
            for mark in filter(None, (commit.id, commit.patch_id, *commit.parents[1:])):
                marks[mark].append(distance)
            if distance >= self._unmerged and (number := pull_request_of(commit)):
                marks[f"#{number}"].append(distance)
        return marks


def _first(index: Index, marks: Iterable[str], began: int) -> list[int]:
    """The oldest place of any of the marks since the change began, or nothing."""
    return sorted(distance for mark in marks for distance in index.get(mark, ()) if distance < began)[-1:]


def _tips(push: Revision) -> tuple[str, ...]:
    """Uncommitted work is not in its HEAD, which everybody else may share."""
    return () if push.diff_hash else (push.commit, push.head_commit)


def pull_request_of(commit: Commit) -> int:
    number = _PULL_REQUEST_SUBJECT.search(commit.subject)
    return int(number[1] or number[2]) if number else 0
