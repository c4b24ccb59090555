"""Sends each subscription's events until they arrive."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from threading import Lock
from typing import Generic, NamedTuple, TypeVar

from benchgate.report.words import enum_word
from benchgate.runtime.background import Backlog
from benchgate.runtime.host import Host
from benchgate.store.alerts import AlertRules
from benchgate.store.outboxes import Delivery, Outboxes, outbox_key
from benchgate.telemetry import meter, tracer
from benchgate.v1 import alert_pb2 as pb

ROLE = "alerts"
# Each subscription sends on a thread of its own. A dead receiver holds one only for the length of one try.
_RECEIVERS_AT_ONCE = 128
# An event's wait doubles with each of its failures. There is no last try.
_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 1.0, 900.0
# How long a process that is ending goes on with a receiver's failures, which may each be a timeout.
_LAST_FAILURES_SECONDS = 4.0

_DELIVERIES = meter.create_counter(
    "benchgate.alert.deliveries", "{attempt}", "Attempts at delivering an event"
)

Item = TypeVar("Item")
Answer = TypeVar("Answer")


class _Receiver(NamedTuple):
    repository: str
    name: str


class _Owed(NamedTuple):
    subscription: pb.Subscription
    pending: list[pb.AlertEvent]
    deliveries: list[Delivery]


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
        failing_seconds = 0.0
        while owed := self._read(receiver).get(receiver):
            subscription, pending, deliveries = owed
            due, now = retry_times(subscription, deliveries), time.time()
            heads = _heads(pending)
            if not (ready := [each for each in heads if due.get(each.id, 0.0) <= now]):
                self._backlog.wake_later(receiver, min(due[each.id] for each in heads) - now)
                return
            from benchgate_alert.channels import deliver  # its libraries take half a second to load

            tried = Counter(each.event_id for each in deliveries)
            event, started = min(ready, key=lambda each: tried[each.id]), time.monotonic()
            with tracer.start_as_current_span("deliver alert"):
                error = deliver(subscription, event)
            count_delivery(subscription, error)
            self._record(
                Delivery(receiver.repository, outbox_key(subscription), event.id, time.time(), error)
            )
            if error and self._host.stopping.is_set():
                failing_seconds += time.monotonic() - started
                if failing_seconds > _LAST_FAILURES_SECONDS:
                    return

    def _owed(self, receivers: list[_Receiver]) -> dict[_Receiver, _Owed]:
        """Returns what each receiver is owed, leaving out those to which this process has nothing to send."""
        owed = {}
        for repository in {each.repository for each in receivers} if self._host.bus.leads(ROLE) else ():
            subscriptions = {
                outbox_key(each): each
                for each in self._rules.subscriptions(repository).values()
                if (repository, each.name) in receivers and each.channel != pb.CHANNEL_STREAM
            }
            if pending := self._outboxes.pending(repository, list(subscriptions)):
                deliveries = self._outboxes.deliveries(repository, list(pending))
                for key, events in pending.items():
                    receiver = _Receiver(repository, subscriptions[key].name)
                    owed[receiver] = _Owed(subscriptions[key], events, deliveries[key])
        return owed


def count_delivery(subscription: pb.Subscription, error: str = "") -> None:
    channel = enum_word(pb.Channel, subscription.channel)
    _DELIVERIES.add(1, {"channel": channel, "outcome": "failed" if error else "done"})


def retry_times(subscription: pb.Subscription, deliveries: Sequence[Delivery]) -> dict[str, float]:
    """Returns when each event that has failed is due again, as a Unix time by its id.

    Each event has its own wait, so one that is always refused delays no other. The waits start afresh once the
    subscription is mended or any event arrives.
    """
    mended = subscription.update_time.ToMicroseconds() / 1e6
    since = max([mended, *(each.unix_time for each in deliveries if not each.error)])
    due: dict[str, float] = {}
    waits: dict[str, float] = {}
    for failure in (each for each in deliveries if each.error):
        due[failure.event_id] = 0.0
        if failure.unix_time > since:
            wait = waits.get(failure.event_id, _FIRST_WAIT_SECONDS)
            due[failure.event_id] = failure.unix_time + wait
            waits[failure.event_id] = min(2 * wait, _LONGEST_WAIT_SECONDS)
    return due


def _heads(pending: Sequence[pb.AlertEvent]) -> list[pb.AlertEvent]:
    """Returns the oldest event of each alert, since an alert's events keep their order."""
    heads: dict[str, pb.AlertEvent] = {}
    for event in pending:
        heads.setdefault(event.alert.id, event)
    return list(heads.values())


class Batcher(Generic[Item, Answer]):
    """Lets threads share one call of `work`. Items gather only while it is busy, so a lone caller does not wait."""

    def __init__(self, work: Callable[[list[Item]], Answer]) -> None:
        self._work = work
        self._gathering: tuple[list[Item], Future[Answer]] = ([], Future())
        self._joining, self._working = Lock(), Lock()

    def __call__(self, item: Item) -> Answer:
        """Returns the result of a call of `work` that has the item, and that began after this call did."""
        with self._joining:
            items, outcome = self._gathering
            items.append(item)
            is_first = len(items) == 1
        if is_first:
            with self._working:
                with self._joining:
                    self._gathering = ([], Future())
                try:
                    outcome.set_result(self._work(items))
                except Exception as error:
                    outcome.set_exception(error)
        return outcome.result()
