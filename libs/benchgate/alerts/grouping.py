"""Puts the findings that one commit caused into one alert. A finding never leaves its alert."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchgate.identity import hash64
from benchgate.store.alerts import StoredAlert
from benchgate.v1 import trend_pb2 as pb

# Among many series with a step, noise makes a few look like a ramp this short, in units of its slack.
_STEP_LIKE_SLACKS = 3


@dataclass(slots=True)
class Group:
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
    """The stored alerts with the findings that join them, and then the new ones. Every process gets the same."""
    by_id = {each.id: each for each in findings}
    groups = [
        Group(alert.id, own, alert.open_seconds)
        for alert in stored
        if (own := [by_id[key] for key in alert.finding_ids if key in by_id])
    ]
    grouped = {key for alert in stored for key in alert.finding_ids}
    news = [
        each
        for each in findings
        if each.id not in grouped and each.state == pb.FINDING_STATE_OPEN and not each.quiet
    ]
    causes = {group.id: common_cause(group.findings) for group in groups} if news else {}
    # The most exact go first, so that a vague one cannot tie two commits together.
    for finding in sorted(news, key=lambda each: (_length(each) + 2 * each.slack, each.id)):
        fitting = [
            group
            for group in groups
            if _belongs(finding, group.findings[0], causes[group.id])
            and not _holds_another_step(group, finding)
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
    """The commit that most findings allow, and the range on which those agree."""
    standing = [each for each in findings if each.state != pb.FINDING_STATE_WITHDRAWN] or findings
    witnesses = [each for each in standing if each.bisected] or standing
    ranges = [(each.earliest.position, each.likeliest.position, each.latest.position) for each in witnesses]

    def support(position: int) -> tuple[int, int, int]:
        allowing = sum(earliest <= position <= latest for earliest, _, latest in ranges)
        return allowing, sum(likeliest == position for _, likeliest, _ in ranges), -position

    best = max({likeliest for _, likeliest, _ in ranges}, key=support)
    agreeing = [each for each in witnesses if each.earliest.position <= best <= each.latest.position]
    return Cause(
        max((each.earliest for each in agreeing), key=lambda place: place.position),
        next(each.likeliest for each in agreeing if each.likeliest.position == best),
        min((each.latest for each in agreeing), key=lambda place: place.position),
        agreeing[0].bisected,
    )


def _belongs(finding: pb.Finding, founder: pb.Finding, cause: Cause) -> bool:
    if (finding.branch, finding.status) != (founder.branch, founder.status):
        return False
    first = max(finding.earliest.position, cause.earliest.position)
    shared = min(finding.latest.position, cause.latest.position) - first + 1
    if _is_slow(finding) or _is_slow(founder):
        both = finding.kind == founder.kind == pb.FINDING_KIND_DRIFT
        return both and 2 * shared >= min(_length(finding), _length(founder))
    return shared + max(finding.slack, founder.slack) > 0


def _holds_another_step(group: Group, finding: pb.Finding) -> bool:
    """Two steps of one series have two causes, however near they are."""
    return finding.kind == pb.FINDING_KIND_STEP and any(
        each.name == finding.name
        and (each.kind, each.metric, each.environment.id)
        == (finding.kind, finding.metric, finding.environment.id)
        and each.state not in (pb.FINDING_STATE_WITHDRAWN, pb.FINDING_STATE_TRANSIENT)
        for each in group.findings
    )


def _is_slow(finding: pb.Finding) -> bool:
    return finding.kind == pb.FINDING_KIND_DRIFT and _length(finding) > _STEP_LIKE_SLACKS * finding.slack


def _length(finding: pb.Finding) -> int:
    return finding.latest.position - finding.earliest.position + 1
