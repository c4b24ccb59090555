"""Calls about one repository's alerts, subscriptions and silences."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from benchgate.client.alert_board import list_alerts
from benchgate.client.connection import CALL_SECONDS, Client, retried
from benchgate.model.paging import MAX_PAGE_SIZE
from benchgate.v1 import alert_pb2 as pb
from benchgate.v1.alert_board_pb2 import ListAlertsRequest
from benchgate.v1.alert_pb2_grpc import AlertServiceStub
from benchgate.v1.records_pb2 import Signature


class AlertClient:
    def __init__(self, client: Client, repository: str) -> None:
        self._client = client
        self._repository = repository

    def alerts(self, *, team: str = "", everything: bool = False) -> list[pb.Alert]:
        request = ListAlertsRequest(
            repository=self._repository, team=team, all=everything, page_size=MAX_PAGE_SIZE
        )
        found: dict[str, pb.Alert] = {}
        while True:
            page = list_alerts(self._client, request)
            found |= {each.id: each for each in page.alerts}  # a new alert pushes one onto the next page
            if not page.next_page_token:
                return list(found.values())
            request.page_token = page.next_page_token

    @retried
    def acknowledge(
        self, alert_id: str, signature: Signature, teams: Sequence[str] = ()
    ) -> pb.AcknowledgeAlertResponse:
        request = pb.AcknowledgeAlertRequest(
            repository=self._repository, alert_id=alert_id, signature=signature, teams=teams
        )
        with self._calling() as service:
            return service.AcknowledgeAlert(request, timeout=CALL_SECONDS)

    @retried
    def put_silence(self, silence: pb.Silence) -> pb.Silence:
        silence.repository = self._repository
        with self._calling() as service:
            return service.PutSilence(pb.PutSilenceRequest(silence=silence), timeout=CALL_SECONDS).silence

    @retried
    def silences(self) -> list[pb.Silence]:
        request = pb.ListSilencesRequest(repository=self._repository)
        with self._calling() as service:
            return list(service.ListSilences(request, timeout=CALL_SECONDS).silences)

    @retried
    def put_subscription(self, subscription: pb.Subscription) -> pb.Subscription:
        subscription.repository = self._repository
        request = pb.PutSubscriptionRequest(subscription=subscription)
        with self._calling() as service:
            return service.PutSubscription(request, timeout=CALL_SECONDS).subscription

    @retried
    def delete_subscription(self, name: str) -> None:
        request = pb.DeleteSubscriptionRequest(repository=self._repository, name=name)
        with self._calling() as service:
            service.DeleteSubscription(request, timeout=CALL_SECONDS)

    @retried
    def subscriptions(self) -> list[pb.SubscriptionStatus]:
        request = pb.ListSubscriptionsRequest(repository=self._repository)
        with self._calling() as service:
            return list(service.ListSubscriptions(request, timeout=CALL_SECONDS).subscriptions)

    def events(self, subscription: str, *, follow: bool = False) -> Iterator[pb.AlertEvent]:
        """The events that have not been confirmed; with `follow`, also new ones until the client is closed."""
        request = pb.SubscribeRequest(
            repository=self._repository, subscription=subscription, until_idle=not follow
        )
        with self._calling() as service:
            yield from (response.event for response in service.Subscribe(request))

    @retried
    def confirm(self, event: pb.AlertEvent) -> None:
        request = pb.ConfirmEventRequest(
            repository=self._repository, subscription=event.subscription, event_id=event.id
        )
        with self._calling() as service:
            service.ConfirmEvent(request, timeout=CALL_SECONDS)

    @contextmanager
    def _calling(self) -> Iterator[AlertServiceStub]:
        with self._client.calling("alert") as channel:
            yield AlertServiceStub(channel)
