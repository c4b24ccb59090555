"""Finds where a change landed on a line of commits, however it was merged, and where it was reverted."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from benchgate.acks.edits import holds_most
from benchgate.acks.pushes import LONGEST_BRANCH_COMMITS, own_commits, tips_of
from benchgate.history.graph import CommitGraph
from benchgate.v1.records_pb2 import Commit, Revision

# The subjects that GitHub, GitLab and Bitbucket give a squashed or merged pull request.
_PULL_REQUEST_SUBJECT = re.compile(r" ?\((?:pull request )?[#!](\d+)\)$|^Merge pull request #(\d+)")
_REVERT_SUBJECT = re.compile(r'Revert "(.+)"|Merge pull request #\d+ from \S*/revert-(\d+)-')
_MERGED_BRANCH_COMMITS = 300
# How far past a push's base its edits are looked for. Other marks cost a look-up, and these a search.
_SQUASHED_WITHIN_COMMITS = 500

# Distances by mark. A mark is what a merge leaves recognisable: a commit id, a patch id or `#number`.
Index = dict[str, list[int]]


class Landing(NamedTuple):
    """The commits that a change became, as distances behind the line's newest. A rebase brings several."""

    newest: int
    oldest: int
    is_sure: bool = True  # False where only most of its edits were seen


