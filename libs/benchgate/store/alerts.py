"""Which findings each alert holds, and its state for SQL readers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from google.protobuf.message import Message

from benchgate.report.words import enum_word
from benchgate.store.database import Database
from benchgate.store.rows import insert_rows
from benchgate.v1 import alert_pb2 as pb
from benchgate.v1.alert_pb2 import Silence, Subscription
from benchgate.v1.records_pb2 import Signature

Rule = TypeVar("Rule", Subscription, Silence, Signature)


class AlertRules:
    def __init__(self, database: Database) -> None:
        self._database = database

    def subscriptions(self, repository: str) -> dict[str, Subscription]:
        """By name, with their secrets."""
        return self._read(repository, Subscription)

    def silences(self, repository: str) -> dict[str, Silence]:
        """By id, expired or not."""
        return self._read(repository, Silence)

    def acknowledgements(self, repository: str) -> dict[tuple[str, str], Signature]:
        """By alert and team. One with no team is for all that the alert had at the time."""
        return {key.partition("/")[::2]: each for key, each in self._read(repository, Signature).items()}

    def acknowledge(self, repository: str, alert_id: str, team: str, signature: Signature) -> None:
        self.put(repository, f"{alert_id}/{team}", signature)

    def put(self, repository: str, key: str, rule: Message) -> None:
        """An empty rule deletes the one of its type and key."""
        row = {
            "repository": repository,
            "kind": rule.DESCRIPTOR.name,
            "key": key,
            "rule": rule.SerializeToString(),
        }
        insert_rows(self._database, "alert_rules", [row])

    def _read(self, repository: str, kind: type[Rule]) -> dict[str, Rule]:
        rows = self._database.rows(
            """SELECT key, rule FROM alert_rules FINAL
            WHERE repository = {repository:String} AND kind = {kind:String} ORDER BY key""",
            repository=repository,
            kind=kind.DESCRIPTOR.name,
        )
        return {key.decode(): kind.FromString(rule) for key, rule in rows if rule}


@dataclass(frozen=True, slots=True)
class StoredAlert:
    id: str
    finding_ids: tuple[str, ...]
    open_seconds: float
    # What SQL readers see of it, to tell whether the row is out of date.
    shown: tuple[object, ...] = ()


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
