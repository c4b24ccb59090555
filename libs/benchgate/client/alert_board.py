"""Lists alerts."""

from benchgate.client.connection import CALL_SECONDS, Client, retried
from benchgate.v1.alert_board_pb2 import ListAlertsRequest, ListAlertsResponse
from benchgate.v1.alert_board_pb2_grpc import AlertBoardServiceStub


@retried
def list_alerts(client: Client, request: ListAlertsRequest) -> ListAlertsResponse:
    with client.calling("gate") as channel:
        return AlertBoardServiceStub(channel).ListAlerts(request, timeout=CALL_SECONDS)
