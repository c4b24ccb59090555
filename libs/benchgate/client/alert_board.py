"""Lists alerts through the gate."""

from benchgate.client.connection import CALL_SECONDS, Client, retried
from benchgate.v1.alert_board_pb2 import ReadBoardRequest
from benchgate.v1.alert_board_pb2_grpc import AlertBoardServiceStub
from benchgate.v1.alert_pb2 import ListAlertsRequest, ListAlertsResponse


@retried
def read_board(client: Client, request: ListAlertsRequest) -> ListAlertsResponse:
    with client.calling("gate") as channel:
        return (
            AlertBoardServiceStub(channel)
            .ReadBoard(ReadBoardRequest(listing=request), timeout=CALL_SECONDS)
            .listing
        )
