"""The events that subscriptions are owed, and the tries at delivering them.

Each call serves many subscriptions, since a query or a synced insert costs more than a delivery.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from benchgate.report.words import enum_word
from benchgate.store.database import Database
from benchgate.v1 import alert_pb2 as pb

_OF_REPOSITORY = "repository = {repository:String}"
_OF_SUBSCRIPTIONS = _OF_REPOSITORY + " AND subscription IN {keys:Array(String)}"
_UNDELIVERED = "{0} AND id NOT IN (SELECT event_id FROM deliveries WHERE {0} AND error = '')"


@dataclass(frozen=True, slots=True)
class LastEvent:
    """What a subscription was last told about an alert."""

    sequence: int
    type: pb.EventType.ValueType
    culprits: frozenset[str]
    unix_time: float


@dataclass(frozen=True, slots=True)
class Delivery:
    """One try at delivering an event to a subscription."""

    repository: str
    key: str
    event_id: str
    unix_time: float
    error: str = ""  # empty when the event arrived


def outbox_key(subscription: pb.Subscription) -> str:
    """Returns the key of a subscription's events. One that is deleted and made again gets a new key."""
    return f"{subscription.name}@{subscription.create_time.ToMicroseconds()}"


def culprits(alert: pb.Alert) -> set[str]:
    """Returns the commits that bisections have named. A wide range can hold several."""
    named = {each.likeliest.commit for each in alert.findings if each.bisected}
    return named | {alert.likeliest.commit} if alert.bisected else named


class Outboxes:
    """Each subscription's events. Results are dicts by `outbox_key`, with an empty value for any other key."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def last_events(self, repository: str) -> dict[str, dict[str, LastEvent]]:
        """Returns each subscription's last event about each alert."""
        rows = self._database.standing_rows(
            f"""SELECT subscription, alert_id, sequence, type, culprit, toUnixTimestamp64Micro(created_at)
            FROM alert_events WHERE {_OF_REPOSITORY} ORDER BY sequence DESC LIMIT 1 BY subscription, alert_id""",
            repository=repository,
        )
        told: dict[str, dict[str, LastEvent]] = defaultdict(dict)
        for key, alert, sequence, word, culprit, time in rows:
            event_type = pb.EventType.Value(f"EVENT_TYPE_{word.decode().upper()}")
            named = frozenset(culprit.decode().split())
            told[key.decode()][alert.decode()] = LastEvent(sequence, event_type, named, time / 1e6)
        return told

    def last_alert(self, repository: str, key: str, alert_id: str) -> pb.Alert:
        """Returns the alert as this subscription last heard of it."""
        ((event,),) = self._database.standing_rows(
            f"""SELECT event FROM alert_events WHERE {_OF_SUBSCRIPTIONS} AND alert_id = {{alert_id:String}}
            ORDER BY sequence DESC LIMIT 1""",
            repository=repository,
            keys=[key],
            alert_id=alert_id,
        )
        return pb.AlertEvent.FromString(event).alert

    def add(self, events: Iterable[tuple[str, pb.AlertEvent]]) -> None:
        rows = [
            {
                "repository": each.alert.repository,
                "subscription": key,
                "id": each.id,
                "alert_id": each.alert.id,
                "sequence": each.sequence,
                "type": enum_word(pb.EventType, each.type),
                "culprit": " ".join(sorted(culprits(each.alert))),
                "created_at": each.create_time.ToMicroseconds() / 1e6,
                "event": each.SerializeToString(),
            }
            for key, each in events
        ]
        self._database.insert_rows("alert_events", rows)

    def pending_counts(self, repository: str) -> dict[str, int]:
        rows = self._database.standing_rows(
            f"""SELECT subscription, uniqExact(id) FROM alert_events
            WHERE {_UNDELIVERED.format(_OF_REPOSITORY)} GROUP BY subscription""",
            repository=repository,
        )
        return defaultdict(int, {key.decode(): count for key, count in rows})

    def pending(self, repository: str, keys: Sequence[str]) -> dict[str, list[pb.AlertEvent]]:
        """Returns the events that have not arrived, oldest first."""
        rows = self._database.standing_rows(
            f"""SELECT subscription, event FROM alert_events WHERE {_UNDELIVERED.format(_OF_SUBSCRIPTIONS)}
            ORDER BY created_at, sequence, id LIMIT 1 BY id""",
            repository=repository,
            keys=list(keys),
        )
        events = defaultdict(list)
        for key, event in rows:
            events[key.decode()].append(pb.AlertEvent.FromString(event))
        return events

    def deliveries(self, repository: str, keys: Sequence[str]) -> dict[str, list[Delivery]]:
        """Returns the failures of events that still wait, and each subscription's last success, oldest first."""
        rows = self._database.standing_rows(
            f"""SELECT subscription, event_id, toUnixTimestamp64Micro(attempted_at), error FROM deliveries
            WHERE {_OF_SUBSCRIPTIONS}
            QUALIFY min(error != '') OVER (PARTITION BY subscription, event_id)
                OR (error = '' AND attempted_at = maxIf(attempted_at, error = '') OVER (PARTITION BY subscription))
            ORDER BY attempted_at""",
            repository=repository,
            keys=list(keys),
        )
        deliveries = defaultdict(list)
        for key, event_id, time, error in rows:
            delivery = Delivery(repository, key.decode(), event_id.decode(), time / 1e6, error.decode())
            deliveries[delivery.key].append(delivery)
        return deliveries

    def record(self, deliveries: Sequence[Delivery]) -> None:
        rows = [
            {
                "repository": each.repository,
                "subscription": each.key,
                "event_id": each.event_id,
                "attempted_at": each.unix_time,
                "error": each.error,
            }
            for each in deliveries
        ]
        self._database.insert_rows("deliveries", rows)
