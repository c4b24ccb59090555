"""The AlertService RPCs."""

import time
from collections.abc import Iterator

import grpc

from benchgate.errors import InvalidInput
from benchgate.identity import repository_name
from benchgate.parts import in_parts
from benchgate.patterns import matches_any
from benchgate.runtime.host import Host
from benchgate.runtime.signal_board import SignalBoard
from benchgate.settings import SETTINGS_FILE, parse_settings
from benchgate.v1 import alert_pb2 as pb
from benchgate.v1.alert_pb2_grpc import AlertServiceServicer, add_AlertServiceServicer_to_server
from benchgate.v1.events_pb2 import Change, ChangeFound

# How soon a hung-up subscriber frees its thread.
_IDLE_SECONDS = 2.0
# The store's clock may differ from the finder's, and rows can become visible out of order.
_OVERLAP_MICROSECONDS = 60_000_000


def install(host: Host) -> None:
    host.serve(pb.DESCRIPTOR, add_AlertServiceServicer_to_server, Alerts(host))


class Alerts(AlertServiceServicer):
    def __init__(self, host: Host) -> None:
        self._host = host
        self._news = SignalBoard()
        host.bus.listen(ChangeFound, lambda event: self._news.signal(event.repository))
        host.on_stop(self._news.close)

    def Subscribe(
        self, request: pb.SubscribeRequest, context: grpc.ServicerContext
    ) -> Iterator[pb.SubscribeResponse]:
        repository = repository_name(request.repository)
        self._patterns(repository, request.team)
        start = (
            request.since_time.ToMicroseconds() if request.HasField("since_time") else time.time_ns() // 1000
        )
        context.send_initial_metadata(())
        sent: set[str] = set()
        newest = start
        while context.is_active() and not self._host.stopping.is_set():
            mark = self._news.mark(repository)
            for change in self._host.store.changes.since(repository, newest - _OVERLAP_MICROSECONDS):
                found = change.find_time.ToMicroseconds()
                if change.id not in sent and found > start:
                    yield from self._for_team(change, self._patterns(repository, request.team))
                sent.add(change.id)
                newest = max(newest, found)
            while not self._news.wait(repository, mark, _IDLE_SECONDS):
                if self._host.sweep_seconds or not context.is_active():
                    break

    def _patterns(self, repository: str, team: str) -> tuple[str, ...]:
        if not team:
            return ("*",)
        with self._host.store.journals.current(repository) as journal:
            owners = parse_settings(journal.default_settings()[0]).owners
        if team not in owners:
            raise InvalidInput(f"team {team!r} is not under [owners] in the default branch's {SETTINGS_FILE}")
        return owners[team]

    @staticmethod
    def _for_team(change: Change, patterns: tuple[str, ...]) -> Iterator[pb.SubscribeResponse]:
        for rows in in_parts([row for row in change.rows if matches_any(patterns, row.name)]):
            yield pb.SubscribeResponse(
                change=Change(
                    id=change.id,
                    revision=change.revision,
                    subject=change.subject,
                    find_time=change.find_time,
                    rows=rows,
                )
            )
