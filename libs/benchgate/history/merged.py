"""Finds the changes that landed since the target branch was last measured, and had runs of their own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from benchgate.history.baseline import MeasuredCommit
from benchgate.history.journal import Journal
from benchgate.history.landings import Landings, pull_request_of
from benchgate.identity import comparable
from benchgate.v1.records_pb2 import Revision, Submission

_UNMEASURED_COMMITS = 100
# Without a number or a merge commit, a change is looked for among those that forked this recently.
_FORKED_WITHIN_COMMITS = 100
_FORKED_UPLOADS = 300


@dataclass(frozen=True, slots=True)
class MergedChange:
    runs: MeasuredCommit  # at the distance of the commit that it became
    base_distance: int


def merged_changes(
    journal: Journal, line: Sequence[str], window: Sequence[MeasuredCommit], candidate: Sequence[Submission]
) -> list[MergedChange]:
    """Oldest first. `line` begins at the base."""
    lag = min(_UNMEASURED_COMMITS, max((_lag(each, window) for each in candidate), default=0))
    if not lag:
        return []
    landings = Landings(journal.graph, line, lag)
    merged = {}
    for push in {each.commit: each for each in _proposals(journal, line, lag)}.values():
        # Runs of the line's own commits are in the window.
        if push.commit in landings.distances or not (runs := journal.history_at(push.commit)):
            continue
        if (landing := landings.of_exactly(push)) and not landings.is_reverted(landing):
            change = MergedChange(MeasuredCommit(push.commit, landing.newest, runs), landings.began(push))
            merged[landing.newest] = change
    return [merged[distance] for distance in sorted(merged, reverse=True)]


def _lag(submission: Submission, window: Sequence[MeasuredCommit]) -> int:
    """How far behind the base the same job last ran in full on the same kind of machine."""
    distances = (
        measured.distance
        for measured in window
        for each in measured.submissions
        if measured.distance >= 0 and each.run.suite == submission.run.suite
        if each.run.imported or not each.run.partial
        if any(
            comparable(earlier, later) for earlier in each.environments for later in submission.environments
        )
    )
    return next(distances, window[-1].distance if window else 0)


def _proposals(journal: Journal, line: Sequence[str], lag: int) -> Iterator[Revision]:
    named = [
        journal.of_pull_request(pull_request_of(commit))
        + [each for merged in commit.parents[1:] for each in journal.at_commit(merged)]
        for commit in filter(None, map(journal.graph.get, line[:lag]))
    ]
    forked = (each for commit in line[: lag + _FORKED_WITHIN_COMMITS] for each in journal.forked_from(commit))
    uploads = chain(islice(forked, 0 if all(named) else _FORKED_UPLOADS), *named)
    revisions = (each.run.revision for each in uploads)
    return (each for each in revisions if not (each.diff_hash or each.from_fork))
