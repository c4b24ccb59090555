"""Where an acknowledged change lies for a candidate: among its own commits, behind its base, or nowhere."""

from collections.abc import Sequence
from functools import cached_property

from benchgate.history.changes import own_commits, pushes_since
from benchgate.history.edits import holds_most
from benchgate.history.journal import Journal
from benchgate.history.landings import Landings
from benchgate.history.plan import Plan
from benchgate.history.stacks import landing_behind
from benchgate.v1.records_pb2 import Acknowledgement, Revision

IN_CANDIDATE = -1
_REBASED_COMMITS = 100  # the first commits of a change that was merged by rebasing may be in the baseline


class Placement:
    def __init__(self, journal: Journal, plan: Plan, longest_lag: int) -> None:
        self._journal = journal
        self._graph = journal.graph.seen_from(plan.revision)
        self._plan = plan
        self._longest_lag = longest_lag
        self._pushes: dict[int, list[Revision]] = {}
        self._distances: dict[int, int | None] = {}
        self._later_pushes: dict[int, Revision | None] = {}

    def pushes(self, acknowledgement: Acknowledgement) -> list[Revision]:
        if id(acknowledgement) not in self._pushes:
            self._pushes[id(acknowledgement)] = pushes_since(self._journal, acknowledgement)
        return self._pushes[id(acknowledgement)]

    def distance(self, acknowledgement: Acknowledgement) -> int | None:
        """How far behind the base the acknowledged change came in; None if the candidate lacks it."""
        if id(acknowledgement) not in self._distances:
            self._distances[id(acknowledgement)] = self._place(self.pushes(acknowledgement))
        return self._distances[id(acknowledgement)]

    def later_push(self, acknowledgement: Acknowledgement) -> Revision | None:
        """The version of somebody else's change that the candidate holds, unless that is the acknowledged one."""
        if id(acknowledgement) not in self._later_pushes:
            self._later_pushes[id(acknowledgement)] = self._later_push(self.pushes(acknowledgement))
        return self._later_pushes[id(acknowledgement)]

    def _later_push(self, pushes: Sequence[Revision]) -> Revision | None:
        given, graph = pushes[0], self._graph
        # Anybody can upload under a number, so such runs take back only what was accepted on their like.
        later = [each for each in pushes[1:] if not each.diff_hash and each.from_fork <= given.from_fork]
        if self._is_own(pushes) or any(each.commit == self._plan.revision.commit for each in later):
            return None
        # What a branch brings after its merge is another change.
        versions = (each for each in reversed(later) if landing_behind(graph, each, [given]) is None)
        newest = None
        for push in versions:
            if self._recent.of_exactly(push):
                return None if push.commit == given.commit else push
            newest = newest or push
        return None if self._recent.of_exactly(given) else newest

    def _place(self, pushes: Sequence[Revision]) -> int | None:
        is_own = self._is_own(pushes)
        if not (is_own or self._holds(pushes)):
            return None
        # Few acknowledgements come this far, and only for those is the line searched to where they began.
        target = Landings(self._graph, self._line, max(map(self._unsearched.began, pushes)))
        landing = target.of_change(pushes)
        # Most of an open pull request may have landed in another one, without the part that is slow.
        if not landing or (is_own and not landing.is_sure):
            return IN_CANDIDATE
        return None if target.is_reverted(landing) else landing.newest

    def _is_own(self, pushes: Sequence[Revision]) -> bool:
        number = self._plan.revision.pull_request
        return bool(number) and any(each.pull_request == number for each in pushes)

    def _holds(self, pushes: Sequence[Revision]) -> bool:
        revision, landing = self._plan.revision, self._recent.of_change(pushes)
        if (landing and landing.is_sure) or any(_is_same(revision, each) for each in pushes):
            return True
        if not (landing or any(holds_most(revision.edit_sample, each.edit_sample) for each in pushes)):
            return False
        # Two branches that were cut from a third have its edits in common, and neither holds the other.
        commits = (commit.id for each in pushes for commit in own_commits(self._graph, each))
        return self._is_merged or set(self._own).isdisjoint(commits)

    @property
    def _is_merged(self) -> bool:
        return self._plan.is_on_history_branch or self._plan.revision.merge_queue

    @cached_property
    def _own(self) -> list[str]:
        return self._graph.side_branch(self._plan.revision.commit, set(self._line)).commits

    @cached_property
    def _line(self) -> list[str]:
        return self._graph.line(self._plan.revision.base_commit)

    @cached_property
    def _unsearched(self) -> Landings:
        """The target's line alone: the base of a stacked change may be among the candidate's own commits."""
        return Landings(self._graph, self._line, 0)

    @cached_property
    def _recent(self) -> Landings:
        """The candidate's own commits, and the target's back to the oldest baseline."""
        depth = len(self._own) + self._longest_lag + _REBASED_COMMITS
        unmerged = 0 if self._is_merged else len(self._own)
        return Landings(self._graph, self._own + self._line, depth, unmerged=unmerged)


def _is_same(revision: Revision, push: Revision) -> bool:
    is_same_tree = (revision.commit, revision.diff_hash) == (push.commit, push.diff_hash)
    return is_same_tree or (bool(push.patch_id) and revision.patch_id == push.patch_id)
