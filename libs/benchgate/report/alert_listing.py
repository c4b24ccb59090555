"""`benchgate alerts` for a terminal."""

from collections.abc import Sequence

from google.protobuf.timestamp_pb2 import Timestamp

from benchgate.report.alert_messages import alert_headline
from benchgate.report.finding_words import describe_range, describe_signature
from benchgate.report.sections import without_empty_columns
from benchgate.report.text import text_table, titled
from benchgate.report.words import count_of, enum_word
from benchgate.v1 import alert_pb2 as pb


def render_alerts(
    alerts: Sequence[pb.Alert], statuses: Sequence[pb.SubscriptionStatus], silences: Sequence[pb.Silence]
) -> str:
    blocks = [
        _section("Alerts", [_alert_cells(each) for each in alerts]) or "No alerts.",
        _section("Subscriptions", [_status_cells(each) for each in statuses])
        or "Nobody is subscribed; see `benchgate alerts subscribe --help`.",
        _section("Silences", [_silence_cells(each) for each in silences]),
    ]
    return "\n\n".join(filter(None, blocks))


def moment(time: Timestamp) -> str:
    return f"{time.ToDatetime():%Y-%m-%d %H:%M} UTC"


def _section(title: str, rows: list[dict[str, str]]) -> str:
    return titled(title, len(rows), text_table(without_empty_columns(rows))) if rows else ""


def _alert_cells(alert: pb.Alert) -> dict[str, str]:
    return {
        "Alert": alert.id,
        "State": enum_word(pb.AlertState, alert.state),
        "Branch": alert.branch,
        "Commit": describe_range(alert),
        "Change": alert_headline(alert, str),
        "Teams": ", ".join(alert.teams),
        "Acknowledged by": "; ".join(
            f"{describe_signature(given)} (team {team})"
            for team, given in sorted(alert.acknowledgements.items())
        ),
    }


def _status_cells(status: pb.SubscriptionStatus) -> dict[str, str]:
    subscription = status.subscription
    delivery = f"{count_of(status.pending_count, 'event')} waiting" if status.pending_count else "up to date"
    if status.failed_attempts:
        delivery = (
            f"FAILING, {delivery}: {status.last_error}; {count_of(status.failed_attempts, 'attempt')}, "
            f"the next from {moment(status.next_attempt_time)}"
        )
    return {
        "Name": subscription.name,
        "Team": subscription.team,
        "Benchmarks": ", ".join(subscription.benchmarks),
        "Kinds": ", ".join(enum_word(pb.AlertKind, each) for each in subscription.kinds),
        "From": f"{subscription.min_change_percent:g}%" if subscription.min_change_percent else "",
        "To": f"{enum_word(pb.Channel, subscription.channel)} {subscription.target}",
        "Delivery": delivery,
    }


def _silence_cells(silence: pb.Silence) -> dict[str, str]:
    return {
        "Silence": silence.id,
        "Alert": silence.alert_id,
        "Benchmarks": ", ".join(silence.benchmarks),
        "Teams": ", ".join(silence.teams),
        "Until": moment(silence.expire_time),
        "By": describe_signature(silence.signature),
    }
