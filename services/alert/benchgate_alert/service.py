"""The AlertService RPCs."""

import math
import time
from collections.abc import Iterator

import grpc

from benchgate.alerts.board import check_team, is_active
from benchgate.errors import InvalidInput, Unavailable
from benchgate.model.identity import repository_name
from benchgate.runtime.alert_responses import acknowledge_alert, put_silence
from benchgate.runtime.host import Host
from benchgate.runtime.news import News
from benchgate.store.alerts import AlertRules
from benchgate.store.outboxes import Delivery, Outboxes, outbox_key
from benchgate.v1 import alert_pb2 as pb
from benchgate.v1.alert_pb2_grpc import AlertServiceServicer, add_AlertServiceServicer_to_server
from benchgate.v1.events_pb2 import ChangeFound, EventsStored, RoutingChanged, ScanFinished
from benchgate_alert.routing import Dispatcher
from benchgate_alert.rules import complete_subscription, without_secrets
from benchgate_alert.sending import ROLE, count_delivery, retry_times

Context = grpc.ServicerContext


def install(host: Host) -> None:
    dispatcher = Dispatcher(host)
    host.bus.listen(ChangeFound, lambda event: dispatcher.wake(event.repository))
    host.bus.listen(RoutingChanged, lambda event: dispatcher.wake(event.repository))
    # Embedded commands have no sweep, so any scan is their occasion to retry.
    host.bus.listen(ScanFinished, lambda event: dispatcher.wake(event.repository))
    host.lead_periodically(ROLE, dispatcher.sweep)
    host.on_stop(dispatcher.close)
    host.serve(pb.DESCRIPTOR, add_AlertServiceServicer_to_server, Alerts(host, dispatcher))


class Alerts(AlertServiceServicer):
    def __init__(self, host: Host, dispatcher: Dispatcher) -> None:
        self._host = host
        self._dispatcher = dispatcher
        self._database = host.store.database
        self._rules = AlertRules(self._database)
        self._outboxes = Outboxes(self._database)
        self._news = News(host)
        host.bus.listen(EventsStored, lambda event: self._news.announce(event.repository))

    def AcknowledgeAlert(
        self, request: pb.AcknowledgeAlertRequest, context: Context
    ) -> pb.AcknowledgeAlertResponse:
        teams = acknowledge_alert(self._host, request)
        return pb.AcknowledgeAlertResponse(signature=request.signature, teams=teams)

    def PutSilence(self, request: pb.PutSilenceRequest, context: Context) -> pb.PutSilenceResponse:
        put_silence(self._host, request.silence)
        return pb.PutSilenceResponse(silence=request.silence)

    def ListSilences(self, request: pb.ListSilencesRequest, context: Context) -> pb.ListSilencesResponse:
        silences = self._rules.silences(repository_name(request.repository)).values()
        return pb.ListSilencesResponse(silences=[each for each in silences if is_active(each, time.time())])

    def PutSubscription(
        self, request: pb.PutSubscriptionRequest, context: Context
    ) -> pb.PutSubscriptionResponse:
        subscription = request.subscription
        repository = subscription.repository = repository_name(subscription.repository)
        check_team(self._host.store, repository, subscription.team)
        made_secret = complete_subscription(
            subscription, self._rules.subscriptions(repository).get(subscription.name)
        )
        self._rules.put(repository, subscription.name, subscription)
        self._announce(repository)
        answer = without_secrets(subscription)
        answer.secret = subscription.secret if made_secret else ""
        return pb.PutSubscriptionResponse(subscription=answer)

    def DeleteSubscription(
        self, request: pb.DeleteSubscriptionRequest, context: Context
    ) -> pb.DeleteSubscriptionResponse:
        subscription = self._subscription(request.repository, request.name)
        self._rules.put(subscription.repository, subscription.name, pb.Subscription())
        return pb.DeleteSubscriptionResponse()

    def ListSubscriptions(
        self, request: pb.ListSubscriptionsRequest, context: Context
    ) -> pb.ListSubscriptionsResponse:
        repository, response = repository_name(request.repository), pb.ListSubscriptionsResponse()
        self._dispatcher.route(repository)
        by_key = {outbox_key(each): each for each in self._rules.subscriptions(repository).values()}
        counts = self._outboxes.pending_counts(repository)
        failing = [key for key, each in by_key.items() if counts[key] and each.channel != pb.CHANNEL_STREAM]
        deliveries = self._outboxes.deliveries(repository, failing)
        for key, subscription in by_key.items():
            status = response.subscriptions.add(
                subscription=without_secrets(subscription), pending_count=counts[key]
            )
            if failures := [each for each in deliveries[key] if each.error]:
                status.failed_attempts, status.last_error = len(failures), failures[-1].error
                due = min(retry_times(subscription, deliveries[key]).values())
                status.next_attempt_time.FromSeconds(round(max(due, time.time())))
        return response

    def Subscribe(self, request: pb.SubscribeRequest, context: Context) -> Iterator[pb.SubscribeResponse]:
        repository = self._stream(request.repository, request.subscription).repository
        self._dispatcher.route(repository)
        context.send_initial_metadata(())
        sent: set[str] = set()
        for _ in self._news.rounds(repository, math.inf):
            pending = self._pending(self._stream(repository, request.subscription))
            yield from (pb.SubscribeResponse(event=each) for each in pending if each.id not in sent)
            sent = {each.id for each in pending}
            if request.until_idle:
                return
        raise Unavailable("the server is stopping")

    def ConfirmEvent(self, request: pb.ConfirmEventRequest, context: Context) -> pb.ConfirmEventResponse:
        subscription = self._stream(request.repository, request.subscription)
        if any(each.id == request.event_id for each in self._pending(subscription)):
            key = outbox_key(subscription)
            self._outboxes.record([Delivery(subscription.repository, key, request.event_id, time.time())])
            count_delivery(subscription)
        return pb.ConfirmEventResponse()

    def _pending(self, subscription: pb.Subscription) -> list[pb.AlertEvent]:
        key = outbox_key(subscription)
        return self._outboxes.pending(subscription.repository, [key])[key]

    def _announce(self, repository: str) -> None:
        self._host.bus.publish(RoutingChanged(repository=repository))

    def _subscription(self, repository: str, name: str) -> pb.Subscription:
        subscription = self._rules.subscriptions(repository_name(repository)).get(name)
        if subscription is None:
            raise InvalidInput(
                f"there is no subscription {name[:100]!r}; `benchgate alerts subscribe` makes one"
            )
        return subscription

    def _stream(self, repository: str, name: str) -> pb.Subscription:
        subscription = self._subscription(repository, name)
        if subscription.channel != pb.CHANNEL_STREAM:
            raise InvalidInput(
                f"subscription {name!r} is sent to its target; make another without one to read"
            )
        return subscription
