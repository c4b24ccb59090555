"""Scans, histories and alerts as JSON. docs/trends.md and docs/alerts.md describe the keys."""

from collections.abc import Mapping
from typing import Any

from benchgate.model.reports import ScanReport, is_stop
from benchgate.report.alert_text import alert_fix, alert_headline
from benchgate.report.as_json import environment_json, optional_fields
from benchgate.report.causes import cause_json
from benchgate.report.finding_words import HELD_BACK
from benchgate.report.scan_text import outcome_word, scan_headline
from benchgate.report.standing_words import Today
from benchgate.report.words import day_of, enum_word
from benchgate.v1 import alert_pb2
from benchgate.v1 import trend_pb2 as pb
from benchgate.v1.history_pb2 import Benchmark, Points, SeriesHistory
from benchgate.v1.records_pb2 import Environment, Signature
from benchgate.v1.verdict_pb2 import Status


def scan_json(report: ScanReport) -> dict[str, Any]:
    summary, census = report.summary, report.summary.census
    reasons = [enum_word(pb.Unjudged, each) for each in pb.Unjudged.values()[1:]]
    return {
        "outcome": outcome_word(report),
        "url": summary.url or None,
        "headline": scan_headline(report),
        "repository": summary.repository,
        "branch": summary.branch,
        "commit": summary.tip.commit or None,
        "measured_commits": summary.measured_commits,
        "detector": summary.detector,
        "trial": summary.trial,
        "coverage": {
            "state": enum_word(pb.CoverageState, census.state),
            "total": census.total,
            "in_scope": census.in_scope,
            "judged": census.judged,
            "unjudged": {reason: getattr(census, reason) for reason in reasons},
        },
        "findings": [finding_json(each) for each in report.reported],
        "accepted": [finding_json(each) for each in report.accepted],
        "stopped": [finding_json(each) for each in report.stopped],
    }


def finding_json(finding: pb.Finding) -> dict[str, Any]:
    is_measured = not is_stop(finding)
    return {
        "id": finding.id,
        "name": finding.name,
        "metric": finding.metric,
        "unit": finding.unit,
        "lower_is_better": finding.lower_is_better,
        "kind": enum_word(pb.FindingKind, finding.kind),
        "status": enum_word(Status, finding.status),
        "state": enum_word(pb.FindingState, finding.state),
        "commit": finding.likeliest.commit,
        "subject": finding.likeliest.subject,
        "earliest_commit": finding.earliest.commit,
        "latest_commit": finding.latest.commit,
        "good_commit": finding.good_commit or None,
        "commit_count": finding.latest.position - finding.earliest.position + 1,
        "unmeasured_count": finding.unmeasured_count,
        "bisected": finding.bisected,
        "in_turns": finding.in_turns,
        "causes": list(map(cause_json, finding.causes)),
        "before": finding.before if is_measured else None,
        "after": finding.after if is_measured else None,
        **optional_fields(finding, "change_percent"),
        "against_suite": finding.against_suite,
        **optional_fields(finding, "undone_to"),
        "standing": _standing_json(finding.standing),
        "fix": range_json(finding.fix),
        "confidence": finding.confidence,
        "teams": list(finding.teams),
        "acceptance": signature_json(finding.acceptance),
        **environment_json(finding.environment),
        "machines": [move.machine_key for move in finding.moves],
    }


def range_json(commits: pb.CommitRange) -> dict[str, str] | None:
    if not commits.likeliest.commit:
        return None
    return {
        "commit": commits.likeliest.commit,
        "subject": commits.likeliest.subject,
        "earliest_commit": commits.earliest.commit,
        "latest_commit": commits.latest.commit,
    }


def _standing_json(standing: pb.Standing) -> dict[str, Any] | None:
    if not standing.status:
        return None
    return {
        "status": enum_word(Status, standing.status),
        "before": standing.before,
        "after": standing.after,
        **optional_fields(standing, "change_percent"),
        "since": range_json(standing.since),
        "mostly": range_json(standing.mostly),
        "change_count": standing.change_count,
        "estimated": standing.estimated,
    }


def benchmark_json(benchmark: Benchmark, environments: Mapping[int, Environment]) -> dict[str, Any]:
    """Returns a benchmark's entry in a list. Its figures are those of its worst metric, on one machine."""
    today = Today.of(benchmark.series[0])
    return {
        "name": benchmark.name,
        "status": enum_word(Status, benchmark.status),
        "condition": today.condition,
        "metrics": list(dict.fromkeys(state.metric for state in benchmark.series)),
        "metric": today.state.metric,
        "unit": today.state.unit,
        "machine": environments[today.track.environment_id].machine_key,
        **optional_fields(today.track, "level"),
        "standing": _standing_json(today.track.standing),
    }


