"""Sends each subscription's events until they arrive."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from benchgate.report.words import enum_word
from benchgate.runtime.backlog import Backlog
from benchgate.runtime.host import Host
from benchgate.store.alert_rules import AlertRules
from benchgate.store.outboxes import Attempt, Outboxes, outbox_key
from benchgate.telemetry import meter, tracer
from benchgate.v1 import alert_pb2 as pb
from benchgate_alert.batcher import Batcher

ROLE = "alerts"
# Each subscription sends on a thread of its own. A dead receiver holds one only for the length of an attempt.
_RECEIVERS_AT_ONCE = 128
# The wait doubles with each failure. There is no last attempt.
_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 1.0, 900.0

_DELIVERIES = meter.create_counter(
    "benchgate.alert.deliveries", "{attempt}", "Attempts at delivering an event"
)


class _Receiver(NamedTuple):
    repository: str
    name: str


class _Owed(NamedTuple):
    subscription: pb.Subscription
    pending: list[pb.AlertEvent]
    failures: list[Attempt]


class Sender:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._rules = AlertRules(host.store.database)
        self._outboxes = Outboxes(host.store.database)
        self._backlog = Backlog("sending", self._send, _RECEIVERS_AT_ONCE)
        self._read = Batcher(self._owed)
        self._record = Batcher(self._outboxes.record)

    def wake(self, subscription: pb.Subscription) -> None:
        self._backlog.wake(_Receiver(subscription.repository, subscription.name))

    def close(self) -> None:
        self._backlog.close()

    def _send(self, receiver: _Receiver) -> None:
        while owed := self._read(receiver).get(receiver):
            subscription, pending, failures = owed
            if (wait := next_attempt(subscription, failures) - time.time()) > 0:
                self._backlog.wake_later(receiver, wait)
                return
            from benchgate_alert.channels import deliver  # its libraries take half a second to load

            event = _next_event(pending, failures)
            with tracer.start_as_current_span("deliver alert"):
                error = deliver(subscription, event)
            count_delivery(subscription, error)
            self._record(Attempt(receiver.repository, outbox_key(subscription), event.id, time.time(), error))
            if error and self._host.stopping.is_set():
                return

    def _owed(self, receivers: list[_Receiver]) -> dict[_Receiver, _Owed]:
        """Only those to which this process has something to send."""
        owed = {}
        for repository in {each.repository for each in receivers} if self._host.bus.leads(ROLE) else ():
            subscriptions = {
                outbox_key(each): each
                for each in self._rules.subscriptions(repository).values()
                if (repository, each.name) in receivers and each.channel != pb.CHANNEL_STREAM
            }
            if pending := self._outboxes.pending(repository, list(subscriptions)):
                failures = self._outboxes.failures(repository, list(pending))
                for key, events in pending.items():
                    receiver = _Receiver(repository, subscriptions[key].name)
                    owed[receiver] = _Owed(subscriptions[key], events, failures[key])
        return owed


def count_delivery(subscription: pb.Subscription, error: str = "") -> None:
    channel = enum_word(pb.Channel, subscription.channel)
    _DELIVERIES.add(1, {"channel": channel, "outcome": "failed" if error else "done"})


def next_attempt(subscription: pb.Subscription, failures: Sequence[Attempt]) -> float:
    """As a Unix time. A subscription that has been mended is tried at once."""
    own = [each for each in failures if each.unix_time > subscription.update_time.ToMicroseconds() / 1e6]
    if not own:
        return 0.0
    return own[-1].unix_time + min(_FIRST_WAIT_SECONDS * 2.0 ** min(len(own) - 1, 30), _LONGEST_WAIT_SECONDS)


def _next_event(pending: Sequence[pb.AlertEvent], failures: Sequence[Attempt]) -> pb.AlertEvent:
    """An alert's events keep their order, but one that the receiver always refuses holds up no other alert."""
    heads: dict[str, pb.AlertEvent] = {}
    for event in pending:
        heads.setdefault(event.alert.id, event)
    attempts = Counter(each.event_id for each in failures)
    return min(heads.values(), key=lambda event: attempts[event.id])
