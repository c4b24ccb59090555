"""The leader's work: stores alerts and their events, and sends the events until they arrive."""

import time
from collections import Counter
from collections.abc import Sequence
from threading import Lock

from benchgate.alerts.board import Board
from benchgate.report.words import enum_word
from benchgate.runtime.backlog import Backlog
from benchgate.runtime.host import Host
from benchgate.store.alert_rules import AlertRules
from benchgate.store.alerts import AlertTable, Failure, Outbox
from benchgate.telemetry import meter, tracer
from benchgate.v1 import alert_pb2 as pb
from benchgate.v1.events_pb2 import EventsStored
from benchgate_alert.routing import owed_events

ROLE = "alerts"
# Each subscription sends on a thread of its own. A dead receiver holds one only for the length of an attempt.
_RECEIVERS_AT_ONCE = 128
# The wait doubles with each failure. There is no last attempt.
_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 1.0, 900.0

_DELIVERIES = meter.create_counter(
    "benchgate.alert.deliveries", "{attempt}", "Attempts at delivering an event"
)


class Dispatcher:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._database = host.store.database
        self._rules = AlertRules(self._database)
        self._routing = Backlog("routing", self.route, threads=1)
        self._sending = Backlog("sending", self._send, _RECEIVERS_AT_ONCE)
        self._lock = Lock()

    def wake(self, repository: str) -> None:
        self._routing.wake(repository)

    def sweep(self) -> None:
        for repository in self._host.store.journals.repositories():
            self.wake(repository)

    def close(self) -> None:
        """What is due gets one attempt, so that an embedded command delivers before it exits."""
        self._routing.close()
        self._sending.close()

    def route(self, repository: str) -> None:
        if not self._host.bus.leads(ROLE):
            return
        with self._lock:
            board = Board(self._database, repository, time.time())
            AlertTable(self._database).put(
                [
                    (board.alert(each, each.findings), [own.id for own in each.findings])
                    for each in board.groups
                ],
                board.stored,
            )
            for subscription in self._rules.subscriptions(repository).values() if board.groups else ():
                outbox = Outbox(self._database, subscription)
                events = list(owed_events(board, subscription, outbox.key, outbox.last_events()))
                outbox.add(events)
                if subscription.channel != pb.CHANNEL_STREAM:
                    self._sending.wake((repository, subscription.name))
                elif events:
                    self._host.bus.publish(EventsStored(repository=repository))
        if board.silences:
            expiry = min(each.expire_time.ToMilliseconds() for each in board.silences) / 1e3
            self._routing.wake_later(repository, expiry - board.now)

    def _send(self, key: tuple[str, str]) -> None:
        repository, name = key
        while self._host.bus.leads(ROLE):
            subscription = self._rules.subscriptions(repository).get(name)
            if subscription is None or subscription.channel == pb.CHANNEL_STREAM:
                return
            outbox = Outbox(self._database, subscription)
            if not (pending := outbox.pending()):
                return
            failures = outbox.failures()
            if (wait := next_attempt(subscription, failures) - time.time()) > 0:
                self._sending.wake_later(key, wait)
                return
            from benchgate_alert.channels import deliver  # its libraries take half a second to load

            event = _next_event(pending, failures)
            with tracer.start_as_current_span("deliver alert"):
                error = deliver(subscription, event)
            count_delivery(subscription, error)
            outbox.record_attempt(event.id, time.time(), error)
            if error and self._host.stopping.is_set():
                return


def count_delivery(subscription: pb.Subscription, error: str = "") -> None:
    channel = enum_word(pb.Channel, subscription.channel)
    _DELIVERIES.add(1, {"channel": channel, "outcome": "failed" if error else "done"})


def next_attempt(subscription: pb.Subscription, failures: Sequence[Failure]) -> float:
    """As a Unix time. A subscription that has been mended is tried at once."""
    own = [each for each in failures if each.unix_time > subscription.update_time.ToMicroseconds() / 1e6]
    if not own:
        return 0.0
    return own[-1].unix_time + min(_FIRST_WAIT_SECONDS * 2.0 ** min(len(own) - 1, 30), _LONGEST_WAIT_SECONDS)


def _next_event(pending: Sequence[pb.AlertEvent], failures: Sequence[Failure]) -> pb.AlertEvent:
    """An alert's events keep their order, but one that the receiver always refuses holds up no other alert."""
    heads: dict[str, pb.AlertEvent] = {}
    for event in pending:
        heads.setdefault(event.alert.id, event)
    attempts = Counter(each.event_id for each in failures)
    return min(heads.values(), key=lambda event: attempts[event.id])
