"""Decides which acknowledgements cover a verdict's regressions and removals.

An acknowledgement covers a row when its change lies between the row's baseline and the candidate.
Once the baseline holds the change it is spent, so it cannot excuse a second regression.
"""

import re
from collections import defaultdict
from functools import cached_property

from benchgate.history.journal import Journal
from benchgate.history.levels import carried, reference, would_block
from benchgate.history.plan import Plan
from benchgate.identity import same_context
from benchgate.v1.records_pb2 import AcceptedChange, Acknowledgement, Revision
from benchgate.v1.verdict_pb2 import Approval, Row, Vanished

# The subjects that GitHub, GitLab and Bitbucket give a squashed or merged pull request.
_PULL_REQUEST_SUBJECT = re.compile(r"\((?:pull request )?[#!](\d+)\)$|^Merge pull request #(\d+)")
_MERGED_BRANCH_COMMITS = 300
_IN_CANDIDATE = -1


class Approvals:
    def __init__(self, journal: Journal, plan: Plan) -> None:
        self._journal = journal
        self._plan = plan
        self._distances: dict[int, int | None] = {}

    def for_row(self, row: Row) -> Approval | None:
        environment = self._plan.environments[row.environment_id]
        # A change's newest acknowledgement replaces its earlier ones; different changes multiply.
        covering = {
            describe_change(acknowledgement.revision): (acknowledgement, change)
            for acknowledgement, change in self._covering(row.name, row.baseline_lag)
            if not change.removal and change.metric == row.metric
            if same_context(change.environment, environment)
        }
        level = reference(row)
        for _, change in covering.values():
            level = carried(level, change.baseline, change.value)
        if not covering or would_block(row, level):
            return None
        return _approval(next(reversed(covering.values()))[0])

    def for_removal(self, vanished: Vanished) -> Approval | None:
        covering = [
            each for each, change in self._covering(vanished.name, vanished.baseline_lag) if change.removal
        ]
        return _approval(covering[-1]) if covering else None

    def _covering(self, name: str, baseline_lag: int) -> list[tuple[Acknowledgement, AcceptedChange]]:
        return [
            (acknowledgement, change)
            for acknowledgement, change in self._by_name.get(name, ())
            if (distance := self._distance(acknowledgement)) is not None and distance < baseline_lag
        ]

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[Acknowledgement, AcceptedChange]]]:
        by_name = defaultdict(list)
        for acknowledgement in self._journal.acknowledgements:
            for change in acknowledgement.changes:
                by_name[self._plan.settings.current_name(change.name)].append((acknowledgement, change))
        return by_name

    def _distance(self, acknowledgement: Acknowledgement) -> int | None:
        """How far behind the base the acknowledged change came in; None if the candidate lacks it."""
        if id(acknowledgement) not in self._distances:
            marks = self._marks_of_change(acknowledgement)
            # The same patch may have landed and been reverted before this change began.
            began = self._base_line.get(acknowledgement.revision.base_commit, len(self._base_line))
            landed = [self._base_marks[mark] for mark in marks if self._base_marks.get(mark, began) < began]
            is_own = _same_change(acknowledgement.revision, self._plan.revision)
            in_candidate = is_own or not marks.isdisjoint(self._candidate_marks)
            self._distances[id(acknowledgement)] = min(
                landed, default=_IN_CANDIDATE if in_candidate else None
            )
        return self._distances[id(acknowledgement)]

    def _marks_of_change(self, acknowledgement: Acknowledgement) -> set[str]:
        """Commit ids, patch ids and `#number`: whatever a forge's way of merging leaves recognisable."""
        given = acknowledgement.revision
        pushes = [*self._journal.of_pull_request(given.pull_request), *self._journal.of_branch(given.branch)]
        revisions = [given] + [
            each.run.revision
            for each in pushes
            if each.store_time.ToNanoseconds() > acknowledgement.create_time.ToNanoseconds()
            if _same_change(given, each.run.revision)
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
    def _base_line(self) -> dict[str, int]:
        line = self._journal.graph.line(self._plan.revision.base_commit)
        return {commit: distance for distance, commit in enumerate(line)}

    @cached_property
    def _base_marks(self) -> dict[str, int]:
        graph = self._journal.graph
        marks: dict[str, int] = {}
        for commit, distance in self._base_line.items():
            for mark in self._marks_of_commit(commit, has_landed=True):
                marks.setdefault(mark, distance)
        # Oldest first, so that a commit belongs to the merge that brought it in.
        seen = set(self._base_line)
        for commit, distance in reversed(self._base_line.items()):
            for merged in graph.parents(commit)[1:]:
                brought = graph.side_branch(merged, seen, _MERGED_BRANCH_COMMITS).commits
                seen.update(brought)
                marks.update(dict.fromkeys(brought, distance))
        return marks

    @cached_property
    def _candidate_marks(self) -> set[str]:
        revision = self._plan.revision
        has_landed = self._plan.is_on_history_branch or revision.merge_queue
        own = self._journal.graph.side_branch(revision.commit, self._base_line).commits
        return {revision.patch_id}.union(*(self._marks_of_commit(commit, has_landed) for commit in own))

    def _marks_of_commit(self, commit: str, has_landed: bool) -> set[str]:
        marks = {commit}
        if known := self._journal.graph.get(commit):
            marks.add(known.patch_id)
            # Anyone can type a subject, so it counts only once a forge has merged the commit.
            if has_landed and (number := _PULL_REQUEST_SUBJECT.search(known.subject)):
                marks.add(f"#{number[1] or number[2]}")
        return marks


def describe_change(revision: Revision) -> str:
    if revision.pull_request:
        return f"#{revision.pull_request}"
    return revision.branch if _owns_branch(revision) else revision.commit[:10]


def _owns_branch(revision: Revision) -> bool:
    """A history branch is nobody's change, and a fork's branch names are not ours."""
    return bool(revision.branch) and revision.branch != revision.default_branch and not revision.from_fork


def _same_change(given: Revision, other: Revision) -> bool:
    if given.pull_request and other.pull_request:
        return given.pull_request == other.pull_request
    if _owns_branch(given) and _owns_branch(other):
        return given.branch == other.branch
    return (given.commit, given.diff_hash) == (other.commit, other.diff_hash)


def _approval(acknowledgement: Acknowledgement) -> Approval:
    return Approval(
        author=acknowledgement.author,
        reason=acknowledgement.reason,
        time=acknowledgement.create_time,
        change=describe_change(acknowledgement.revision),
    )
