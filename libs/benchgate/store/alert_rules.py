"""What people have told the alert service: subscriptions, silences, and who has taken up which alert."""

from typing import TypeVar

from google.protobuf.message import Message

from benchgate.store.database import Database
from benchgate.store.rows import insert_rows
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
