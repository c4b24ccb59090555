"""Calls about alerts, subscriptions and silences."""

from collections.abc import Iterator, Sequence

from benchgate.client.connection import Client, ServiceClient
from benchgate.model.paging import MAX_PAGE_SIZE
from benchgate.v1 import alert_pb2 as pb
from benchgate.v1.alert_board_pb2 import ListAlertsRequest, ListAlertsResponse, RespondToAlertRequest
from benchgate.v1.alert_board_pb2_grpc import AlertBoardServiceStub
from benchgate.v1.alert_pb2_grpc import AlertServiceStub
from benchgate.v1.records_pb2 import Signature


class AlertBoardClient(ServiceClient[AlertBoardServiceStub]):
    """Lists, acknowledges and silences alerts through the gate, which is all that the pages call."""

    _host, _stub_class = "gate", AlertBoardServiceStub

    def alerts(self, request: ListAlertsRequest) -> ListAlertsResponse:
        return self._call(self._stub.ListAlerts, request)

    def acknowledge(self, request: pb.AcknowledgeAlertRequest) -> None:
        self._call(self._stub.RespondToAlert, RespondToAlertRequest(acknowledgement=request))

    def put_silence(self, silence: pb.Silence) -> None:
        self._call(self._stub.RespondToAlert, RespondToAlertRequest(silence=silence))


class AlertClient(ServiceClient[AlertServiceStub]):
    """Reads and changes one repository's alerts, subscriptions and silences."""

    _host, _stub_class = "alert", AlertServiceStub

    def __init__(self, client: Client, repository: str) -> None:
        super().__init__(client)
        self._repository = repository

    def alerts(self, *, team: str = "", everything: bool = False) -> list[pb.Alert]:
        request = ListAlertsRequest(
            repository=self._repository, team=team, all=everything, page_size=MAX_PAGE_SIZE
        )
        found: dict[str, pb.Alert] = {}
        while True:
            page = AlertBoardClient(self._client).alerts(request)
            found |= {each.id: each for each in page.alerts}  # a new alert pushes one onto the next page
            if not page.next_page_token:
                return list(found.values())
            request.page_token = page.next_page_token

    def acknowledge(
        self, alert_id: str, signature: Signature, teams: Sequence[str] = (), *, withdrawn: bool = False
    ) -> pb.AcknowledgeAlertResponse:
        request = pb.AcknowledgeAlertRequest(
            repository=self._repository,
            alert_id=alert_id,
            signature=signature,
            teams=teams,
            withdrawn=withdrawn,
        )
        return self._call(self._stub.AcknowledgeAlert, request)

    def put_silence(self, silence: pb.Silence) -> pb.Silence:
        silence.repository = self._repository
        return self._call(self._stub.PutSilence, pb.PutSilenceRequest(silence=silence)).silence

    def silences(self) -> list[pb.Silence]:
        request = pb.ListSilencesRequest(repository=self._repository)
        return list(self._call(self._stub.ListSilences, request).silences)

    def put_subscription(self, subscription: pb.Subscription) -> pb.Subscription:
        subscription.repository = self._repository
        request = pb.PutSubscriptionRequest(subscription=subscription)
        return self._call(self._stub.PutSubscription, request).subscription

    def delete_subscription(self, name: str) -> None:
        request = pb.DeleteSubscriptionRequest(repository=self._repository, name=name)
        self._call(self._stub.DeleteSubscription, request)

    def subscriptions(self) -> list[pb.SubscriptionStatus]:
        request = pb.ListSubscriptionsRequest(repository=self._repository)
        return list(self._call(self._stub.ListSubscriptions, request).subscriptions)

    def events(self, subscription: str, *, follow: bool = False) -> Iterator[pb.AlertEvent]:
        """Yields the unconfirmed events; with `follow`, also new ones until the client is closed."""
        request = pb.SubscribeRequest(
            repository=self._repository, subscription=subscription, until_idle=not follow
        )
        with self._client.calling(self._host):
            yield from (response.event for response in self._stub.Subscribe(request))

    def confirm(self, event: pb.AlertEvent) -> None:
        """Marks an event as handled, so that it is not sent again."""
        request = pb.ConfirmEventRequest(
            repository=self._repository, subscription=event.subscription, event_id=event.id
        )
        self._call(self._stub.ConfirmEvent, request)
