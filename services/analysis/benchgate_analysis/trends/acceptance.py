"""Whether somebody has accepted a finding: with a blessing, or on the pull request that caused it."""

from bisect import bisect
from collections.abc import Iterator, Sequence

from benchgate.history.accepting import (
    Accepted,
    Placed,
    accepted_by_name,
    accepted_level,
    accepts_removal,
    moves_of,
)
from benchgate.history.changes import pushes_since
from benchgate.history.journal import Journal
from benchgate.history.landings import Landings
from benchgate.history.line import Line
from benchgate.history.stacks import STACK_SPAN_COMMITS, Stacks
from benchgate.history.watch import WatchPlan
from benchgate.limits import LOOKBACK_COMMITS
from benchgate.v1 import trend_pb2 as pb
from benchgate.v1.records_pb2 import Signature
from benchgate.v1.verdict_pb2 import STATUS_REGRESSED
from benchgate_analysis.trends.pooling import machine_changes
from benchgate_analysis.trends.series import PoolSeries, moves_by_machine

# The pull request was measured once or twice, so main may settle this much beyond what was acknowledged.
_MARGIN, _MARGIN_WIDTHS = 0.05, 4


class Acceptances:
    def __init__(self, journal: Journal, plan: WatchPlan) -> None:
        self._plan = plan
        landings = Landings(journal.graph, plan.line.commits[::-1], LOOKBACK_COMMITS)
        tip = len(plan.line) - 1
        # The first and last position that each acknowledged change took on the line.
        self._spans = {
            id(each): (tip - landing.oldest, tip - landing.newest)
            for each in journal.acknowledgements
            if (landing := landings.of_change(pushes_since(journal, each)))
        }
        landed = [each for each in journal.acknowledgements if id(each) in self._spans]
        self._by_name = accepted_by_name(landed, plan.settings)
        self._forks = {id(each): tip - landings.began(each.revision) for each in landed}
        # Found now, since the journal is not held while findings are judged.
        stacks = Stacks(journal)
        self._overlapping = {
            frozenset(map(id, pair))
            for accepted in self._by_name.values()
            for pair in self._open_together(sorted(accepted, key=self._landed_at))
            if stacks.overlap(*pair)
        }

    def blessing(self, finding: pb.Finding, pool: PoolSeries) -> Signature | None:
        """A step is blessed anywhere from its earliest commit on, and a drift from its end on."""
        since = (finding.latest if finding.kind == pb.FINDING_KIND_DRIFT else finding.earliest).position
        for each in self._plan.blessings:
            if each.place < since or not each.covers(
                finding.name, finding.metric, finding.environment.testbed
            ):
                continue
            if not _blesses_old_level(each.place, each.blessing.signature, finding, pool, self._plan.line):
                return each.blessing.signature
        return None

    def acknowledgement(self, finding: pb.Finding, pool: PoolSeries) -> Signature | None:
        landed = [
            (each, *self._spans[id(each.acknowledgement)]) for each in self._by_name.get(finding.name, ())
        ]
        if finding.kind == pb.FINDING_KIND_STOPPED:
            removals = [
                each
                for each, _, last in landed
                if accepts_removal(each, finding.metric) and last > finding.latest.position
            ]
            return _signature(removals[-1]) if removals else None
        covering = (
            each
            for each, first, last in landed
            if finding.earliest.position - finding.slack <= last
            and first <= finding.latest.position + finding.slack
            if first < last or not _explains_another(last, finding, pool)
        )
        moves = moves_of(covering, finding.metric, finding.environment)
        if not moves or finding.status != STATUS_REGRESSED:
            return None
        earlier = (
            each
            for each, _, last in landed
            if 0 < finding.earliest.position - last < STACK_SPAN_COMMITS and each not in moves
        )
        placed = [
            Placed(each, each.change.value, -self._landed_at(each), is_spent=each not in moves)
            for each in moves + moves_of(earlier, finding.metric, finding.environment)
        ]
        level = accepted_level(finding.before, placed, self._overlap, finding.lower_is_better)
        excess = finding.after - level if finding.lower_is_better else level - finding.after
        if excess > max(_MARGIN * abs(level), _MARGIN_WIDTHS * finding.noise):
            return None
        return _signature(moves[-1])

    def _open_together(self, by_landing: Sequence[Accepted]) -> Iterator[tuple[Accepted, Accepted]]:
        """A move cannot have taken in what had landed by the time of its baseline."""
        for index, later in enumerate(by_landing):
            baseline = self._forks[id(later.acknowledgement)] - later.change.unmeasured_commits
            since = max(baseline, self._landed_at(later) - STACK_SPAN_COMMITS)
            for earlier in by_landing[bisect(by_landing, since, key=self._landed_at) : index]:
                if earlier.change.metric == later.change.metric:
                    yield earlier, later

    def _landed_at(self, accepted: Accepted) -> int:
        return self._spans[id(accepted.acknowledgement)][1]

    def _overlap(self, one: Accepted, other: Accepted) -> bool:
        return frozenset(map(id, (one, other))) in self._overlapping


def _blesses_old_level(
    place: int, signature: Signature, finding: pb.Finding, pool: PoolSeries, line: Line
) -> bool:
    """An unsure range may reach back to a commit that was blessed, at the old level, before the step was stored."""
    stored = (each.store_time.ToMicroseconds() for each in line.submissions[finding.likeliest.position])
    if signature.time.ToMicroseconds() >= min(stored, default=0):
        return False
    measured = pool.measured_positions()
    return bool(((measured >= place) & (measured < finding.likeliest.position)).any())


def _explains_another(position: int, finding: pb.Finding, pool: PoolSeries) -> bool:
    """True if the commit is the cause of a neighbouring step, which has then used up its acknowledgement."""
    return any(
        each.earliest <= position <= each.latest
        and (each.latest < finding.earliest.position or each.earliest > finding.latest.position)
        for machine, _ in moves_by_machine(finding, pool)
        for each in machine_changes(machine)
    )


def _signature(accepted: Accepted) -> Signature:
    given = accepted.acknowledgement
    return Signature(author=given.author, reason=given.reason, time=given.create_time)
