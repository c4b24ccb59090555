"""Sends one event to a webhook, to Slack or by mail."""

import logging
import smtplib
from datetime import UTC, datetime

import httpx
import msgspec
from standardwebhooks import Webhook

from benchgate import __version__
from benchgate.alerts.references import revealed
from benchgate.errors import InvalidInput
from benchgate.report.alert_text import mail_message, slack_message
from benchgate.report.history_json import event_json
from benchgate.v1 import alert_pb2 as pb
from benchgate_alert.mail import MailServer
from benchgate_alert.targets import check_target

logger = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 5.0  # an embedded command waits this long for a receiver that does not answer
_TLS = httpx.create_ssl_context()  # loading the authorities costs more than a delivery

# Below this level they log whole URLs.
for _library in ("httpx", "httpcore"):
    logging.getLogger(_library).setLevel(logging.WARNING)


def deliver(subscription: pb.Subscription, event: pb.AlertEvent) -> str:
    """Sends the event. Returns why that failed, in words that hold no secret, or "" when it arrived."""
    try:
        full = revealed(subscription)
        check_target(full)  # the operator may have changed their mind
        senders = {pb.CHANNEL_WEBHOOK: _webhook, pb.CHANNEL_SLACK: _slack, pb.CHANNEL_MAIL: _mail}
        error = senders[full.channel](full, event)
    except InvalidInput as refusal:
        error = str(refusal)
    except Exception as failure:  # its message may quote the URL
        error = f"the receiver could not be reached ({type(failure).__name__})"
    if error:
        logger.warning("could not alert %s, and will try again: %s", subscription.name, error)
    return error


def _webhook(subscription: pb.Subscription, event: pb.AlertEvent) -> str:
    body, now = msgspec.json.encode(event_json(event)), datetime.now(UTC)
    headers = {
        "webhook-id": event.id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(subscription.secret).sign(event.id, now, body.decode()),
    }
    return _post(subscription.target, body, headers)


def _slack(subscription: pb.Subscription, event: pb.AlertEvent) -> str:
    return _post(subscription.target, msgspec.json.encode(slack_message(event)), {})


def _post(url: str, body: bytes, headers: dict[str, str]) -> str:
    # As a stream, so that the answer's body is never read.
    with httpx.stream(
        "POST",
        url,
        content=body,
        headers={"content-type": "application/json", "user-agent": f"benchgate/{__version__}", **headers},
        timeout=_TIMEOUT_SECONDS,
        follow_redirects=False,
        verify=_TLS,
    ) as response:
        return "" if response.is_success else f"the receiver answered {response.status_code}"


def _mail(subscription: pb.Subscription, event: pb.AlertEvent) -> str:
    try:
        MailServer().send(subscription.target, *mail_message(event), event.id, _TIMEOUT_SECONDS)
    except smtplib.SMTPException as refusal:
        return f"the mail server refused the message ({type(refusal).__name__})"
    return ""
