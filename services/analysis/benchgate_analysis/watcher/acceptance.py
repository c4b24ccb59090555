"""Whether somebody has accepted a finding: with a blessing, or on the pull request that caused it."""

from collections import defaultdict

from benchgate.history.approvals import describe_change
from benchgate.history.journal import Journal
from benchgate.history.landings import Landings
from benchgate.history.levels import carried
from benchgate.history.watch import WatchPlan
from benchgate.identity import same_context
from benchgate.v1 import trend_pb2 as pb
from benchgate.v1.records_pb2 import AcceptedChange, Acknowledgement, Signature
from benchgate.v1.verdict_pb2 import STATUS_REGRESSED
from benchgate_analysis.watcher.layout import Watched
from benchgate_analysis.watcher.pooling import sightings
from benchgate_analysis.watcher.recovery import moves_by_track

# The pull request was measured once or twice, so main may settle this much beyond what was acknowledged.
_MARGIN, _MARGIN_WIDTHS = 0.05, 4


class Acceptances:
    def __init__(self, journal: Journal, plan: WatchPlan) -> None:
        self._plan = plan
        self._landed: dict[str, list[tuple[int, Acknowledgement, AcceptedChange]]] = defaultdict(list)
        landings = Landings(journal, plan.line.commits[-1] if plan.line else "")
        for acknowledgement in journal.acknowledgements:
            if (distance := landings.distance(acknowledgement)) is not None:
                for change in acknowledgement.changes:
                    name = plan.settings.current_name(change.name)
                    self._landed[name].append((len(plan.line) - 1 - distance, acknowledgement, change))

    def blessing(self, finding: pb.Finding, watched: Watched) -> Signature | None:
        """A step is blessed anywhere from its earliest commit on, and a drift from its end on."""
        since = (finding.latest if finding.kind == pb.FINDING_KIND_DRIFT else finding.earliest).position
        for each in self._plan.blessings:
            if each.place < since or not each.covers(
                finding.name, finding.metric, finding.environment.testbed
            ):
                continue
            if not _blesses_old_level(each.place, each.blessing.signature, finding, watched):
                return each.blessing.signature
        return None

    def acknowledgement(self, finding: pb.Finding, watched: Watched) -> Signature | None:
        landed = self._landed.get(finding.name, [])
        if finding.kind == pb.FINDING_KIND_STOPPED:
            removals = [
                each for at, each, change in landed if change.removal and at > finding.latest.position
            ]
            return _signature(removals[-1]) if removals else None
        # A change's newest acknowledgement replaces its earlier ones; different changes multiply.
        covering = {
            describe_change(each.revision): (each, change)
            for at, each, change in landed
            if finding.earliest.position - finding.slack <= at <= finding.latest.position + finding.slack
            if not _explains_another(at, finding, watched)
            if change.metric == finding.metric and same_context(finding.environment, change.environment)
        }
        if not covering or finding.status != STATUS_REGRESSED:
            return None
        level = finding.before
        for _, change in covering.values():
            level = carried(level, change.baseline, change.value)
        excess = finding.after - level if finding.lower_is_better else level - finding.after
        if excess > max(_MARGIN * abs(level), _MARGIN_WIDTHS * finding.noise):
            return None
        return _signature(next(reversed(covering.values()))[0])


def _blesses_old_level(place: int, signature: Signature, finding: pb.Finding, watched: Watched) -> bool:
    """An unsure range may reach back to a commit that was blessed, at the old level, before the step was seen."""
    if signature.time.ToMicroseconds() >= finding.find_time.ToMicroseconds():
        return False
    measured = watched.measured_positions()
    return bool(((measured >= place) & (measured < finding.likeliest.position)).any())


def _explains_another(position: int, finding: pb.Finding, watched: Watched) -> bool:
    """True if the commit is the cause of a neighbouring step, which has then used up its acknowledgement."""
    return any(
        each.earliest <= position <= each.latest
        and (each.latest < finding.earliest.position or each.earliest > finding.latest.position)
        for track, _ in moves_by_track(finding, watched)
        for each in sightings(track)
    )


def _signature(acknowledgement: Acknowledgement) -> Signature:
    return Signature(
        author=acknowledgement.author, reason=acknowledgement.reason, time=acknowledgement.create_time
    )
