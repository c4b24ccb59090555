"""Carries findings from one scan to the next: what has become of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from google.protobuf.timestamp_pb2 import Timestamp

from benchgate.history.watch import WatchPlan
from benchgate.identity import hash64
from benchgate.v1 import trend_pb2 as pb
from benchgate_analysis.watcher.acceptance import Acceptances
from benchgate_analysis.watcher.describing import set_levels, set_range
from benchgate_analysis.watcher.layout import Watched
from benchgate_analysis.watcher.matching import GONE, is_near, match_findings
from benchgate_analysis.watcher.recovery import has_come_back, is_undone, moves_by_track, only_repairs

# A finding at the edge of significance comes and goes. It stays open unseen until this many commits follow it.
_BENEFIT_OF_DOUBT_COMMITS = 50


@dataclass(frozen=True, slots=True)
class Ledger:
    plan: WatchPlan
    acceptances: Acceptances
    rules_changed: bool
    now: Timestamp

    def carry(
        self,
        watched: Watched,
        stored: Sequence[pb.Finding],
        seen: Sequence[pb.Finding],
        *,
        horizon: int,
        has_vanished: bool,
    ) -> list[pb.Finding]:
        """One series' findings. Those before `horizon` were not looked at again."""
        placed = [(old, self._placed(old, watched)) for old in stored]
        findings = [withdrawn(old) for old, new in placed if new is None]
        known = [new for _, new in placed if new is not None]
        # What a drift does after its blessing is another finding.
        going_on = [
            old
            for old in known
            if old.kind != pb.FINDING_KIND_DRIFT or not self.acceptances.blessing(old, watched)
        ]
        matches = match_findings(going_on, seen)
        taken = {old.id for old in stored}
        for index, new in enumerate(seen):
            if index not in matches and (
                new.latest.position >= horizon or new.kind == pb.FINDING_KIND_STOPPED
            ):
                self._christen(new, taken)
                findings.append(self._settled(new, watched, has_vanished))
        successors = {old.id: seen[index] for index, old in matches.items()}
        for old in known:
            is_frozen = old.earliest.position < horizon and old.kind != pb.FINDING_KIND_STOPPED
            if successor := successors.get(old.id):
                findings.append(
                    self._settled(self._continued(old, successor, watched, is_frozen), watched, has_vanished)
                )
            elif is_frozen:
                findings.append(self._settled(old, watched, has_vanished) if _is_open(old) else old)
            else:
                findings.append(self._unseen(old, watched, seen, has_vanished))
        for finding in findings:
            finding.teams[:] = self.plan.settings.teams_of(finding.name)
            if _is_open(finding) and only_repairs(finding, findings):
                finding.state = pb.FINDING_STATE_RECOVERED
        return findings

    def _placed(self, old: pb.Finding, watched: Watched) -> pb.Finding | None:
        """A copy with today's name, branch and positions; None if its commits have left the line."""
        line = self.plan.line
        positions = [
            line.positions.get(each.commit, -1) for each in (old.earliest, old.likeliest, old.latest)
        ]
        if min(positions) < 0:
            return None
        finding = _copy(old)
        finding.name, finding.branch = watched.measure.name, self.plan.branch
        set_range(finding, line, *positions)
        return finding

    def _christen(self, finding: pb.Finding, taken: set[str]) -> None:
        """The id follows from the finding, so that a scan repeated after a kill makes the same one."""
        facts = (finding.branch, finding.moves[0].series_id, finding.status, finding.likeliest.commit)
        ids = (f"{hash64(repr(facts), str(attempt)):016x}" for attempt in count())
        finding.id = next(each for each in ids if each not in taken)
        finding.find_time.CopyFrom(self.now)
        taken.add(finding.id)

    def _continued(self, old: pb.Finding, new: pb.Finding, watched: Watched, is_frozen: bool) -> pb.Finding:
        # A blessing was given for the commit that was reported, so a new estimate must not escape it.
        if old.kind == pb.FINDING_KIND_STOPPED or self.acceptances.blessing(old, watched):
            return old
        if is_frozen:
            if (
                old.kind == new.kind == pb.FINDING_KIND_DRIFT
                and old.moves[0].series_id == new.moves[0].series_id
            ):
                old.latest.CopyFrom(new.latest)
                old.moves[0].after = new.after
                set_levels(old, old.before, new.after)
            return old
        new.id, new.state = old.id, old.state
        new.find_time.CopyFrom(old.find_time)
        present = [track for track, _ in moves_by_track(new, watched)]
        new.moves.extend(move for track, move in moves_by_track(old, watched) if track not in present)
        return new

    def _unseen(
        self, old: pb.Finding, watched: Watched, seen: Sequence[pb.Finding], has_vanished: bool
    ) -> pb.Finding:
        if old.state in GONE:
            return old
        if old.kind == pb.FINDING_KIND_STOPPED:
            old.state = pb.FINDING_STATE_RECOVERED
            return old
        # One that lands again is another finding, though its level is back.
        finding = old if is_undone(old) else self._settled(old, watched, has_vanished)
        if is_undone(finding):
            finding.state = pb.FINDING_STATE_TRANSIENT
        elif _is_open(finding):
            since = int((watched.measured_positions() > finding.latest.position).sum())
            is_merged = any(is_near(finding, new) for new in seen)
            is_unjudged = all(track.trend.unjudged for track, _ in moves_by_track(finding, watched))
            if self.rules_changed or is_merged or is_unjudged or not 0 < since <= _BENEFIT_OF_DOUBT_COMMITS:
                finding.state = pb.FINDING_STATE_WITHDRAWN
        return finding

    def _settled(self, finding: pb.Finding, watched: Watched, has_vanished: bool) -> pb.Finding:
        """Applies its culprit, and decides its state."""
        culprit = self.plan.line.positions.get(self.plan.culprits.get(finding.id, ""))
        if culprit is not None:
            set_range(finding, self.plan.line, culprit, culprit, culprit)
            finding.bisected, finding.slack, finding.unmeasured_count = True, 0, 0
        finding.ClearField("acceptance")
        if signature := self.acceptances.blessing(finding, watched):
            finding.state = pb.FINDING_STATE_BLESSED
        elif signature := self.acceptances.acknowledgement(finding, watched):
            finding.state = pb.FINDING_STATE_ACKNOWLEDGED
        elif finding.kind == pb.FINDING_KIND_STOPPED:
            finding.state = pb.FINDING_STATE_OPEN
        elif has_come_back(finding, watched):
            finding.state = pb.FINDING_STATE_RECOVERED
        else:
            finding.state = pb.FINDING_STATE_RETIRED if has_vanished else pb.FINDING_STATE_OPEN
        if signature:
            finding.acceptance.CopyFrom(signature)
        return finding


def withdrawn(old: pb.Finding) -> pb.Finding:
    finding = _copy(old)
    finding.state = pb.FINDING_STATE_WITHDRAWN
    return finding


def _copy(finding: pb.Finding) -> pb.Finding:
    copy = pb.Finding()
    copy.CopyFrom(finding)
    return copy


def _is_open(finding: pb.Finding) -> bool:
    return finding.state == pb.FINDING_STATE_OPEN
