"""Decides which acknowledgements cover a verdict's regressions and removals.

An acknowledgement covers a row when its change lies between the row's baseline and the candidate.
Once the baseline holds the change it is spent, so it cannot excuse a second regression.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from benchgate.history.accepting import (
    Accepted,
    Placed,
    accepted_by_name,
    accepted_level,
    accepts_removal,
    moves_of,
)
from benchgate.history.changes import describe_change
from benchgate.history.journal import Journal
from benchgate.history.levels import carried, explains, reference, would_block
from benchgate.history.placement import IN_CANDIDATE, Placement
from benchgate.history.plan import Plan
from benchgate.history.stacks import Stacks
from benchgate.identity import same_context
from benchgate.v1 import verdict_pb2 as pb
from benchgate.v1.records_pb2 import Revision
from benchgate.v1.verdict_pb2 import Approval, BaseEstimate, Row, Vanished

RowsOf = Callable[[Revision, str], Iterable[Row]]  # a benchmark's rows in the verdict on another push


class _View(NamedTuple):
    """What merged changes' runs say of the base, and the accepted moves that come on top of that."""

    base: BaseEstimate
    moves: list[Placed]

    def merged(self) -> "_View":
        return _View(self.base, [each for each in self.moves if each.distance != IN_CANDIDATE])


class Approvals:
    def __init__(self, journal: Journal, plan: Plan, longest_lag: int, rows_of: RowsOf) -> None:
        self._journal = journal
        self._plan = plan
        self._rows_of = rows_of
        self._placement = Placement(journal, plan, longest_lag)
        self._stacks = Stacks(journal)

    def applied_to(self, row: Row) -> Row:
        """A copy of a row that is worse, with what has been accepted of it."""
        applied = Row()
        applied.CopyFrom(row)
        held = self._held_moves(row)
        known, claimed = (self._view(row, base, held) for base in (row.known_base, row.claimed_base))
        covering = [each for each in known.moves if not each.is_spent]
        if (
            claimed.base.commits
            or known.base.commits
            or any(each.distance != IN_CANDIDATE for each in covering)
        ):
            worst = max if row.lower_is_better else min
            applied.base_level = worst(self._level(row, each.merged()) for each in (known, claimed))

        is_accepted = _covers_budget(row, covering) and not would_block(row, self._level(row, known))
        claimed_level = self._level(row, claimed)
        if is_accepted and not would_block(row, claimed_level):
            applied.approval.CopyFrom(_approval(covering[-1].accepted))
        elif is_accepted or (
            not row.HasField("budget") and _bears_out_claim(row) and explains(row, claimed_level)
        ):
            applied.status, applied.reason = pb.STATUS_INSUFFICIENT, pb.REASON_BASELINE_OUTDATED
        return applied

    def for_removal(self, vanished: Vanished) -> Approval | None:
        removals = [
            each
            for each, distance in self._held(self._by_name.get(vanished.name, ()))
            if distance < vanished.baseline_lag and accepts_removal(each, vanished.metric)
        ]
        return _approval(removals[-1]) if removals else None

    def _level(self, row: Row, view: _View) -> float:
        level = view.base.level if view.base.commits else reference(row)
        return accepted_level(level, view.moves, self._stacks.overlap, row.lower_is_better)

    def _held_moves(self, row: Row) -> list[tuple[Accepted, int]]:
        environment = self._plan.environments[row.environment_id]
        named = (
            each
            for each, _ in self._held(
                self._by_name.get(row.former_name, []) + self._by_name.get(row.name, [])
            )
        )
        return list(self._held(moves_of(named, row.metric, environment)))

    def _view(self, row: Row, base: BaseEstimate, held: list[tuple[Accepted, int]]) -> _View:
        """With the moves that cover the row, and the spent ones that they took in."""
        covering = [
            each
            for each, distance in held
            if distance < row.baseline_lag
            if not any(push.commit in base.commits for push in self._placement.pushes(each.acknowledgement))
        ]
        moves = [
            Placed(each, self._still_shown(each, row), distance, is_spent=each not in covering)
            for each, distance in held
            if each in covering or any(self._stacks.overlap(each, other) for other in covering)
        ]
        return _View(base, moves)

    def _still_shown(self, accepted: Accepted, row: Row) -> float:
        """A change that was repaired excuses others for no more than its own check went on to show."""
        given, change = accepted
        push = self._placement.later_push(given)
        shown = [
            carried(change.baseline, _base_of(each), each.value)
            for each in (self._rows_of(push, row.name) if push else ())
            if each.metric == row.metric and each.HasField("baseline") and each.HasField("value")
            if same_context(self._journal.environments[each.environment_id], change.environment)
        ]
        best, worst = (min, max) if row.lower_is_better else (max, min)
        return best(change.value, worst(shown, default=change.value))

    def _held(self, accepted: Iterable[Accepted]) -> Iterator[tuple[Accepted, int]]:
        for each in accepted:
            if (distance := self._placement.distance(each.acknowledgement)) is not None:
                yield each, distance

    @cached_property
    def _by_name(self) -> dict[str, list[Accepted]]:
        return accepted_by_name(self._journal.acknowledgements, self._plan.settings)


def _covers_budget(row: Row, covering: list[Placed]) -> bool:
    """A slowdown that was accepted within a budget does not excuse breaking it."""
    if not row.HasField("budget"):
        return bool(covering)
    return any((each.accepted.change.value > row.budget) == (row.value > row.budget) for each in covering)


def _bears_out_claim(row: Row) -> bool:
    """Otherwise one huge figure from a fork would put every other change's regression in doubt."""
    return bool(row.claimed_base.commits) and (
        abs(row.claimed_base.level - row.baseline) <= 2 * abs(row.value - row.baseline)
    )


def _base_of(row: Row) -> float:
    return row.claimed_base.level if row.claimed_base.commits else row.baseline


def _approval(accepted: Accepted) -> Approval:
    given = accepted.acknowledgement
    return Approval(
        author=given.author,
        reason=given.reason,
        time=given.create_time,
        change=describe_change(given.revision),
    )
