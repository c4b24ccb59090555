"""Alerts for people: a terminal, mail and Slack. Users' text passes through a `quote`, and so stays text."""

import html
import re
from collections.abc import Callable, Sequence

from google.protobuf.timestamp_pb2 import Timestamp

from benchgate.model.reports import is_stop
from benchgate.report.causes import CAUSES_SHOWN, place_of
from benchgate.report.finding_words import (
    describe_cause,
    describe_levels,
    describe_range,
    describe_signature,
    describe_size,
    describe_total,
    is_apart,
)
from benchgate.report.places import place_among
from benchgate.report.restating import without_restated
from benchgate.report.sections import without_empty_columns
from benchgate.report.text import text_table, titled
from benchgate.report.words import count_of, enum_word, printable
from benchgate.v1 import alert_pb2 as pb
from benchgate.v1 import trend_pb2

Quote = Callable[[str], str]

_FINDINGS_SHOWN = 10
_QUOTED_CHARACTERS = 150
_SLACK_CHARACTERS = 3000  # of a section
# Clients turn these into links, mentions or emoji, unless an invisible space splits them.
_MAIL_AUTOMATIC = re.compile(r"@(?=\w)|:(?=/)|(?<=www)\.|(?<=mailto):", re.IGNORECASE)
_SLACK_AUTOMATIC = re.compile(r"[@#](?=\w)|:(?=[/\w])|\.(?=[a-z]{2})", re.IGNORECASE)

_NOUNS = {
    pb.ALERT_KIND_STEP: "Regression",
    pb.ALERT_KIND_DRIFT: "Drift",
    pb.ALERT_KIND_IMPROVEMENT: "Improvement",
    pb.ALERT_KIND_STOPPED: "Missing results",
}
_NEWS = {
    pb.EVENT_TYPE_OPENED: "found",
    pb.EVENT_TYPE_UPDATED: "bisected",
    pb.EVENT_TYPE_ACKNOWLEDGED: "acknowledged",
    pb.EVENT_TYPE_RESOLVED: "resolved",
    pb.EVENT_TYPE_REOPENED: "found again",
}
FATES = {
    trend_pb2.FINDING_STATE_RECOVERED: "it is back",
    trend_pb2.FINDING_STATE_TRANSIENT: "it is back",
    trend_pb2.FINDING_STATE_BLESSED: "blessed",
    trend_pb2.FINDING_STATE_ACKNOWLEDGED: "acknowledged on its pull request",
    trend_pb2.FINDING_STATE_RETIRED: "the benchmark is gone",
    trend_pb2.FINDING_STATE_WITHDRAWN: "the history no longer shows it",
}


def event_title(event: pb.AlertEvent) -> str:
    """Returns a title such as "Regression found". It holds nothing that a user wrote."""
    return f"{_NOUNS[event.alert.kind]} {_NEWS[event.type]}"


def alert_headline(alert: pb.Alert, quote: Quote) -> str:
    findings, count = listed_findings(alert)
    first, others = findings[0], count - 1
    more = f", and {others:,} more series" if others else ""
    return f"{quote(first.name)} {quote(first.metric)} {describe_size(first)}{more}"


def listed_findings(alert: pb.Alert) -> tuple[list[trend_pb2.Finding], int]:
    """Returns the findings with each move once, and their count: that of all series, if some are left off."""
    findings = without_restated(alert.findings)
    return findings, len(findings) if alert.finding_count == len(alert.findings) else alert.finding_count


def alert_fix(alert: pb.Alert) -> trend_pb2.CommitRange | None:
    """Returns the commits that undid the last of a resolved alert's findings, if any did."""
    fixes = [each.fix for each in alert.findings if each.HasField("fix")]
    is_resolved = alert.state == pb.ALERT_STATE_RESOLVED
    return max(fixes, key=lambda each: each.likeliest.position) if fixes and is_resolved else None


def event_text(event: pb.AlertEvent) -> str:
    return "\n".join([f"{event_title(event)}:", *(f"  {line}" for line in _lines(event, printable, str))])


def alert_lines(alert: pb.Alert, quote: Quote) -> list[str]:
    """Returns the line that names an alert's commits, and then those of its findings."""
    return list(filter(None, _lines(pb.AlertEvent(alert=alert), quote, lambda _: "")[1:-1]))


