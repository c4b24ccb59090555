"""Alerts, events, subscriptions and silences for programs. docs/alerts.md describes the keys."""

from typing import Any

from benchgate.report.alert_messages import alert_headline
from benchgate.report.scan_json import finding_json, signature_json
from benchgate.report.words import enum_word
from benchgate.v1 import alert_pb2 as pb


def event_json(event: pb.AlertEvent) -> dict[str, Any]:
    return {
        "id": event.id,
        "type": f"alert.{enum_word(pb.EventType, event.type)}",
        "timestamp": event.create_time.ToJsonString(),
        "subscription": event.subscription,
        "sequence": event.sequence,
        "data": alert_json(event.alert),
    }


def alert_json(alert: pb.Alert) -> dict[str, Any]:
    return {
        "id": alert.id,
        "repository": alert.repository,
        "branch": alert.branch,
        "kind": enum_word(pb.AlertKind, alert.kind),
        "state": enum_word(pb.AlertState, alert.state),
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
        "chart_url": alert.chart_url or None,
        "finding_count": alert.finding_count,
        "findings": [finding_json(each) for each in alert.findings],
    }


def subscription_json(subscription: pb.Subscription) -> dict[str, Any]:
    return {
        "name": subscription.name,
        "team": subscription.team or None,
        "benchmarks": list(subscription.benchmarks),
        "min_change_percent": subscription.min_change_percent,
        "kinds": [enum_word(pb.AlertKind, each) for each in subscription.kinds],
        "channel": enum_word(pb.Channel, subscription.channel),
        "target": subscription.target or None,
    }


def status_json(status: pb.SubscriptionStatus) -> dict[str, Any]:
    return subscription_json(status.subscription) | {
        "pending": status.pending_count,
        "failed_attempts": status.failed_attempts,
        "last_error": status.last_error or None,
        "next_attempt_at": status.next_attempt_time.ToJsonString() if status.failed_attempts else None,
    }


def silence_json(silence: pb.Silence) -> dict[str, Any]:
    return {
        "id": silence.id,
        "alert": silence.alert_id or None,
        "benchmarks": list(silence.benchmarks),
        "teams": list(silence.teams),
        "expires_at": silence.expire_time.ToJsonString(),
        **(signature_json(silence.signature) or {}),
    }
