"""A benchmark whose own code was edited measures something else than its baseline did."""

from collections.abc import Sequence
from functools import cache

from benchgate.history.plan import Plan
from benchgate.history.versions import Versions
from benchgate.model.identity import comparable
from benchgate.v1 import verdict_pb2 as pb
from benchgate.v1.records_pb2 import Environment, Submission

_FROM_THE_BASELINE = (
    "baseline",
    "change_percent",
    "change_low_percent",
    "change_high_percent",
    "z_score",
    "noise_percent",
    "limit",
    "baseline_commit",
    "baseline_lag",
    "lag_reason",
)


def set_aside_edited(plan: Plan, environment: Environment, rows: Sequence[pb.Row]) -> None:
    """Marks as not comparable the rows whose benchmark has another version than at its baseline."""
    if not any(each.versions_id for each in plan.candidate):
        return

    def versions(submissions: Sequence[Submission]) -> Versions:
        here = [
            each for each in submissions if any(comparable(one, environment) for one in each.environments)
        ]
        return Versions(plan.versions, here)

    own, paired = versions(plan.candidate), versions(plan.paired_base)
    by_lag = {each.distance: each.submissions for each in plan.window}
    at_lag = cache(lambda lag: versions(by_lag.get(lag, ())))
    for row in rows:
        is_relative = row.HasField("baseline") and row.rule != "static"
        if is_relative and own.differs_from(paired if row.paired else at_lag(row.baseline_lag), row.name):
            row.status, row.reason = pb.STATUS_NOT_COMPARABLE, pb.REASON_BENCHMARK_EDITED
            for field in _FROM_THE_BASELINE:
                row.ClearField(field)  # type: ignore[arg-type]
