"""The leader's work: stores alerts and the events that they owe, and has the events sent."""

import time
from collections.abc import Collection
from functools import partial
from threading import Lock

from benchgate.alerts.board import Board
from benchgate.runtime.backlog import Backlog
from benchgate.runtime.host import Host
from benchgate.runtime.scheduler import Scheduler
from benchgate.store.alert_rules import AlertRules
from benchgate.store.alerts import AlertTable
from benchgate.store.outboxes import Outboxes, outbox_key
from benchgate.v1 import alert_pb2 as pb
from benchgate.v1.events_pb2 import EventsStored
from benchgate_alert.routing import owed_events
from benchgate_alert.sending import ROLE, Sender


class Dispatcher:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._database = host.store.database
        self._outboxes = Outboxes(self._database)
        self._routing = Backlog("routing", self.route, threads=1)
        self._scheduler = Scheduler()
        self._sender = Sender(host)
        self._lock = Lock()

    def wake(self, repository: str) -> None:
        self._routing.wake(repository)

    def sweep(self) -> None:
        for repository in self._scheduler.next(self._host.store.journals.repositories()):
            self.wake(repository)

    def close(self) -> None:
        """What is due gets one attempt, so that an embedded command delivers before it exits."""
        self._routing.close()
        self._sender.close()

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
            if board.groups and (subscriptions := AlertRules(self._database).subscriptions(repository)):
                self._tell(repository, board, subscriptions.values())
        if board.silences:
            expiry = min(each.expire_time.ToMilliseconds() for each in board.silences) / 1e3
            self._routing.wake_later(repository, expiry - board.now)

    def _tell(self, repository: str, board: Board, subscriptions: Collection[pb.Subscription]) -> None:
        by_key = {outbox_key(each): each for each in subscriptions}
        told = self._outboxes.last_events(repository)
        events = [
            (key, event)
            for key, each in by_key.items()
            for event in owed_events(
                board, each, told[key], partial(self._outboxes.last_alert, repository, key)
            )
        ]
        self._outboxes.add(events)
        if events:
            self._host.bus.publish(EventsStored(repository=repository))
        counts = self._outboxes.pending_counts(repository)
        for key, subscription in by_key.items():
            if counts[key] and subscription.channel != pb.CHANNEL_STREAM:
                self._sender.wake(subscription)
