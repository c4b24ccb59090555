"""Alerts, the events that subscriptions are owed, and the attempts at delivering them."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchgate.report.words import enum_word
from benchgate.store.database import Database
from benchgate.store.rows import insert_rows
from benchgate.v1 import alert_pb2 as pb

_OF_SUBSCRIPTION = "repository = {repository:String} AND subscription = {subscription:String}"


@dataclass(frozen=True, slots=True)
class StoredAlert:
    id: str
    finding_ids: tuple[str, ...]
    open_seconds: float
    # What SQL readers see of it, to tell whether the row is out of date.
    shown: tuple[object, ...] = ()


@dataclass(frozen=True, slots=True)
class LastEvent:
    sequence: int
    type: pb.EventType.ValueType
    culprit: str
    unix_time: float


@dataclass(frozen=True, slots=True)
class Failure:
    event_id: str
    unix_time: float
    error: str


class AlertTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def current(self, repository: str) -> list[StoredAlert]:
        """Oldest first."""
        rows = self._database.rows(
            """SELECT id, finding_ids, toUnixTimestamp64Milli(opened_at), state, position, commit, teams,
                acknowledged_by
            FROM alerts FINAL WHERE repository = {repository:String} ORDER BY opened_at, id""",
            repository=repository,
        )
        return [
            StoredAlert(
                key.decode(),
                tuple(each.decode() for each in ids),
                opened / 1e3,
                (
                    state.decode(),
                    position,
                    commit.decode(),
                    [each.decode() for each in teams],
                    author.decode(),
                ),
            )
            for key, ids, opened, state, position, commit, teams, author in rows
        ]

    def put(self, alerts: Sequence[tuple[pb.Alert, Sequence[str]]], stored: Sequence[StoredAlert]) -> None:
        """Writes those that differ from their stored rows. Each comes with all of its findings' ids."""
        before = {each.id: (*each.shown, list(each.finding_ids)) for each in stored}
        rows = []
        for alert, finding_ids in alerts:
            changing = {
                "state": enum_word(pb.AlertState, alert.state),
                "position": alert.likeliest.position,
                "commit": alert.likeliest.commit,
                "teams": list(alert.teams),
                "acknowledged_by": alert.acknowledgement.author,
                "finding_ids": list(finding_ids),
            }
            if tuple(changing.values()) != before.get(alert.id):
                fixed = {
                    "repository": alert.repository,
                    "id": alert.id,
                    "branch": alert.branch,
                    "kind": enum_word(pb.AlertKind, alert.kind),
                    "subject": alert.likeliest.subject,
                    "opened_at": alert.open_time.ToMilliseconds() / 1e3,
                }
                rows.append(fixed | changing)
        insert_rows(self._database, "alerts", rows)


class Outbox:
    """One subscription's events. A subscription that is deleted and made again starts afresh."""

    def __init__(self, database: Database, subscription: pb.Subscription) -> None:
        self._database = database
        self.key = f"{subscription.name}@{subscription.create_time.ToMicroseconds()}"
        self._own = {"repository": subscription.repository, "subscription": self.key}

    def last_events(self) -> dict[str, LastEvent]:
        """By alert."""
        rows = self._database.rows(
            f"""SELECT alert_id, sequence, type, culprit, toUnixTimestamp64Micro(created_at) FROM alert_events
            WHERE {_OF_SUBSCRIPTION} ORDER BY sequence DESC LIMIT 1 BY alert_id""",
            **self._own,
        )
        return {
            alert.decode(): LastEvent(
                sequence,
                pb.EventType.Value(f"EVENT_TYPE_{word.decode().upper()}"),
                culprit.decode(),
                time / 1e6,
            )
            for alert, sequence, word, culprit, time in rows
        }

    def add(self, events: Sequence[pb.AlertEvent]) -> None:
        rows = [
            self._own
            | {
                "id": each.id,
                "alert_id": each.alert.id,
                "sequence": each.sequence,
                "type": enum_word(pb.EventType, each.type),
                "culprit": each.alert.likeliest.commit if each.alert.bisected else "",
                "created_at": each.create_time.ToMicroseconds() / 1e6,
                "event": each.SerializeToString(),
            }
            for each in events
        ]
        insert_rows(self._database, "alert_events", rows)

    def pending(self) -> list[pb.AlertEvent]:
        """Oldest first."""
        rows = self._database.rows(
            f"""SELECT event FROM alert_events FINAL WHERE {_OF_SUBSCRIPTION}
                AND id NOT IN (SELECT event_id FROM deliveries WHERE {_OF_SUBSCRIPTION} AND error = '')
            ORDER BY created_at, sequence, id""",
            **self._own,
        )
        return [pb.AlertEvent.FromString(event) for (event,) in rows]

    def failures(self) -> list[Failure]:
        """Those since the last success, oldest first."""
        rows = self._database.rows(
            f"""SELECT event_id, toUnixTimestamp64Micro(attempted_at), error FROM deliveries
            WHERE {_OF_SUBSCRIPTION} AND error != ''
                AND attempted_at > (SELECT max(attempted_at) FROM deliveries WHERE {_OF_SUBSCRIPTION} AND error = '')
            ORDER BY attempted_at""",
            **self._own,
        )
        return [Failure(key.decode(), time / 1e6, error.decode()) for key, time, error in rows]

    def record_attempt(self, event_id: str, unix_time: float, error: str = "") -> None:
        row = {"event_id": event_id, "attempted_at": unix_time, "error": error}
        insert_rows(self._database, "deliveries", [self._own | row])
