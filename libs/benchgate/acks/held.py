"""Which acknowledged changes a commit holds: among its own commits, or on the line behind its base."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from benchgate.acks.edits import holds_most
from benchgate.acks.landings import Landing, Landings
from benchgate.acks.pushes import LONGEST_BRANCH_COMMITS, own_commits, pushes_of, tips_of
from benchgate.history.journal import Journal
from benchgate.model.settings import Settings
from benchgate.v1.records_pb2 import AcceptedChange, Acknowledgement, Revision

# The distance of the commit's own changes. The base has 0, and its ancestors count up from there.
OWN = -1


@dataclass(frozen=True, slots=True)
class Held:
    """An acknowledged change that the commit holds. Places are distances behind the base."""

    acknowledgement: Acknowledgement
    landing: Landing
    reverted: int | None
    fork_point: int
    commits: frozenset[str]  # ids and patch ids of the commits between its baseline and the acknowledged push
    later_push: (
        Revision | None
    )  # set if the commit holds a newer push of another change than was acknowledged


class HeldChanges:
    """Finds each acknowledged change once, among the revision's own commits and `depth` behind its base.

    `is_merged` says that its own commits are on a history branch or in a merge queue, where a forge wrote the subjects.
    """

    def __init__(
        self, journal: Journal, settings: Settings, revision: Revision, depth: int, *, is_merged: bool
    ) -> None:
        self._journal, self._revision, self._depth, self._is_merged = journal, revision, depth, is_merged
        self._graph = journal.graph.seen_from(revision)
        self._held: dict[int, Held | None] = {}  # by the acknowledgement's identity
        self.accepted: dict[str, list[tuple[Acknowledgement, AcceptedChange]]] = defaultdict(list)
        self._given = [each for each in journal.acknowledgements if each.changes]
        for given in self._given:
            for change in given.changes:
                self.accepted[settings.current_name(change.name)].append((given, change))

    def of(self, name: str) -> list[tuple[Held, AcceptedChange]]:
        """Returns what was accepted of this benchmark by the changes that are held, oldest first."""
        accepted = self.accepted.get(name, [])
        return [(held, change) for given, change in accepted if (held := self._found(given))]

    def of_all(self) -> dict[str, list[tuple[Held, AcceptedChange]]]:
        """Returns `of` each benchmark."""
        for given in self._given:  # in the journal's order, or its pages would be read again for each name
            self._found(given)
        return {name: self.of(name) for name in self.accepted}

    def has_reverts(self) -> bool:
        """Returns whether any commit within the depth says that it is a revert."""
        return any(min(each) < len(self._own) + self._depth for each in self._recent.reverts.values())

    def _found(self, given: Acknowledgement) -> Held | None:
        if id(given) not in self._held:
            self._held[id(given)] = self._find(given)
        return self._held[id(given)]

    def _find(self, given: Acknowledgement) -> Held | None:
        """Returns where the acknowledged change lies and whether it was reverted, or None if the commit lacks it."""
        pushes, own = pushes_of(self._journal, given), len(self._own)
        number = self._revision.pull_request
        is_own = bool(number) and any(each.pull_request == number for each in pushes)
        recent = self._recent.of_change(pushes)
        if not (is_own or self._holds(pushes, recent)):
            return None
        # A stacked change's base may be among the revision's own commits, so the target is searched apart.
        depth = max(map(self._fork_points.fork_point, pushes))
        target = Landings(self._graph, self._line, depth) if own else self._recent
        landing = target.of_change(pushes) if own else recent
        # Most of an open pull request may have landed in another one, without the part that is slow.
        if not landing or (is_own and not landing.is_sure):
            # A change that reworks its own lines has not been reverted.
            is_itself = is_own or any(_is_same(self._revision, each) for each in pushes)
            landing, place = Landing(OWN, OWN), None if is_itself else recent
        else:
            place = Landing(landing.newest + own, landing.oldest + own)
        revert = self._recent.revert_of(place, given.revision) if place else None
        return Held(
            given,
            landing,
            reverted=None if revert is None else max(revert - own, OWN),
            fork_point=self._fork_points.fork_point(given.revision),
            commits=self._commits_of(given),
            later_push=None if is_own else self._later_push(pushes, target),
        )

    def _holds(self, pushes: Sequence[Revision], landing: Landing | None) -> bool:
        revision = self._revision
        if (landing and landing.is_sure) or any(_is_same(revision, each) for each in pushes):
            return True
        if not (landing or any(holds_most(revision.edit_sample, each.edit_sample) for each in pushes)):
            return False
        # Two branches that were cut from a third have its edits in common, and neither holds the other.
        commits = (commit.id for each in pushes for commit in own_commits(self._graph, each))
        return self._is_merged or set(self._own).isdisjoint(commits)

    def _commits_of(self, given: Acknowledgement) -> frozenset[str]:
        graph, fork = self._graph.seen_from(given.revision), self._fork_points.fork_point(given.revision)
        distances = self._fork_points.distances
        commits = [each for each in own_commits(graph, given.revision) if distances.get(each.id, -1) < fork]
        # A stacked change's base is the branch below. Where that was not measured, the move took it in too.
        unmeasured = min(max(each.unmeasured_commits for each in given.changes), LONGEST_BRANCH_COMMITS)
        below = (each for each in graph.line(given.revision.base_commit, unmeasured) if each not in distances)
        commits += filter(None, map(graph.get, below))
        marks = {mark for each in commits for mark in (each.id, each.patch_id)}
        return frozenset((marks | {*tips_of(given.revision), given.revision.patch_id}) - {""})

    def _later_push(self, pushes: Sequence[Revision], target: Landings) -> Revision | None:
        given = pushes[0]
        # A fork's push is less trusted, so it can shrink only an acknowledgement that was given on a fork's push.
        later = [each for each in pushes[1:] if not each.diff_hash and each.from_fork <= given.from_fork]
        if any(each.commit == self._revision.commit for each in later):
            return None
        # What a branch brings after its merge is another change.
        landing = target.of_change([given]) if later else None
        later = [each for each in later if not landing or target.fork_point(each) > landing.newest]
        exact = (each for each in (*reversed(later), given) if self._recent.of_exactly(each))
        held = next(exact, later[-1] if later else given)
        return None if held.commit == given.commit else held

    @cached_property
    def _line(self) -> list[str]:
        return self._graph.line(self._revision.base_commit)

    @cached_property
    def _own(self) -> list[str]:
        return self._graph.side_branch(self._revision.commit, set(self._line)).commits

    @cached_property
    def _fork_points(self) -> Landings:
        """Finds where a push left the base's line. Its depth is 0, so it finds no landings."""
        return Landings(self._graph, self._line, 0)

    @cached_property
    def _recent(self) -> Landings:
        # The first commits of a change that was merged by rebasing may lie further back.
        depth = len(self._own) + self._depth + LONGEST_BRANCH_COMMITS
        unmerged = 0 if self._is_merged else len(self._own)
        return Landings(self._graph, self._own + self._line, depth, unmerged=unmerged)


def _is_same(revision: Revision, push: Revision) -> bool:
    is_same_tree = (revision.commit, revision.diff_hash) == (push.commit, push.diff_hash)
    return is_same_tree or (bool(push.patch_id) and revision.patch_id == push.patch_id)