def signature_json(signature: Signature) -> dict[str, str] | None:
    if not signature.author:
        return None
    return {"author": signature.author, "reason": signature.reason, "time": signature.time.ToJsonString()}


def series_json(history: SeriesHistory, environments: Mapping[int, Environment]) -> dict[str, Any]:
    state = history.state
    return {
        "name": state.name,
        "metric": state.metric,
        "unit": state.unit,
        "lower_is_better": state.lower_is_better,
        "status": enum_word(Status, state.status),
        "condition": Today.of(state).condition,
        "unjudged": enum_word(pb.Unjudged, state.unjudged) or None,
        "tracks": [
            {
                **environment_json(environments[track.environment_id]),
                **optional_fields(track, "level", "noise"),
                "retired": track.retired,
                "standing": _standing_json(track.standing),
                "points": _points_json(points),
            }
            for track, points in zip(state.tracks, history.points, strict=True)
        ],
        "findings": [finding_json(each) for each in history.findings],
        "blessings": [
            {"commit": each.place.commit, **(signature_json(each.signature) or {})}
            for each in history.blessings
        ],
        "not_reported": _suspect_json(history.suspect) if history.HasField("suspect") else None,
    }


def _points_json(points: Points) -> list[dict[str, Any]]:
    keys = ("commit", "subject", "value", "run_id", "runs", "date")
    dates = [day_of(each) or None for each in points.unix_times]
    columns = (points.commits, points.subjects, points.values, points.run_ids, points.run_counts, dates)
    return [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True)]


def _suspect_json(suspect: pb.Suspect) -> dict[str, Any]:
    return {
        "kind": enum_word(pb.FindingKind, suspect.kind),
        "commit": suspect.place.commit,
        "before": suspect.before,
        "after": suspect.after,
        "confidence": suspect.confidence,
        "reason": enum_word(pb.HeldBack, suspect.reason),
        "explanation": HELD_BACK[suspect.reason],
    }


def event_json(event: alert_pb2.AlertEvent) -> dict[str, Any]:
    return {
        "id": event.id,
        "type": f"alert.{enum_word(alert_pb2.EventType, event.type)}",
        "timestamp": event.create_time.ToJsonString(),
        "subscription": event.subscription,
        "sequence": event.sequence,
        "data": alert_json(event.alert),
    }


def alert_json(alert: alert_pb2.Alert) -> dict[str, Any]:
    return {
        "id": alert.id,
        "repository": alert.repository,
        "branch": alert.branch,
        "kind": enum_word(alert_pb2.AlertKind, alert.kind),
        "state": enum_word(alert_pb2.AlertState, alert.state),
        "headline": alert_headline(alert, str),
        "commit": alert.likeliest.commit,
        "subject": alert.likeliest.subject,
        "earliest_commit": alert.earliest.commit,
        "latest_commit": alert.latest.commit,
        "bisected": alert.bisected,
        "teams": list(alert.teams),
        "opened_at": alert.open_time.ToJsonString(),
        "acknowledgement": signature_json(alert.acknowledgement),
        "acknowledgements": {
            team: signature_json(alert.acknowledgements[team]) for team in sorted(alert.acknowledgements)
        },
        "fix": range_json(alert_fix(alert) or pb.CommitRange()),
        "chart_url": alert.chart_url or None,
        "finding_count": alert.finding_count,
        "findings": [finding_json(each) for each in alert.findings],
    }


def subscription_json(subscription: alert_pb2.Subscription) -> dict[str, Any]:
    return {
        "name": subscription.name,
        "team": subscription.team or None,
        "benchmarks": list(subscription.benchmarks),
        "min_change_percent": subscription.min_change_percent,
        "kinds": [enum_word(alert_pb2.AlertKind, each) for each in subscription.kinds],
        "channel": enum_word(alert_pb2.Channel, subscription.channel),
        "target": subscription.target or None,
    }


def status_json(status: alert_pb2.SubscriptionStatus) -> dict[str, Any]:
    return subscription_json(status.subscription) | {
        "pending": status.pending_count,
        "failed_attempts": status.failed_attempts,
        "last_error": status.last_error or None,
        "next_attempt_at": status.next_attempt_time.ToJsonString() if status.failed_attempts else None,
    }


def silence_json(silence: alert_pb2.Silence) -> dict[str, Any]:
    return {
        "id": silence.id,
        "alert": silence.alert_id or None,
        "benchmarks": list(silence.benchmarks),
        "teams": list(silence.teams),
        "expires_at": silence.expire_time.ToJsonString(),
        **(signature_json(silence.signature) or {}),
    }
