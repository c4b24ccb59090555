"""The last answer to each check, in typed columns. Only SQL reads it: a check is decided from its verdict."""

import math
from collections.abc import Sequence
from itertools import islice, takewhile
from typing import Any

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.model.reports import Report
from benchgate.report.headline import status_word
from benchgate.report.places import place_labels
from benchgate.report.words import enum_word
from benchgate.store.database import Database
from benchgate.v1.verdict_pb2 import STATUS_STABLE, Reason, Row, Status

# The worst rows. A first run's are all new, and there can be a million.
_MOST_ROWS = 1000
_COUNTS = (
    "total",
    "judged",
    "regressed",
    "improved",
    "errored",
    "blocking",
    "acknowledged",
    "suspects",
    "vanished",
)
_NUMBERS = ("baseline", "value", "change_percent", "noise_percent")


class CheckAnswerTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, report: Report, headline: str, variant: str, measured_at: int) -> None:
        """Stores an answer as one row, so that it and its benchmarks appear together."""
        summary = report.summary
        revision, labels = summary.revision, place_labels(summary.environments)
        rows = list(islice(takewhile(lambda row: row.status != STATUS_STABLE, report.rows), _MOST_ROWS))
        answer = {
            "repository": revision.repository,
            "commit": revision.commit,
            "branch": revision.branch,
            "pull_request": revision.pull_request,
            "variant": variant,
            "base_commit": revision.base_commit,
            "measured_at": measured_at,
            "status": status_word(report),
            "headline": headline,
            "url": summary.url,
            **{name: getattr(summary.coverage, name) for name in _COUNTS},
            "row_name": [row.name for row in rows],
            "row_metric": [row.metric for row in rows],
            "row_unit": [row.unit for row in rows],
            "row_environment": [labels[row.environment_id] for row in rows],
            "row_status": [enum_word(Status, row.status) for row in rows],
            "row_reason": [enum_word(Reason, row.reason) for row in rows],
            "row_acknowledged_by": [row.approval.author for row in rows],
            **{f"row_{name}": _numbers(rows, name) for name in _NUMBERS},
        }
        self._database.insert_rows("check_answers", [answer])


def _numbers(rows: Sequence[Row], field: Any) -> Floats:
    return np.array([getattr(row, field) if row.HasField(field) else math.nan for row in rows])