class Landings:
    """Searches the first `depth` of `commits`, which are newest first.

    The first `unmerged` of them are a proposal's own. Anyone can type `(#123)` there, so it does not count.
    """

    def __init__(self, graph: CommitGraph, commits: Sequence[str], depth: int, *, unmerged: int = 0) -> None:
        self._graph = graph
        self._searched = commits[:depth]
        self._unmerged = unmerged
        self.distances = {commit: distance for distance, commit in enumerate(commits)}

    def of_change(self, pushes: Sequence[Revision]) -> Landing | None:
        """Returns the first landing of any push. What a branch brings after its merge is another change."""
        marked = [(push, landing) for push in pushes if (landing := self._by_any_mark(push))]
        # A branch without a pull request may go on after a squash merge, so look for its edits behind its new base.
        bases = (len(self.distances) if push.pull_request else self.fork_point(push) for push, _ in marked)
        behind = max(bases, default=0)
        landings = [landing for _, landing in marked]
        landings += filter(None, (self._by_edits(push, behind) for push in pushes))
        return max(landings, default=None)

    def of_exactly(self, push: Revision) -> Landing | None:
        """Returns the landing of this very push, with no commit added or changed."""
        fork = self.fork_point(push)
        distances = [] if push.diff_hash else self._of_each_commit(push, fork)
        distances += _oldest(self._marks, (*tips_of(push), push.patch_id), fork)
        if not distances:
            return None
        # What lies between the merge and a commit that was picked earlier is other people's work.
        oldest = next(each for each in sorted(distances) if each + 1 not in distances)
        return Landing(min(distances), oldest)

    def revert_of(self, landing: Landing, change: Revision) -> int | None:
        """Returns the distance of the commit that reverted the change, unless that was reverted in turn.

        A revert says so in its subject, or does little else than take the change's edits back.
        """
        landed = self._described[landing.newest : landing.oldest + 1]
        titles = [_title(each.subject) for each in (*landed, *own_commits(self._graph, change))]
        found = [
            each for title in (*titles, str(change.pull_request)) for each in self.reverts.get(title, ())
        ]
        for sample in (change.edit_sample, landed[0].edit_sample if len(landed) == 1 else b""):
            for distance, commit in (
                enumerate(self._described) if holds_most(self._all_undone, sample) else ()
            ):
                if holds_most(commit.undone_sample, sample) and holds_most(sample, commit.undone_sample):
                    found.append(distance)
        revert = max((each for each in found if each < landing.newest), default=None)
        return (
            None
            if revert is None or self.revert_of(Landing(revert, revert), Revision()) is not None
            else revert
        )

    def fork_point(self, push: Revision) -> int:
        """Returns the distance at which the push left the line. Its patch may have been there before that."""
        if push.base_commit in self.distances:
            return self.distances[push.base_commit]
        ancestors = self._graph.seen_from(push).line(push.base_commit, LONGEST_BRANCH_COMMITS)
        return next(
            (self.distances[each] for each in ancestors if each in self.distances), len(self.distances)
        )

    def _of_each_commit(self, push: Revision, fork: int) -> list[int]:
        """Returns the distances of all the push's commits, or none: one alone may be a fix that several picked."""
        distances = []
        for commit in own_commits(self._graph, push):
            if self.distances.get(commit.id, -1) >= fork:
                break
            found = _oldest(self._marks, (commit.id, commit.patch_id), fork)
            if not found and len(commit.parents) == 1:  # a rebase drops merges
                return []
            distances += found
        return distances

    def _by_any_mark(self, push: Revision) -> Landing | None:
        if landing := self.of_exactly(push):
            return landing
        fork, marks = self.fork_point(push), (*tips_of(push), push.patch_id, f"#{push.pull_request}")
        found = _oldest(self._marks, marks, fork) + _oldest(self._side_marks, marks, fork)
        return Landing(max(found), max(found)) if found else None

    def _by_edits(self, push: Revision, nearest: int) -> Landing | None:
        fork = self.fork_point(push)
        since = range(max(fork - _SQUASHED_WITHIN_COMMITS, nearest), min(fork, len(self._searched)))
        found = (
            each
            for each in reversed(since)
            if holds_most(self._described[each].edit_sample, push.edit_sample)
        )
        return next((Landing(each, each, is_sure=False) for each in found), None)

    @cached_property
    def _described(self) -> list[Commit]:
        return list(map(self._describe, self._searched))

    @cached_property
    def _marks(self) -> Index:
        return self._index(enumerate(self._described))

    @cached_property
    def _side_marks(self) -> Index:
        """The marks of side branches' commits, each at the merge that brought it in."""
        brought, seen = [], set(self.distances)
        for distance, merge in reversed(list(enumerate(self._searched))):
            for merged in self._graph.parents(merge)[1:]:
                commits = self._graph.side_branch(merged, seen, _MERGED_BRANCH_COMMITS).commits
                seen.update(commits)
                brought += [(distance, self._describe(commit)) for commit in commits]
        return self._index(brought)

    @cached_property
    def reverts(self) -> Index:
        """Distances by the title, or the number of the pull request, that a commit or its side branch reverts."""
        reverts = defaultdict(list)
        for distance, commit in enumerate(self._described):
            for each in (commit, *map(self._describe, commit.parents[1:])):
                if named := _REVERT_SUBJECT.match(each.subject):
                    reverts[_title(named[1] or named[2])].append(distance)
        return reverts

    @cached_property
    def _all_undone(self) -> bytes:
        """All commits' samples in one, which rules out a revert at a glance."""
        return b"".join(each.undone_sample for each in self._described)

    def _describe(self, commit: str) -> Commit:
        return self._graph.get(commit) or Commit(id=commit)

    def _index(self, placed: Iterable[tuple[int, Commit]]) -> Index:
        marks = defaultdict(list)
        for distance, commit in placed:
            for mark in filter(None, (commit.id, commit.patch_id, *commit.parents[1:])):
                marks[mark].append(distance)
            if distance >= self._unmerged and (number := _PULL_REQUEST_SUBJECT.search(commit.subject)):
                marks[f"#{int(number[1] or number[2])}"].append(distance)
        return marks


def _oldest(index: Index, marks: Iterable[str], fork: int) -> list[int]:
    """Returns the oldest distance of any of the marks since the fork point, as a list of one or none."""
    return sorted(distance for mark in marks for distance in index.get(mark, ()) if distance < fork)[-1:]


def _title(subject: str) -> str:
    return _PULL_REQUEST_SUBJECT.sub("", subject)
