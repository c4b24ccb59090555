"""Applies acknowledgements to a verdict's regressions and removals."""

from collections.abc import Callable, Iterable, Mapping
from copy import copy
from operator import attrgetter

from benchgate.acks.held import OWN, Held, HeldChanges
from benchgate.acks.rule import Accepted, Move, accepted_move, accepted_removal, moves_of
from benchgate.history.journal import Journal
from benchgate.history.levels import carried, reference
from benchgate.history.plan import Plan
from benchgate.model.identity import describe_change, same_context
from benchgate.model.reports import is_worse, notable_rows
from benchgate.v1 import verdict_pb2
from benchgate.v1.records_pb2 import AcceptedChange, Acknowledgement, Environment, Revision
from benchgate.v1.verdict_pb2 import Approval, Row, Vanished, Verdict

# A benchmark's measured rows in the verdict on another push.
RowsOf = Callable[[Revision, str], Iterable[tuple[Row, Environment]]]
AcceptedByName = Mapping[str, list[Accepted]]


def needs_acknowledgements(plan: Plan, verdict: Verdict) -> bool:
    return bool(verdict.vanished or _worse_rows(verdict) or _lagging_rows(plan, verdict))


def find_accepted(journal: Journal, plan: Plan, verdict: Verdict) -> AcceptedByName:
    """Returns the acknowledged moves that may alter this verdict, copied so that the journal can be released."""
    worse, lagging = _worse_rows(verdict).values(), _lagging_rows(plan, verdict).values()
    changed: list[Row | Vanished] = [*worse, *verdict.vanished]
    lag = max([each.baseline_lag for each in changed] + [row.baseline_lag for row in lagging], default=0)
    is_merged = plan.is_on_history_branch or plan.revision.merge_queue
    held = HeldChanges(journal, plan.settings, plan.revision, lag, is_merged=is_merged)
    changed += lagging if lagging and held.has_reverts() else []
    names = {each.name for each in changed} | {row.former_name for row in worse}
    return {name: found for name in names if (found := held.of(name))}


class Approvals:
    """Finds the acknowledgement, if any, that accepts each of a verdict's regressions and removals."""

    def __init__(self, plan: Plan, accepted: AcceptedByName, rows_of: RowsOf) -> None:
        self._plan, self._accepted, self._rows_of = plan, accepted, rows_of

    def applied_to(self, verdict: Verdict) -> tuple[list[Row], list[Vanished]]:
        """Returns the verdict's rows and removals with their approvals. The verdict is shared, and stays as it is."""
        rows = list(verdict.rows)
        for index, row in _worse_rows(verdict).items():
            if approval := self._of_row(row):
                rows[index] = copy(row)
                rows[index].approval.CopyFrom(approval)
        for index, row in _lagging_rows(self._plan, verdict).items() if self._accepted else ():
            if self._keeps_reverted_slowdown(row):
                rows[index] = row = copy(row)
                row.status, row.reason = verdict_pb2.STATUS_INSUFFICIENT, verdict_pb2.REASON_BASELINE_OUTDATED
                row.base_unmeasured = True
        vanished = list(map(copy, verdict.vanished))
        for gone in vanished:
            if approval := self._of_removal(gone):
                gone.approval.CopyFrom(approval)
        return sorted(rows, key=attrgetter("status")) if self._accepted else rows, vanished

    def _keeps_reverted_slowdown(self, row: Row) -> bool:
        """Returns whether the row is as slow as a baseline whose accepted slowdown has been reverted since."""
        return any(
            abs(row.value - row.baseline) < abs(row.value - carried(row.baseline, move.value, move.baseline))
            for held, move in self._moves_of(row)
            if held.reverted is not None and 0 <= held.reverted < row.baseline_lag <= held.landing.newest
        )

    def _moves_of(self, row: Row) -> list[Accepted]:
        accepted = (each for name in (row.former_name, row.name) for each in self._accepted.get(name, ()))
        return moves_of(accepted, row.metric, self._plan.environments[row.environment_id])

    def _of_row(self, row: Row) -> Approval | None:
        accepted = [(held, self._still_shown(held, each, row)) for held, each in self._moves_of(row)]
        move = Move(
            row.metric,
            self._plan.environments[row.environment_id],
            row.lower_is_better,
            before=reference(row),
            after=row.value,
            noise=abs(row.value) * row.noise_percent / 100,
            newest=OWN,
            oldest=row.baseline_lag - 1,
            budget=row.budget if row.HasField("budget") else None,
        )
        return _approval(accepted_move(move, accepted))

    def _of_removal(self, gone: Vanished) -> Approval | None:
        accepted = self._accepted.get(gone.name, [])
        return _approval(accepted_removal(gone.metric, OWN, gone.baseline_lag - 1, accepted))

    def _still_shown(self, held: Held, change: AcceptedChange, row: Row) -> AcceptedChange:
        """Returns the accepted move, made smaller if a later push of that pull request measured better."""
        if not held.later_push or held.landing.newest >= row.baseline_lag:
            return change
        shown = [
            carried(change.baseline, each.baseline, each.value)
            for each, environment in self._rows_of(held.later_push, row.former_name or row.name)
            if each.metric == row.metric and each.HasField("baseline")
            if same_context(environment, change.environment)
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


def _worse_rows(verdict: Verdict) -> dict[int, Row]:
    return {index: row for index, row in enumerate(notable_rows(verdict.rows)) if is_worse(row)}


def _lagging_rows(plan: Plan, verdict: Verdict) -> dict[int, Row]:
    """Returns a change's rows that are no worse than a baseline which is older than the base."""
    rows = () if plan.is_on_history_branch else enumerate(verdict.rows)
    return {index: row for index, row in rows if row.baseline_lag and not is_worse(row)}
