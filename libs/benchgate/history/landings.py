"""Follows an acknowledged change onto a first-parent line, however it was merged."""

import re
from functools import cached_property

from benchgate.history.journal import Journal
from benchgate.v1.records_pb2 import Acknowledgement, Revision

# The subjects that GitHub, GitLab and Bitbucket give a squashed or merged pull request.
_PULL_REQUEST_SUBJECT = re.compile(r"\((?:pull request )?[#!](\d+)\)$|^Merge pull request #(\d+)")
_MERGED_BRANCH_COMMITS = 300


class Landings:
    def __init__(self, journal: Journal, newest: str) -> None:
        self._journal = journal
        self._newest = newest

    def distance(self, acknowledgement: Acknowledgement) -> int | None:
        """How far behind the newest commit the change came in; None if it has not."""
        # The same patch may have landed and been reverted before this change began.
        began = self.line.get(acknowledgement.revision.base_commit, len(self.line))
        distances = (self._marks.get(mark, began) for mark in self.marks_of_change(acknowledgement))
        return min((distance for distance in distances if distance < began), default=None)

    def marks_of_change(self, acknowledgement: Acknowledgement) -> set[str]:
        """Commit ids, patch ids and `#number`: whatever a forge's way of merging leaves recognisable."""
        given = acknowledgement.revision
        pushes = [*self._journal.of_pull_request(given.pull_request), *self._journal.of_branch(given.branch)]
        revisions = [given] + [
            each.run.revision
            for each in pushes
            if each.store_time.ToNanoseconds() > acknowledgement.create_time.ToNanoseconds()
            if same_change(given, each.run.revision)
        ]
        marks = set()
        for revision in revisions:
            marks |= {revision.patch_id, f"#{revision.pull_request}" if revision.pull_request else ""}
            # Uncommitted work is not in its HEAD, which everybody else may share.
            for commit in () if revision.diff_hash else (revision.commit, revision.head_commit):
                known = self._journal.graph.get(commit)
                marks |= {commit, known.patch_id if known else ""}
        return marks - {""}

    @cached_property
    def line(self) -> dict[str, int]:
        line = self._journal.graph.line(self._newest)
        return {commit: distance for distance, commit in enumerate(line)}

    @cached_property
    def _marks(self) -> dict[str, int]:
        graph = self._journal.graph
        marks: dict[str, int] = {}
        for commit, distance in self.line.items():
            for mark in self.marks_of_commit(commit, has_landed=True):
                marks.setdefault(mark, distance)
        # Oldest first, so that a commit belongs to the merge that brought it in.
        seen = set(self.line)
        for commit, distance in reversed(self.line.items()):
            for merged in graph.parents(commit)[1:]:
                brought = graph.side_branch(merged, seen, _MERGED_BRANCH_COMMITS).commits
                seen.update(brought)
                marks.update(dict.fromkeys(brought, distance))
        return marks

    def marks_of_commit(self, commit: str, has_landed: bool) -> set[str]:
        marks = {commit}
        if known := self._journal.graph.get(commit):
            marks.add(known.patch_id)
            # Anyone can type a subject, so it counts only once a forge has merged the commit.
            if has_landed and (number := _PULL_REQUEST_SUBJECT.search(known.subject)):
                marks.add(f"#{number[1] or number[2]}")
        return marks


def owns_branch(revision: Revision) -> bool:
    """A history branch is nobody's change, and a fork's branch names are not ours."""
    return bool(revision.branch) and revision.branch != revision.default_branch and not revision.from_fork


def same_change(given: Revision, other: Revision) -> bool:
    if given.pull_request and other.pull_request:
        return given.pull_request == other.pull_request
    if owns_branch(given) and owns_branch(other):
        return given.branch == other.branch
    return (given.commit, given.diff_hash) == (other.commit, other.diff_hash)
