"""Finds the changes that landed since the target branch was last measured, and had runs of their own."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice

from benchgate.history.baseline import MeasuredCommit
from benchgate.history.changes import describe_change
from benchgate.history.edits import holds_most
from benchgate.history.graph import CommitGraph
from benchgate.history.journal import Journal
from benchgate.history.landings import Landings, pull_request_of
from benchgate.history.stacks import own_marks
from benchgate.identity import comparable
from benchgate.v1.records_pb2 import PAIRED_SIDE_BASE, Commit, Revision, Submission

_UNMEASURED_COMMITS = 100
# Without a number or a merge commit, a change is looked for among those that forked this recently.
_FORKED_WITHIN_COMMITS = 100
_FORKED_UPLOADS = 300


@dataclass(frozen=True, slots=True)
class MergedChange:
    runs: MeasuredCommit  # at the distance of the commit that it became
    base_distance: int
    is_trusted: bool  # False for the runs of a fork
    stacked_on: tuple[int, ...]  # the distances of what its runs held, though that landed after its base


def merged_changes(
    journal: Journal,
    graph: CommitGraph,
    line: Sequence[str],
    window: Sequence[MeasuredCommit],
    candidate: Sequence[Submission],
) -> list[MergedChange]:
    """Oldest first. `line` begins at the base."""
    lag = min(_UNMEASURED_COMMITS, max((_lag(each, window) for each in candidate), default=0))
    if not lag:
        return []
    landings = Landings(graph, line, lag)
    describe = cache(lambda commit: graph.get(commit) or Commit(id=commit))
    changes, marks = [], dict[int, set[str]]()
    for distance, push in sorted(
        _landed(journal, landings, _proposals(journal, graph, line, lag)).items(), reverse=True
    ):
        base = landings.began(push)
        marks[distance] = own = own_marks(graph, push, set(line[base : base + _FORKED_WITHIN_COMMITS]))
        stacked_on = tuple(
            earlier
            for earlier in range(distance + 1, min(base, lag + _FORKED_WITHIN_COMMITS))
            if not own.isdisjoint(marks.get(earlier, ())) or _holds(push, own, describe(line[earlier]))
        )
        runs = MeasuredCommit(push.commit, distance, _runs_of(journal, push))
        changes.append(MergedChange(runs, base, not push.from_fork, stacked_on))
    return changes


def _landed(journal: Journal, landings: Landings, proposals: Iterable[Revision]) -> dict[int, Revision]:
    """By distance, the pushes that landed as they were measured."""
    landed = []
    for push in {(each.commit, each.from_fork): each for each in proposals}.values():
        is_in_window = push.commit in landings.distances and not push.from_fork
        landing = None if is_in_window or not _runs_of(journal, push) else landings.of_exactly(push)
        if landing and not landings.is_reverted(landing):
            landed.append((landing, push))
    # Trusted runs win, and of a change that was merged by rebasing, the last push.
    landed.sort(key=lambda each: (not each[1].from_fork, -each[0].newest))
    last = {(landing.oldest, describe_change(push)): push for landing, push in landed}
    return {
        landing.newest: push
        for landing, push in landed
        if push is last[landing.oldest, describe_change(push)]
    }


def _runs_of(journal: Journal, push: Revision) -> list[Submission]:
    if not push.from_fork:
        return journal.history_at(push.commit)
    # What a sender says of which change it is holds for that sender's runs alone.
    return [
        each
        for each in journal.at_commit(push.commit)
        if each.run.revision == push and each.run.paired_side != PAIRED_SIDE_BASE
    ]


def _holds(push: Revision, marks: set[str], commit: Commit) -> bool:
    is_marked = not marks.isdisjoint((commit.id, commit.patch_id, *commit.parents[1:]))
    return is_marked or holds_most(push.edit_sample, commit.edit_sample)


def _lag(submission: Submission, window: Sequence[MeasuredCommit]) -> int:
    """How far behind the base the same job last ran in full on the same kind of machine."""
    distances = (
        measured.distance
        for measured in window
        for each in measured.submissions
        if measured.distance >= 0 and each.run.suite == submission.run.suite
        if each.run.shard.index in (0, submission.run.shard.index)
        if each.run.imported or not each.run.partial
        if any(
            comparable(earlier, later) for earlier in each.environments for later in submission.environments
        )
    )
    return next(distances, window[-1].distance if window else 0)


def _is_verified(submission: Submission) -> bool:
    """A pull-request token could pass its runs off as a merged change's, to excuse somebody's regression."""
    return not submission.run.revision.unverified


def _proposals(journal: Journal, graph: CommitGraph, line: Sequence[str], lag: int) -> Iterator[Revision]:
    named = [
        journal.of_pull_request(pull_request_of(commit))
        + [each for merged in commit.parents[1:] for each in journal.at_commit(merged)]
        for commit in filter(None, map(graph.get, line[:lag]))
    ]
    named = [list(filter(_is_verified, each)) for each in named]
    forked = (each for commit in line[: lag + _FORKED_WITHIN_COMMITS] for each in journal.forked_from(commit))
    uploads = chain(islice(filter(_is_verified, forked), 0 if all(named) else _FORKED_UPLOADS), *named)
    revisions = (each.run.revision for each in uploads)
    return (each for each in revisions if not each.diff_hash)
