"""Stores alerts, and works out the events that each subscription is owed.

Events follow from how things stand and what the subscription was told last. Nothing depends on seeing a change
happen, so a lost message or a restart loses no event and doubles none.
"""

import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from threading import Lock

from benchgate.alerts.board import Board, alert_kind, is_open
from benchgate.alerts.grouping import Group
from benchgate.model.identity import hash64
from benchgate.model.patterns import matches_any
from benchgate.model.reports import magnitude
from benchgate.runtime.background import Backlog, Scheduler, logging_failure
from benchgate.runtime.host import Host
from benchgate.store.alerts import AlertRules, AlertTable, routing_stamp
from benchgate.store.outboxes import LastEvent, Outboxes, culprits, outbox_key
from benchgate.v1 import alert_pb2 as pb
from benchgate.v1.events_pb2 import EventsStored
from benchgate.v1.trend_pb2 import FINDING_STATE_WITHDRAWN, Finding
from benchgate_alert.sending import ROLE, Sender

USUAL_KINDS = (pb.ALERT_KIND_STEP, pb.ALERT_KIND_DRIFT)
# A new subscription hears of what is still open from its last week, and not of years of it.
_CATCH_UP_SECONDS = 7 * 24 * 3600


class Dispatcher:
    """The leader's work: stores alerts and the events that they owe, and has the events sent."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._database = host.store.database
        self._outboxes = Outboxes(self._database)
        self._routing = Backlog("routing", self.route, threads=1)
        self.wake = self._routing.wake
        self._scheduler = Scheduler()
        self._sender = Sender(host)
        self._lock = Lock()
        # Each repository's stamp before a routing that left nothing to do.
        self._settled: dict[str, object] = {}

    def sweep(self) -> None:
        for repository in self._scheduler.next(self._host.store.journals.repositories()):
            if self._host.stopping.is_set():
                return
            with logging_failure("routing"):
                stamp = routing_stamp(self._database, repository)
                if self._settled.get(repository) != stamp and self.route(repository):
                    self._settled[repository] = stamp

    def close(self) -> None:
        """Stops after one try at whatever is due, so that an embedded command delivers before it exits."""
        self._routing.close()
        self._sender.close()

    def route(self, repository: str) -> bool:
        """Groups the repository's findings into alerts, and stores the events that its subscriptions are owed.

        Returns whether it did, and no event waits to be sent.
        """
        self._settled.pop(repository, None)  # if this fails, the next sweep makes up for it
        if not self._host.bus.leads(ROLE):
            return False
        with self._lock:
            board = Board(self._database, repository, time.time())
            AlertTable(self._database).put(
                [
                    (board.alert(each, each.findings), [own.id for own in each.findings])
                    for each in board.groups
                ],
                board.stored,
            )
            subscriptions = AlertRules(self._database).subscriptions(repository) if board.groups else {}
            waiting = self._tell(repository, board, subscriptions.values()) if subscriptions else []
        for subscription in waiting:
            self._sender.wake(subscription)
        if board.silences:
            expiry = min(each.expire_time.ToMilliseconds() for each in board.silences) / 1e3
            self._routing.wake_later(repository, expiry - board.now)
        return not waiting

    def _tell(
        self, repository: str, board: Board, subscriptions: Collection[pb.Subscription]
    ) -> list[pb.Subscription]:
        """Stores the events that are owed, and returns the subscriptions that have any to be sent."""
        by_key = {outbox_key(each): each for each in subscriptions}
        told = self._outboxes.last_events(repository)
        events = [
            (key, event)
            for key, each in by_key.items()
            for event in _owed_events(
                board, each, told[key], partial(self._outboxes.last_alert, repository, key)
            )
        ]
        self._outboxes.add(events)
        if events:
            self._host.bus.publish(EventsStored(repository=repository))
        counts = self._outboxes.pending_counts(repository)
        return [each for key, each in by_key.items() if counts[key] and each.channel != pb.CHANNEL_STREAM]


def _owed_events(
    board: Board,
    subscription: pb.Subscription,
    told: Mapping[str, LastEvent],
    last_alert: Callable[[str], pb.Alert],
) -> Iterator[pb.AlertEvent]:
    """Yields the events that the subscription has yet to be told. `told` has its last one about each alert."""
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
        if event_type := _owed_type(board, group, findings, subscription, last):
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
    """Returns an earlier event's findings as they are today. One that has left the alert counts as withdrawn."""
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


def _owed_type(
    board: Board,
    group: Group,
    findings: Sequence[Finding],
    subscription: pb.Subscription,
    last: LastEvent | None,
) -> pb.EventType.ValueType | None:
    """Returns the type of the event that the subscription is owed about these findings, if any."""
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
