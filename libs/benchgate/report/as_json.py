"""A check's report as JSON. docs/checks.md describes the keys."""

from typing import Any

from benchgate.model.reports import Report
from benchgate.report.causes import cause_json
from benchgate.report.headline import detectable_percent, headline, status_word
from benchgate.report.reasons import explain, rests_on
from benchgate.report.words import enum_word
from benchgate.v1.gate_pb2 import ProblemKind
from benchgate.v1.records_pb2 import BenchmarkEdit, Environment
from benchgate.v1.verdict_pb2 import Approval, LagReason, Overall, Reason, Row, Status

_NUMBERS = ("value", "baseline", "change_percent", "z_score", "noise_percent", "limit", "budget")


def report_json(report: Report) -> dict[str, Any]:
    summary = report.summary
    revision, coverage = summary.revision, summary.coverage
    environments = {each.id: environment_json(each) for each in summary.environments}
    return {
        "status": status_word(report),
        "headline": headline(report),
        **overall_json(summary.overall),
        "problems": [
            {"kind": enum_word(ProblemKind, each.kind), "message": each.message} for each in summary.problems
        ],
        "coverage": {field.name: getattr(coverage, field.name) for field in coverage.DESCRIPTOR.fields},
        "repository": revision.repository,
        "commit": revision.commit,
        "dirty": bool(revision.diff_hash),
        "branch": revision.branch or None,
        "pull_request": revision.pull_request or None,
        "base_commit": revision.base_commit or None,
        "run_ids": list(summary.run_ids),
        "paired": summary.paired,
        "settings_source": summary.settings_source or None,
        "url": summary.url or None,
        "rows": [row_json(row) | environments[row.environment_id] for row in report.rows],
        "not_run": [
            {"suite": each.suite, "where": each.where or None, "benchmarks": each.benchmark_count}
            for each in summary.not_run
        ],
        "dropped_suites": list(summary.dropped_suites),
        "unmatched_settings": list(summary.unmatched_settings),
        "vanished": [
            {
                "name": each.name,
                "metric": each.metric or None,
                "suite": each.suite,
                "acknowledgement": _approval(each.approval),
            }
            for each in report.vanished
        ],
    }


def overall_json(overall: Overall) -> dict[str, Any]:
    return {"direction": overall.direction or "none", **optional_fields(overall, "geometric_mean_percent")}


def optional_fields(message: Any, *names: str) -> dict[str, Any]:
    """Returns these fields by name, with None for each that is not set."""
    return {name: getattr(message, name) if message.HasField(name) else None for name in names}


def row_json(row: Row) -> dict[str, Any]:
    has_interval = row.HasField("change_low_percent")
    return {
        "name": row.name,
        "metric": row.metric,
        "unit": row.unit,
        "lower_is_better": row.lower_is_better,
        "direction_is_guessed": row.direction_is_guessed,
        "direction_changed": row.direction_changed,
        "status": enum_word(Status, row.status),
        "reason": enum_word(Reason, row.reason),
        "explanation": explain(row),
        "error": row.error or None,
        **optional_fields(row, *_NUMBERS),
        "detectable_percent": detectable_percent(row),
        "change_interval_percent": [row.change_low_percent, row.change_high_percent]
        if has_interval
        else None,
        "baseline_commit": row.baseline_commit or None,
        "baseline_lag": row.baseline_lag if row.baseline_commit else None,
        "lag_reason": enum_word(LagReason, row.lag_reason) or None,
        "runs": row.run_count,
        "rests_on": rests_on(row),
        "rounds": row.rounds or None,
        "unsettled": row.unsettled,
        "edit": enum_word(BenchmarkEdit, row.edit) or None,
        **optional_fields(row, "work_change_percent"),
        "profiled": row.HasField("profiles"),
        "causes": list(map(cause_json, row.causes)),
        "rule": row.rule or "default",
        "report_only": row.report_only,
        "restates": row.restates or None,
        "former_name": row.former_name or None,
        "acknowledgement": _approval(row.approval),
    }


def environment_json(environment: Environment) -> dict[str, Any]:
    return {
        "harness": environment.harness,
        "context": dict(environment.context),
        "testbed": environment.testbed,
        "machine": environment.machine_key,
    }


def _approval(approval: Approval) -> dict[str, str] | None:
    if not approval.author:
        return None
    return {
        "author": approval.author,
        "reason": approval.reason,
        "time": approval.time.ToJsonString(),
        "change": approval.change,
    }
