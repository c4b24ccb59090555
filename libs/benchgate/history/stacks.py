"""Which changes were measured with one another in them, as the pull requests of a stack are."""

from collections.abc import Container, Iterable, Sequence

from benchgate.history.accepting import Accepted
from benchgate.history.changes import LONGEST_BRANCH_COMMITS, pushes_since
from benchgate.history.edits import holds_most
from benchgate.history.graph import CommitGraph
from benchgate.history.journal import Journal
from benchgate.history.landings import Landings
from benchgate.v1.records_pb2 import Acknowledgement, Revision

# How many commits the target branch may gain between the fork points, or the merges, of a stack's changes.
STACK_SPAN_COMMITS = 200


class Stacks:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._known: dict[tuple[int, ...], bool] = {}

    def overlap(self, one: Accepted, other: Accepted) -> bool:
        """Whether some code is behind both accepted moves, so that they may be the same slowdown."""
        sides = [(each.acknowledgement, each.change.unmeasured_commits) for each in (one, other)]
        key = tuple(part for given, unmeasured in sides for part in (id(given), unmeasured))
        if key not in self._known:
            self._known[key] = self._overlap(sides)
        return self._known[key]

    def _overlap(self, sides: Sequence[tuple[Acknowledgement, int]]) -> bool:
        graph, shares = self._journal.graph, False
        for (upper, unmeasured), (lower, _) in (sides, sides[::-1]):
            pushes, revision = pushes_since(self._journal, lower), upper.revision
            if (distance := landing_behind(graph, revision, pushes)) is not None:
                return distance < unmeasured
            seen = graph.seen_from(revision)
            spanned = self._own(revision) | marks_of(seen, seen.line(revision.base_commit, unmeasured))
            shares |= (
                not spanned.isdisjoint(self._own(lower.revision))
                or holds_most(revision.edit_sample, lower.revision.edit_sample)
                or any(push.commit == revision.commit for push in pushes)
            )
        return shares

    def _own(self, revision: Revision) -> set[str]:
        graph = self._journal.graph.seen_from(revision)
        return own_marks(graph, revision, set(graph.line(revision.base_commit)))


def landing_behind(graph: CommitGraph, revision: Revision, pushes: Sequence[Revision]) -> int | None:
    """How far behind the revision's base a change came in, if that base holds it."""
    graph = graph.seen_from(revision)
    line = graph.line(revision.base_commit, STACK_SPAN_COMMITS)
    landing = Landings(graph, line, Landings(graph, line, 0).began(pushes[0])).of_change(pushes)
    return landing.newest if landing else None


def own_marks(graph: CommitGraph, push: Revision, line: Container[str]) -> set[str]:
    """Of the commits that it has and the line lacks."""
    graph, tip = graph.seen_from(push), push.head_commit or push.commit
    return marks_of(graph, graph.side_branch(tip, line, LONGEST_BRANCH_COMMITS).commits)


def marks_of(graph: CommitGraph, commits: Iterable[str]) -> set[str]:
    """Their ids, and the patch ids that outlast a rebase."""
    marks = set()
    for commit in commits:
        marks.add(commit)
        if (known := graph.get(commit)) and known.patch_id:
            marks.add(known.patch_id)
    return marks
