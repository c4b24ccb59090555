"""Decides which acknowledgements cover a verdict's regressions and removals.

An acknowledgement covers a row when its change lies between the row's baseline and the candidate.
Once the baseline holds the change it is spent, so it cannot excuse a second regression.
"""

from collections import defaultdict
from functools import cached_property

from benchgate.history.journal import Journal
from benchgate.history.landings import Landings, owns_branch, same_change
from benchgate.history.levels import carried, reference, would_block
from benchgate.history.plan import Plan
from benchgate.identity import same_context
from benchgate.v1.records_pb2 import AcceptedChange, Acknowledgement, Revision
from benchgate.v1.verdict_pb2 import Approval, Row, Vanished

_IN_CANDIDATE = -1


class Approvals:
    def __init__(self, journal: Journal, plan: Plan) -> None:
        self._journal = journal
        self._plan = plan
        self._landings = Landings(journal, plan.revision.base_commit)
        self._distances: dict[int, int | None] = {}

    def applied_to(self, row: Row) -> Row:
        """A copy with what has been accepted of it, or the row itself if nothing has."""
        environment = self._plan.environments[row.environment_id]
        # One acknowledgement may hold the series from several machines. The row's own comes last, and wins.
        matching = sorted(
            (
                (acknowledgement, change)
                for acknowledgement, change in self._covering(row.name, row.baseline_lag)
                if not change.removal and change.metric == row.metric
                if same_context(change.environment, environment)
            ),
            key=lambda each: (each[0].create_time.ToNanoseconds(), each[1].environment.id == environment.id),
        )
        if not matching:
            return row
        level = reference(row)
        for change in {id(acknowledgement): change for acknowledgement, change in matching}.values():
            level = carried(level, change.baseline, change.value)
        applied = Row(
            accepted_level=level, approval=None if would_block(row, level) else _approval(matching[-1][0])
        )
        applied.MergeFrom(row)
        return applied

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
            distance = self._landings.distance(acknowledgement)
            if distance is None and (
                same_change(acknowledgement.revision, self._plan.revision)
                or not self._landings.marks_of_change(acknowledgement).isdisjoint(self._candidate_marks)
            ):
                distance = _IN_CANDIDATE
            self._distances[id(acknowledgement)] = distance
        return self._distances[id(acknowledgement)]

    @cached_property
    def _candidate_marks(self) -> set[str]:
        revision = self._plan.revision
        has_landed = self._plan.is_on_history_branch or revision.merge_queue
        own = self._journal.graph.side_branch(revision.commit, self._landings.line).commits
        return {revision.patch_id}.union(
            *(self._landings.marks_of_commit(commit, has_landed) for commit in own)
        )


def describe_change(revision: Revision) -> str:
    if revision.pull_request:
        return f"#{revision.pull_request}"
    return revision.branch if owns_branch(revision) else revision.commit[:10]


def _approval(acknowledgement: Acknowledgement) -> Approval:
    return Approval(
        author=acknowledgement.author,
        reason=acknowledgement.reason,
        time=acknowledgement.create_time,
        change=describe_change(acknowledgement.revision),
    )
