"""Findings. A finding's row is replaced when it changes, and never removed."""

import math
from collections.abc import Sequence

from benchgate.report.words import enum_word
from benchgate.store.database import Database
from benchgate.store.rows import Ids, insert_rows
from benchgate.v1.trend_pb2 import Finding, FindingKind, FindingState
from benchgate.v1.verdict_pb2 import Status


class FindingTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def current(self, repository: str) -> list[Finding]:
        """Returns the findings of every branch and in every state, oldest first."""
        rows = self._database.rows(
            "SELECT finding FROM findings FINAL WHERE repository = {repository:String} ORDER BY found_at, id",
            repository=repository,
        )
        return [Finding.FromString(finding) for (finding,) in rows]

    def put(self, findings: Sequence[Finding], version: int) -> None:
        rows = [
            {
                "repository": each.repository,
                "id": each.id,
                "version": version,
                "branch": each.branch,
                "series": Ids(move.series_id for move in each.moves),
                "name": each.name,
                "metric": each.metric,
                "unit": each.unit,
                "testbed": each.environment.testbed,
                "kind": enum_word(FindingKind, each.kind),
                "status": enum_word(Status, each.status),
                "state": enum_word(FindingState, each.state),
                "position": each.likeliest.position,
                "commit": each.likeliest.commit,
                "earliest_commit": each.earliest.commit,
                "latest_commit": each.latest.commit,
                "before": each.before,
                "after": each.after,
                "change_percent": each.change_percent if each.HasField("change_percent") else math.nan,
                "confidence": each.confidence,
                "found_at": each.find_time.ToMilliseconds() / 1e3,
                "finding": each.SerializeToString(),
            }
            for each in findings
        ]
        insert_rows(self._database, "findings", rows)
