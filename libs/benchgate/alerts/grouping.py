"""Puts the findings that one commit caused into one alert."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from benchgate.model.identity import hash64
from benchgate.report.finding_words import is_apart
from benchgate.store.alerts import StoredAlert
from benchgate.v1 import trend_pb2 as pb

# Among many series with a step, noise makes a few look like a ramp this short, in units of its slack.
_STEP_LIKE_SLACKS = 3
# A step of this many noise widths lies in its range, so one beside an alert's commit has a cause of its own.
_CLEAR_WIDTHS = 6
# An alert with this many findings also takes a clear step beside its commit: an outlier probably misplaced it.
_CROWD = 5


@dataclass(slots=True)
class Group:
    """The findings that make up one alert."""

    id: str
    findings: list[pb.Finding]  # the first is the one that opened it
    open_seconds: float


@dataclass(frozen=True, slots=True)
class Cause:
    earliest: pb.Place
    likeliest: pb.Place
    latest: pb.Place
    bisected: bool


def group_findings(stored: Sequence[StoredAlert], findings: Sequence[pb.Finding]) -> list[Group]:
    """Returns the stored alerts with the findings that join them, then new ones. All processes get the same."""
    by_id = {each.id: each for each in findings}
    groups = [
        Group(alert.id, _without_strays(own), alert.open_seconds)
        for alert in stored
        if (own := [by_id[key] for key in alert.finding_ids if key in by_id])
    ]
    grouped = {each.id for group in groups for each in group.findings}
    news = [
        each
        for each in findings
        if each.id not in grouped and each.state == pb.FINDING_STATE_OPEN and not each.quiet
    ]
    causes = {group.id: common_cause(group.findings) for group in groups} if news else {}
    votes = Counter(each.likeliest.commit for each in news)
    # The most exact go first, so that a vague one cannot tie two commits together, and a crowd before its strays.
    news.sort(key=lambda each: (_length(each), -votes[each.likeliest.commit], each.slack, each.id))
    for finding in news:
        fitting = [
            group
            for group in groups
            if _belongs(finding, group, causes[group.id]) and not _holds_another_step(group, finding)
        ]
        if fitting:
            nearest = min(
                fitting,
                key=lambda group: abs(causes[group.id].likeliest.position - finding.likeliest.position),
            )
            nearest.findings.append(finding)
        else:
            key = f"{hash64('alert', finding.id):016x}"[:12]
            groups.append(Group(key, [finding], finding.find_time.ToMilliseconds() / 1e3))
            causes[key] = common_cause([finding])
    return groups


def common_cause(findings: Sequence[pb.Finding]) -> Cause:
    """Returns the commit that most findings allow, and the range on which those agree."""
    standing = [each for each in findings if each.state != pb.FINDING_STATE_WITHDRAWN] or findings
    witnesses = [each for each in standing if each.bisected] or standing
    ranges = [(each.earliest.position, each.likeliest.position, each.latest.position) for each in witnesses]

    def support(position: int) -> tuple[int, int, int, int]:
        allowing = sum(earliest <= position <= latest for earliest, _, latest in ranges)
        lengths = [latest - earliest for earliest, likeliest, latest in ranges if likeliest == position]
        return allowing, len(lengths), -min(lengths), -position  # of equals, the most exact

    best = max({likeliest for _, likeliest, _ in ranges}, key=support)
    agreeing = [each for each in witnesses if each.earliest.position <= best <= each.latest.position]
    return Cause(
        max((each.earliest for each in agreeing), key=lambda place: place.position),
        next(each.likeliest for each in agreeing if each.likeliest.position == best),
        min((each.latest for each in agreeing), key=lambda place: place.position),
        agreeing[0].bisected,
    )


def _belongs(finding: pb.Finding, group: Group, cause: Cause) -> bool:
    founder = group.findings[0]
    if (finding.branch, finding.status) != (founder.branch, founder.status):
        return False
    if all(each.state == pb.FINDING_STATE_WITHDRAWN and not each.holds_alert for each in group.findings):
        # After a force-push, other commits have its positions.
        return finding.likeliest.commit == cause.likeliest.commit
    first = max(finding.earliest.position, cause.earliest.position)
    shared = min(finding.latest.position, cause.latest.position) - first + 1
    if _is_long_drift(finding) or _is_long_drift(founder):
        both = finding.kind == founder.kind == pb.FINDING_KIND_DRIFT
        return both and 2 * shared >= min(_length(finding), _length(founder))
    if len(group.findings) >= _CROWD:
        return shared + max(finding.slack, founder.slack) > 0
    return shared + (0 if _is_clear_step(finding) else finding.slack) > 0


def _without_strays(findings: list[pb.Finding]) -> list[pb.Finding]:
    """Returns an alert's findings, less those that joined while their range was wide and prove to lie apart."""
    founder = findings[0]
    is_bisected = any(each.bisected for each in findings)  # an update names the culprit
    if len(findings) >= _CROWD or is_bisected or not _is_clear_step(founder):
        return findings
    return [
        each
        for each in findings
        if not (each.state == pb.FINDING_STATE_OPEN and _is_clear_step(each) and is_apart(each, founder))
    ]


def _is_clear_step(finding: pb.Finding) -> bool:
    is_step = finding.kind == pb.FINDING_KIND_STEP and finding.state != pb.FINDING_STATE_WITHDRAWN
    return is_step and abs(finding.after - finding.before) >= _CLEAR_WIDTHS * finding.noise


def _holds_another_step(group: Group, finding: pb.Finding) -> bool:
    """Returns whether the group has a step of the same series. Two steps have two causes, however near."""
    return finding.kind == pb.FINDING_KIND_STEP and any(
        each.name == finding.name
        and (each.kind, each.metric, each.environment.id)
        == (finding.kind, finding.metric, finding.environment.id)
        and each.state not in (pb.FINDING_STATE_WITHDRAWN, pb.FINDING_STATE_TRANSIENT)
        for each in group.findings
    )


def _is_long_drift(finding: pb.Finding) -> bool:
    return finding.kind == pb.FINDING_KIND_DRIFT and _length(finding) > _STEP_LIKE_SLACKS * finding.slack


def _length(finding: pb.Finding) -> int:
    return finding.latest.position - finding.earliest.position + 1