def mail_message(event: pb.AlertEvent) -> tuple[str, str]:
    """Returns a mail's subject and its body of plain text."""

    def quote(text: str) -> str:
        return _MAIL_AUTOMATIC.sub("\\g<0>\u200b", _shortened(text))

    subject = f"[benchgate] {event_title(event)}: {alert_headline(event.alert, quote)}"
    # A mail reader would decode an encoded word, and find whatever the name hid in it.
    return subject.replace("=?", "=\u200b?"), "\n".join(_lines(event, quote, str))


def slack_message(event: pb.AlertEvent) -> dict[str, object]:
    """Returns an incoming webhook's body. The channel shows its blocks, and a notification its `text`."""

    def quote(text: str) -> str:
        inert = _SLACK_AUTOMATIC.sub("\\g<0>\u200b", _shortened(text).replace("`", "'"))
        return f"`{html.escape(inert, quote=False) or ' '}`"

    def link(url: str) -> str:
        return f"<{html.escape(url, quote=False)}|Chart>"

    lines = _lines(event, quote, link)
    # Whole lines go, since a cut one could leave a quote open. The first and the last say the most.
    while len("\n".join(lines)) > _SLACK_CHARACTERS:
        lines.pop(
            max(
                range(len(lines)),
                key=lambda index: (lines[index].startswith(("•", "  ◦")), len(lines[index])),
            )
        )
    return {
        "text": f"{event_title(event)}: {alert_headline(event.alert, quote)}",
        "blocks": [
            {"type": "header", "text": {"type": "plain_text", "text": event_title(event)}},
            {"type": "section", "text": {"type": "mrkdwn", "text": "\n".join(lines), "verbatim": True}},
        ],
    }


def _lines(event: pb.AlertEvent, quote: Quote, link: Quote) -> list[str]:
    alert = event.alert
    is_exact = alert.earliest.commit == alert.latest.commit
    lead = "Last measured at" if alert.kind == pb.ALERT_KIND_STOPPED else "Commit" if is_exact else "Commits"
    subject = f" {quote(alert.likeliest.subject)}" if is_exact and alert.likeliest.subject else ""
    lines = [
        f"{quote(alert.repository)}, branch {quote(alert.branch)}",
        f"{lead} {quote(describe_range(alert))}{subject}",
    ]
    findings, count = listed_findings(alert)
    for finding in findings[:_FINDINGS_SHOWN]:
        levels = "" if is_stop(finding) else f" ({quote(describe_levels(finding, finding.unit))})"
        fate = f": {FATES[finding.state]}" if finding.state in FATES else ""
        if finding.HasField("fix"):
            fate += f" since {quote(describe_cause(finding.fix))}"
        elif total := describe_total(finding):
            fate += f"; in all {quote(total)}"
        environments = (each.environment for each in findings)
        where = place_among(finding.environment, environments, _names_machines(findings, finding))
        machine = f" on {quote(where)}" if where else ""
        place = f" at {quote(describe_range(finding))}" if is_apart(finding, alert) else ""
        lines.append(
            f"• {quote(finding.name)} {quote(finding.metric)} {describe_size(finding)}{levels}{machine}{place}{fate}"
        )
        lines += [
            f"  ◦ {each.share:.0%} in {quote(each.function)} {quote(place_of(each))}"
            for each in finding.causes[:CAUSES_SHOWN]
        ]
    if count > _FINDINGS_SHOWN:
        lines.append(f"{count:,} series in all")
    for team, given in sorted(alert.acknowledgements.items())[:_FINDINGS_SHOWN]:
        reason = f": {quote(given.reason)}" if given.reason else ""
        lines.append(f"Acknowledged for team {quote(team)} by {quote(given.author)}{reason}")
    if alert.chart_url:
        lines.append(link(alert.chart_url))
    return [*lines, f"Alert {alert.id} is {enum_word(pb.AlertState, alert.state)} (event {event.id})"]


def _names_machines(findings: Sequence[trend_pb2.Finding], finding: trend_pb2.Finding) -> bool:
    """Returns whether the finding's levels could be taken for those of another machine."""
    return len(finding.moves) > 1 or len({each.environment.machine_key for each in findings}) > 1


def _shortened(text: str) -> str:
    text = printable(text)
    half = _QUOTED_CHARACTERS // 2
    return text if len(text) <= _QUOTED_CHARACTERS else f"{text[:half]}…{text[-half:]}"


def render_alerts(
    alerts: Sequence[pb.Alert], statuses: Sequence[pb.SubscriptionStatus], silences: Sequence[pb.Silence]
) -> str:
    """Returns what `benchgate alerts` prints."""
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
        "Undone by": describe_cause(fix) if (fix := alert_fix(alert)) else "",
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
