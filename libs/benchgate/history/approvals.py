"""Decides which acknowledgements cover a verdict's regressions and removals.

An acknowledgement covers a row when its change lies between the row's baseline and the candidate.
Once the baseline holds the change it is spent, so it cannot excuse a second regression.
"""

from collections.abc import Sequence
from functools import cached_property

from benchgate.history.accepting import Accepted, accepted_by_name, accepted_level, accepts_removal, moves_of
from benchgate.history.changes import describe_change, own_commits, pushes_since
from benchgate.history.edits import holds_most
from benchgate.history.journal import Journal
from benchgate.history.landings import Landings
from benchgate.history.levels import reference, would_block
from benchgate.history.plan import Plan
from benchgate.v1.records_pb2 import Acknowledgement, Revision
from benchgate.v1.verdict_pb2 import Approval, Row, Vanished

_IN_CANDIDATE = -1
_REBASED_COMMITS = 100  # the first commits of a change that was merged by rebasing may be in the baseline


class Approvals:
    def __init__(self, journal: Journal, plan: Plan, longest_lag: int) -> None:
        self._journal = journal
        self._plan = plan
        self._longest_lag = longest_lag
        self._distances: dict[int, int | None] = {}

    def applied_to(self, row: Row) -> Row:
        """A copy with what has been accepted of it, or the row itself if nothing has."""
        environment = self._plan.environments[row.environment_id]
        moves = moves_of(self._covering(row.name, row.baseline_lag), row.metric, environment)
        if not moves:
            return row
        level = accepted_level(reference(row), moves)
        applied = Row(
            accepted_level=level, approval=None if would_block(row, level) else _approval(moves[-1])
        )
        applied.MergeFrom(row)
        return applied

    def for_removal(self, vanished: Vanished) -> Approval | None:
        covering = self._covering(vanished.name, vanished.baseline_lag)
        removals = [each for each in covering if accepts_removal(each, vanished.metric)]
        return _approval(removals[-1]) if removals else None

    def _covering(self, name: str, baseline_lag: int) -> list[Accepted]:
        return [
            each
            for each in self._by_name.get(name, ())
            if (distance := self._distance(each.acknowledgement)) is not None and distance < baseline_lag
        ]

    def _distance(self, acknowledgement: Acknowledgement) -> int | None:
        """How far behind the base the acknowledged change came in; None if the candidate lacks it."""
        if id(acknowledgement) not in self._distances:
            self._distances[id(acknowledgement)] = self._place(pushes_since(self._journal, acknowledgement))
        return self._distances[id(acknowledgement)]

    def _place(self, pushes: Sequence[Revision]) -> int | None:
        revision = self._plan.revision
        is_own = revision.pull_request and any(each.pull_request == revision.pull_request for each in pushes)
        if not (is_own or self._holds(pushes)):
            return None
        # Few acknowledgements come this far, and only for those is the line searched to where they began.
        target = Landings(self._journal.graph, self._line, max(map(self._unsearched.began, pushes)))
        landing = target.of_change(pushes)
        # Most of an open pull request may have landed in another one, without the part that is slow.
        if not landing or (is_own and not landing.is_sure):
            return _IN_CANDIDATE
        return None if target.is_reverted(landing) else landing.newest

    def _holds(self, pushes: Sequence[Revision]) -> bool:
        revision, landing = self._plan.revision, self._recent.of_change(pushes)
        if (landing and landing.is_sure) or any(_is_same(revision, each) for each in pushes):
            return True
        if not (landing or any(holds_most(revision.edit_sample, each.edit_sample) for each in pushes)):
            return False
        # Two branches that were cut from a third have its edits in common, and neither holds the other.
        commits = (commit.id for each in pushes for commit in own_commits(self._journal.graph, each))
        return self._is_merged or set(self._own).isdisjoint(commits)

    @property
    def _is_merged(self) -> bool:
        return self._plan.is_on_history_branch or self._plan.revision.merge_queue

    @cached_property
    def _own(self) -> list[str]:
        return self._journal.graph.side_branch(self._plan.revision.commit, set(self._line)).commits

    @cached_property
    def _by_name(self) -> dict[str, list[Accepted]]:
        return accepted_by_name(self._journal.acknowledgements, self._plan.settings)

    @cached_property
    def _line(self) -> list[str]:
        return self._journal.graph.line(self._plan.revision.base_commit)

    @cached_property
    def _unsearched(self) -> Landings:
        """The target's line alone: the base of a stacked change may be among the candidate's own commits."""
        return Landings(self._journal.graph, self._line, 0)

    @cached_property
    def _recent(self) -> Landings:
        """The candidate's own commits, and the target's back to the oldest baseline."""
        depth = len(self._own) + self._longest_lag + _REBASED_COMMITS
        unmerged = 0 if self._is_merged else len(self._own)
        return Landings(self._journal.graph, self._own + self._line, depth, unmerged=unmerged)


def _is_same(revision: Revision, push: Revision) -> bool:
    is_same_tree = (revision.commit, revision.diff_hash) == (push.commit, push.diff_hash)
    return is_same_tree or (bool(push.patch_id) and revision.patch_id == push.patch_id)


def _approval(accepted: Accepted) -> Approval:
    given = accepted.acknowledgement
    return Approval(
        author=given.author,
        reason=given.reason,
        time=given.create_time,
        change=describe_change(given.revision),
    )
