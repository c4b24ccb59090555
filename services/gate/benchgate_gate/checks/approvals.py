"""Applies acknowledgements to a verdict's regressions and removals."""

from collections.abc import Callable, Iterable
from copy import copy

from benchgate.acks.held import OWN, Held, HeldChanges
from benchgate.acks.pushes import describe_change
from benchgate.acks.rule import Move, accepted_move, accepted_removal
from benchgate.history.journal import Journal
from benchgate.history.levels import carried, reference
from benchgate.history.plan import Plan
from benchgate.model.identity import same_context
from benchgate.v1.records_pb2 import AcceptedChange, Acknowledgement, Revision
from benchgate.v1.verdict_pb2 import Approval, Row, Vanished

RowsOf = Callable[[Revision, str], Iterable[Row]]  # a benchmark's rows in the verdict on another push


class Approvals:
    def __init__(self, journal: Journal, plan: Plan, longest_lag: int, rows_of: RowsOf) -> None:
        self._journal, self._plan, self._rows_of = journal, plan, rows_of
        is_merged = plan.is_on_history_branch or plan.revision.merge_queue
        self._held = HeldChanges(journal, plan.settings, plan.revision, longest_lag, is_merged=is_merged)

    def of_row(self, row: Row) -> Approval | None:
        accepted = [
            (held, self._still_shown(held, change, row))
            for held, change in self._held.of(row.former_name, row.name)
            if change.metric == row.metric and not change.removal
        ]
        # A slowdown that was accepted within a budget does not excuse breaking it.
        if row.HasField("budget") and all(
            (each.value > row.budget) != (row.value > row.budget) for _, each in accepted
        ):
            return None
        move = Move(
            row.metric,
            self._plan.environments[row.environment_id],
            row.lower_is_better,
            before=reference(row),
            after=row.value,
            noise=abs(row.value) * row.noise_percent / 100,
            newest=OWN,
            oldest=row.baseline_lag - 1,
        )
        return _approval(accepted_move(move, accepted))

    def of_removal(self, gone: Vanished) -> Approval | None:
        return _approval(accepted_removal(gone.metric, OWN, gone.baseline_lag - 1, self._held.of(gone.name)))

    def _still_shown(self, held: Held, change: AcceptedChange, row: Row) -> AcceptedChange:
        """Returns the accepted move, cut to what its change went on to show if a later push repaired it."""
        if not held.later_push or held.landing.newest >= row.baseline_lag:
            return change
        shown = [
            carried(change.baseline, each.baseline, each.value)
            for each in self._rows_of(held.later_push, row.former_name or row.name)
            if each.metric == row.metric and each.HasField("baseline") and each.HasField("value")
            if same_context(self._journal.environments[each.environment_id], change.environment)
        ]
        best, worst = (min, max) if row.lower_is_better else (max, min)
        cut = copy(change)
        cut.value = best(change.value, worst(shown, default=change.value))
        return cut


def _approval(given: Acknowledgement | None) -> Approval | None:
    if given is None:
        return None
    return Approval(
        author=given.author,
        reason=given.reason,
        time=given.create_time,
        change=describe_change(given.revision),
    )
