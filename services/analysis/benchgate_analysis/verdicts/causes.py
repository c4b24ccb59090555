"""Gives regressed rows their causes, from the profiles that came with both sides' uploads."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from benchgate.formats.profiles.packing import COSTS, unpack
from benchgate.history.plan import Plan
from benchgate.model.identity import comparable
from benchgate.model.limits import MAX_EXPLAINED_ROWS
from benchgate.model.profiles import Cost, costs_behind
from benchgate.report.rows import worst_first
from benchgate.stats.causes import find_causes, worse_by
from benchgate.store import Store
from benchgate.v1 import verdict_pb2 as pb
from benchgate.v1.records_pb2 import PAIRED_SIDE_BASE_TURNS, PAIRED_SIDE_HEAD_TURNS, Submission

_Held = list[tuple[Submission, int]]  # uploads, the newest first, each with a profile's id
_ByName = dict[tuple[str, int], _Held]  # and by cost


def add_causes(store: Store, plan: Plan, rows: Iterable[pb.Row]) -> None:
    """Sets `profiles` and `causes` on the worst regressed rows that have a profile on both sides."""
    if not any(each.profiles for each in (*plan.candidate, *plan.profiled_turns)):
        return
    index = _Index(plan)
    regressed = sorted(filter(_needs_causes, rows), key=worst_first)
    profiled = ((row, pairs) for row in regressed if (pairs := list(index.pairs(row))))
    for row, pairs in islice(profiled, MAX_EXPLAINED_ROWS):
        _explain(store, plan.revision.repository, row, pairs)


def _needs_causes(row: pb.Row) -> bool:
    # A row beyond its budget is regressed even if it has not moved.
    has_moved = row.status == pb.STATUS_REGRESSED and row.HasField("baseline") and worse_by(row) > 1
    return has_moved and not row.restates


def _explain(store: Store, repository: str, row: pb.Row, pairs: Sequence[pb.ProfilePair]) -> None:
    """Keeps the first pair that explains the row's move, or else the first that has not expired."""
    for pair in pairs:
        base, head = (store.profiles.get(repository, key) for key in (pair.base_id, pair.head_id))
        if base is None or head is None or base.unit != head.unit:
            continue
        row.causes.extend(find_causes(unpack(base), unpack(head), worse_by(row)))
        if row.causes or not row.HasField("profiles"):
            row.profiles.CopyFrom(pair)
        if row.causes:
            return


class _Index:
    """The profiles of a plan's uploads, by benchmark and cost."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._turns = self._by_name(plan.profiled_turns)
        self._candidate = self._by_name(plan.candidate)
        self._paired_base = self._by_name(plan.paired_base)
        self._ancestors: dict[str, _ByName] = {}

    def pairs(self, row: pb.Row) -> Iterator[pb.ProfilePair]:
        """Yields a pair for each cost that can explain the row and that both sides have."""
        for cost in costs_behind(row.metric, row.unit):
            if pair := self._in_turns(row, cost) or self._with_results(row, cost):
                yield pair

    def _in_turns(self, row: pb.Row, cost: Cost) -> pb.ProfilePair | None:
        held = self._of(self._turns, row, cost)
        bases = {
            each.run.attempt_id: key
            for each, key in held[::-1]
            if each.run.paired_side == PAIRED_SIDE_BASE_TURNS
        }
        for each, key in held:
            if each.run.paired_side == PAIRED_SIDE_HEAD_TURNS and each.run.attempt_id in bases:
                return pb.ProfilePair(base_id=bases[each.run.attempt_id], head_id=key)
        return None

    def _with_results(self, row: pb.Row, cost: Cost) -> pb.ProfilePair | None:
        if not (heads := self._of(self._candidate, row, cost)):
            return None
        if (commit := row.baseline_commit) not in self._ancestors:
            at_commit = (measured for measured in self._plan.window if measured.commit == commit)
            self._ancestors[commit] = self._by_name([each for one in at_commit for each in one.submissions])
        bases = self._of(self._paired_base, row, cost) if row.paired else []
        bases = bases or self._of(self._ancestors[commit], row, cost)
        return pb.ProfilePair(base_id=bases[0][1], head_id=heads[0][1]) if bases else None

    def _by_name(self, submissions: Sequence[Submission]) -> _ByName:
        held: _ByName = defaultdict(list)
        for submission in reversed(submissions):
            for each in submission.profiles:
                held[self._plan.settings.current_name(each.name), each.cost].append((submission, each.id))
        return held

    def _of(self, held: _ByName, row: pb.Row, cost: Cost) -> _Held:
        """Returns the profiles of the row's benchmark that were taken where the row was measured."""
        named = [each for name in (row.name, row.former_name) for each in held.get((name, COSTS[cost]), ())]
        return [(submission, key) for submission, key in named if self._is_alike(submission, row)]

    def _is_alike(self, submission: Submission, row: pb.Row) -> bool:
        environment = self._plan.environments[row.environment_id]
        if submission.environments:
            return any(comparable(each, environment) for each in submission.environments)
        # Without results it has no environment, but its job's other uploads do.
        job = submission.run.suite, submission.run.job_key
        return any(
            (each.run.suite, each.run.job_key) == job and self._is_alike(each, row)
            for each in self._plan.candidate
            if each.environments
        )
