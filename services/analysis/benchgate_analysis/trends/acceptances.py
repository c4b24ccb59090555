"""Finds the blessing or acknowledgement that accepts a finding."""

from benchgate.acks.held import HeldChanges
from benchgate.acks.rule import Move, accepted_move, accepted_removal
from benchgate.history.journal import Journal
from benchgate.history.line import Line
from benchgate.history.watch import WatchPlan
from benchgate.model.limits import LOOKBACK_COMMITS
from benchgate.v1 import trend_pb2 as pb
from benchgate.v1.records_pb2 import Revision, Signature
from benchgate.v1.verdict_pb2 import STATUS_REGRESSED
from benchgate_analysis.trends.pooling import machine_changes
from benchgate_analysis.trends.series import PoolSeries, moves_by_machine


class Acceptances:
    """Finds who accepted a finding: with a blessing, or on the pull request that caused it."""

    def __init__(self, journal: Journal, plan: WatchPlan) -> None:
        self._plan = plan
        newest = plan.line.commits[-1] if plan.line else ""
        tip = Revision(commit=newest, base_commit=newest)
        held = HeldChanges(journal, plan.settings, tip, LOOKBACK_COMMITS, is_merged=True)
        # Found now, since the journal is not held while findings are judged.
        self._accepted = held.of_all()

    def blessing(self, finding: pb.Finding, pool: PoolSeries) -> Signature | None:
        """Returns the signature of a blessing at or after a step's earliest commit, or a drift's end."""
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
        """Returns the signature of an acknowledgement that covers the finding, by the rule that checks use."""
        accepted, tip = self._accepted.get(finding.name, []), len(self._plan.line) - 1
        given = None
        if finding.kind == pb.FINDING_KIND_STOPPED:
            given = accepted_removal(finding.metric, 0, tip - finding.latest.position - 1, accepted)
        elif finding.status == STATUS_REGRESSED:
            move = Move(
                finding.metric,
                finding.environment,
                finding.lower_is_better,
                finding.before,
                finding.after,
                finding.noise,
                newest=tip - finding.latest.position - finding.slack,
                oldest=tip - finding.earliest.position + finding.slack,
            )
            unused = [
                (held, change)
                for held, change in accepted
                if held.landing.newest not in range(move.newest, move.oldest + 1)
                or held.landing.newest < held.landing.oldest
                or not _explains_another(tip - held.landing.newest, finding, pool)
            ]
            given = accepted_move(move, unused)
        return Signature(author=given.author, reason=given.reason, time=given.create_time) if given else None


def _blesses_old_level(
    place: int, signature: Signature, finding: pb.Finding, pool: PoolSeries, line: Line
) -> bool:
    """Returns whether the blessing was for the old level, and is only inside the step's unsure range."""
    stored = (each.store_time.ToMicroseconds() for each in line.submissions[finding.likeliest.position])
    if signature.time.ToMicroseconds() >= min(stored, default=0):
        return False
    measured = pool.measured_positions()
    return bool(((measured >= place) & (measured < finding.likeliest.position)).any())


def _explains_another(position: int, finding: pb.Finding, pool: PoolSeries) -> bool:
    """Returns whether the commit caused a neighbouring step, which has then used up its acknowledgement."""
    return any(
        each.earliest <= position <= each.latest
        and (each.latest < finding.earliest.position or each.earliest > finding.latest.position)
        for machine, _ in moves_by_machine(finding, pool)
        for each in machine_changes(machine)
    )
