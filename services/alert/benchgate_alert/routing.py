"""Works out what a subscription has not been told yet, from how things stand and what it was told last.

Nothing depends on seeing a change happen, so a lost message or a restart loses no event and doubles none.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence

from benchgate.alerts.board import Board, alert_kind, is_open
from benchgate.alerts.grouping import Group
from benchgate.model.identity import hash64
from benchgate.model.patterns import matches_any
from benchgate.model.reports import magnitude
from benchgate.store.outboxes import LastEvent, culprits, outbox_key
from benchgate.v1 import alert_pb2 as pb
from benchgate.v1.trend_pb2 import FINDING_STATE_WITHDRAWN, Finding

USUAL_KINDS = (pb.ALERT_KIND_STEP, pb.ALERT_KIND_DRIFT)
# A new subscription hears of what is still open from its last week, and not of years of it.
_CATCH_UP_SECONDS = 7 * 24 * 3600


def owed_events(
    board: Board,
    subscription: pb.Subscription,
    told: Mapping[str, LastEvent],
    last_alert: Callable[[str], pb.Alert],
) -> Iterator[pb.AlertEvent]:
    key = outbox_key(subscription)
    for group in board.groups:
        last = told.get(group.id)
        own = [each for each in group.findings if _is_owner(subscription, each)]
        wanted = [each for each in own if _is_wanted(subscription, each)]
        # An estimate that shrinks under the subscription's size has not resolved.
        findings = wanted if any(map(is_open, wanted)) or not last else own
        if last and last.type != pb.EVENT_TYPE_RESOLVED and not findings:
            findings = _told_of(group, last_alert(group.id))
            if any(map(is_open, findings)):
                continue  # they have another owner now, and the first hears only of their end
        if not findings or (last and last.type == pb.EVENT_TYPE_RESOLVED and not any(map(is_open, wanted))):
            continue
        if event_type := _news(board, group, findings, subscription, last):
            sequence = last.sequence + 1 if last else 1
            event = pb.AlertEvent(
                id=f"{hash64(subscription.repository, key, group.id, str(sequence)):016x}",
                type=event_type,
                subscription=subscription.name,
                sequence=sequence,
                alert=board.alert(group, findings, subscription.team),
            )
            event.create_time.GetCurrentTime()
            yield event


def _told_of(group: Group, alert: pb.Alert) -> list[Finding]:
    """The findings of an earlier event, as they are now. One that has left the alert counts as withdrawn from it."""
    current = {each.id: each for each in group.findings}
    for finding in alert.findings:
        finding.state, finding.holds_alert = FINDING_STATE_WITHDRAWN, False
    return [current.get(each.id, each) for each in alert.findings]


def _is_owner(subscription: pb.Subscription, finding: Finding) -> bool:
    return (not subscription.team or subscription.team in finding.teams) and (
        not subscription.benchmarks or matches_any(subscription.benchmarks, finding.name)
    )


def _is_wanted(subscription: pb.Subscription, finding: Finding) -> bool:
    is_large = magnitude(finding) >= subscription.min_change_percent
    return alert_kind(finding) in (subscription.kinds or USUAL_KINDS) and is_large and not finding.quiet


def _news(
    board: Board,
    group: Group,
    findings: Sequence[Finding],
    subscription: pb.Subscription,
    last: LastEvent | None,
) -> pb.EventType.ValueType | None:
    standing = [each for each in findings if is_open(each)]
    audible = [each for each in standing if not board.is_silenced(group, each, subscription.team)]

    def acknowledged_at(some: Sequence[Finding]) -> float:
        given = board.acknowledgement(group, some, subscription.team)
        return given.time.ToMicroseconds() / 1e6 if given else 0.0

    if last is None:
        # Whoever took the alert up cannot have known of findings that joined it later.
        since = subscription.create_time.seconds - _CATCH_UP_SECONDS
        is_news = any(
            each.find_time.ToMicroseconds() / 1e6 > max(since, acknowledged_at([each])) for each in audible
        )
        return pb.EVENT_TYPE_OPENED if is_news else None
    if last.type == pb.EVENT_TYPE_RESOLVED:
        return pb.EVENT_TYPE_REOPENED if audible else None
    if not standing:
        return pb.EVENT_TYPE_RESOLVED
    if not audible:
        return None
    is_bisected = any(each.bisected for each in group.findings)
    if is_bisected and not culprits(board.alert(group, findings)) <= last.culprits:
        return pb.EVENT_TYPE_UPDATED
    return pb.EVENT_TYPE_ACKNOWLEDGED if acknowledged_at(standing) > last.unix_time else None
