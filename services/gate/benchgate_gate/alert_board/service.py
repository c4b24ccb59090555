"""The AlertBoardService RPC."""

import grpc

from benchgate.alerts.listing import list_alerts
from benchgate.runtime.host import Host
from benchgate.v1 import alert_board_pb2 as pb
from benchgate.v1.alert_board_pb2_grpc import (
    AlertBoardServiceServicer,
    add_AlertBoardServiceServicer_to_server,
)


def install(host: Host) -> None:
    host.serve(pb.DESCRIPTOR, add_AlertBoardServiceServicer_to_server, AlertBoard(host))


class AlertBoard(AlertBoardServiceServicer):
    def __init__(self, host: Host) -> None:
        self._store = host.store

    def ReadBoard(self, request: pb.ReadBoardRequest, context: grpc.ServicerContext) -> pb.ReadBoardResponse:
        return pb.ReadBoardResponse(listing=list_alerts(self._store, request.listing))
