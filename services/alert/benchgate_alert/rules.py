"""Checks and completes the subscriptions that callers send."""

import base64
import math
import re
import secrets

from benchgate.alerts.references import revealed
from benchgate.errors import InvalidInput
from benchgate.runtime.alert_responses import check_patterns
from benchgate.v1 import alert_pb2 as pb
from benchgate_alert.targets import check_target, public_target

_NAME = re.compile(r"\w[\w.-]{0,99}", re.ASCII)
_SECRET = re.compile(r"whsec_(?:[A-Za-z0-9+/]{4}){8,22}(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")
_SECRET_BYTES = 32


def complete_subscription(subscription: pb.Subscription, earlier: pb.Subscription | None) -> bool:
    """Checks a subscription, and fills in its times and secret. Returns whether that secret is a new one."""
    if not _NAME.fullmatch(subscription.name):
        raise InvalidInput(
            "name the subscription with up to 100 letters, digits, dots, dashes or underscores"
        )
    check_patterns(subscription.benchmarks)
    if not 0 <= subscription.min_change_percent < math.inf:
        raise InvalidInput("the smallest change is a percentage of 0 or more")
    if not set(subscription.kinds) <= set(pb.AlertKind.values()[1:]):
        raise InvalidInput("the kinds are step, drift, improvement and stopped")
    if subscription.channel not in pb.Channel.values()[1:]:
        raise InvalidInput("the channel is a stream, a webhook, Slack or mail")
    if subscription.channel != pb.CHANNEL_STREAM:
        check_target(revealed(subscription))
    elif subscription.target:
        raise InvalidInput("a stream has no target; choose another channel, or leave it out")

    subscription.update_time.GetCurrentTime()
    subscription.create_time.CopyFrom(earlier.create_time if earlier else subscription.update_time)
    if subscription.channel != pb.CHANNEL_WEBHOOK:
        subscription.secret = ""
        return False
    if earlier and earlier.target == subscription.target:
        subscription.secret = subscription.secret or earlier.secret
    if not subscription.secret:
        subscription.secret = f"whsec_{base64.b64encode(secrets.token_bytes(_SECRET_BYTES)).decode()}"
        return True
    if not _SECRET.fullmatch(revealed(subscription).secret):
        raise InvalidInput("the secret is whsec_ and then 24 to 64 bytes in base64; leave it out to get one")
    return False


def without_secrets(subscription: pb.Subscription) -> pb.Subscription:
    public = pb.Subscription()
    public.CopyFrom(subscription)
    public.secret, public.target = "", public_target(subscription)
    return public
