"""Alerts, and what people have said about them: subscriptions, silences and acknowledgements."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from google.protobuf.message import Message

from benchgate.report.words import enum_word
from benchgate.store.database import Database
from benchgate.v1 import alert_pb2 as pb
from benchgate.v1.alert_pb2 import Silence, Subscription
from benchgate.v1.records_pb2 import Signature
from benchgate.v1.review_pb2 import Decision

Rule = TypeVar("Rule", Subscription, Silence, Signature, Decision)


class AlertRules:
    """What people have told the alert service."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def subscriptions(self, repository: str) -> dict[str, Subscription]:
        """Returns the subscriptions by name, with their secrets."""
        return self._read(repository, Subscription)

    def silences(self, repository: str) -> dict[str, Silence]:
        """Returns the silences by id, including those that have expired."""
        return self._read(repository, Silence)

    def acknowledgements(self, repository: str) -> dict[tuple[str, str], Signature]:
        """Returns who has taken alerts up, by alert and team. No team means all that the alert had at the time."""
        return {key.partition("/")[::2]: each for key, each in self._read(repository, Signature).items()}

    def decisions(self, repository: str) -> list[Decision]:
        """Returns every acknowledgement and silence that was given or taken back."""
        return list(self._read(repository, Decision).values())

    def acknowledge(self, repository: str, alert_id: str, team: str, signature: Signature) -> None:
        self.put(repository, f"{alert_id}/{team}" if team else alert_id, signature)

    def put(self, repository: str, key: str, rule: Message) -> None:
        """Stores a rule in place of the one of its type and key. An empty rule deletes that."""
        row = {
            "repository": repository,
            "kind": rule.DESCRIPTOR.name,
            "key": key,
            "rule": rule.SerializeToString(),
        }
        self._database.insert_rows("alert_rules", [row])

    def _read(self, repository: str, kind: type[Rule]) -> dict[str, Rule]:
        rows = self._database.standing_rows(
            """SELECT key, rule FROM alert_rules FINAL
            WHERE repository = {repository:String} AND kind = {kind:String} ORDER BY key""",
            repository=repository,
            kind=kind.DESCRIPTOR.name,
        )
        return {key.decode(): kind.FromString(rule) for key, rule in rows if rule}


def routing_stamp(database: Database, repository: str) -> object:
    """Returns a value that changes with the repository's findings, rules, alerts and events."""
    own = "WHERE repository = {repository:String}"
    return database.standing_rows(
        f"""SELECT (SELECT sum(cityHash64(finding)) FROM findings FINAL {own}),
            (SELECT sum(cityHash64(kind, key, rule)) FROM alert_rules FINAL {own}),
            (SELECT sum(cityHash64(id, state, finding_ids)) FROM alerts FINAL {own}),
            (SELECT count() FROM alert_events {own})""",
        repository=repository,
    )


@dataclass(frozen=True, slots=True)
class StoredAlert:
    id: str
    finding_ids: tuple[str, ...]
    open_seconds: float
    # What SQL readers see of it, to tell whether the row is out of date.
    shown: tuple[object, ...] = ()


class AlertTable:
    """Which findings each alert holds, and its state for SQL readers."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def current(self, repository: str) -> list[StoredAlert]:
        """Returns the repository's alerts, oldest first."""
        rows = self._database.standing_rows(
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
        """Writes the alerts that differ from their stored rows. Each comes with all of its findings' ids."""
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
        self._database.insert_rows("alerts", rows)
