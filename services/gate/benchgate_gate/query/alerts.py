"""The AlertBoardService RPCs."""

import time

import grpc

from benchgate.alerts.board import Board, alert_kind, check_team, is_open
from benchgate.model.identity import repository_name
from benchgate.model.paging import page_of
from benchgate.runtime.alert_responses import acknowledge_alert, put_silence
from benchgate.runtime.host import Host
from benchgate.v1 import alert_board_pb2 as pb
from benchgate.v1.alert_board_pb2_grpc import (
    AlertBoardServiceServicer,
    add_AlertBoardServiceServicer_to_server,
)
from benchgate.v1.alert_pb2 import ALERT_KIND_IMPROVEMENT


def install(host: Host) -> None:
    host.serve(pb.DESCRIPTOR, add_AlertBoardServiceServicer_to_server, AlertBoard(host))


class AlertBoard(AlertBoardServiceServicer):
    def __init__(self, host: Host) -> None:
        self._host, self._store = host, host.store

    def ListAlerts(
        self, request: pb.ListAlertsRequest, context: grpc.ServicerContext
    ) -> pb.ListAlertsResponse:
        repository = repository_name(request.repository)
        check_team(self._store, repository, request.team)
        board = Board(self._store.database, repository, time.time())
        listed = [
            (group, own)
            for group in sorted(board.groups, key=lambda each: (-each.open_seconds, each.id))
            if request.branch in ("", group.findings[0].branch)
            if (own := [each for each in group.findings if not request.team or request.team in each.teams])
            if request.all or (any(map(is_open, own)) and alert_kind(own[0]) != ALERT_KIND_IMPROVEMENT)
        ]
        page, token = page_of(listed, request, lambda entry: board.alert(*entry, request.team))
        return pb.ListAlertsResponse(
            alerts=page,
            next_page_token=token,
            total_size=len(listed),
            silences=board.silences,
        )

    def RespondToAlert(
        self, request: pb.RespondToAlertRequest, context: grpc.ServicerContext
    ) -> pb.RespondToAlertResponse:
        if request.HasField("silence"):
            put_silence(self._host, request.silence)
        else:
            acknowledge_alert(self._host, request.acknowledgement)
        return pb.RespondToAlertResponse()
