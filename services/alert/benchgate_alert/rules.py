"""Checks and completes the subscriptions, silences and acknowledgements that callers send."""

import base64
import math
import re
import secrets
from collections.abc import Sequence

from benchgate.alerts.board import concerned_teams
from benchgate.alerts.grouping import Group
from benchgate.alerts.references import revealed
from benchgate.errors import InvalidInput
from benchgate.model.limits import MAX_NAME_CHARACTERS
from benchgate.runtime.decisions import sign
from benchgate.v1 import alert_pb2 as pb
from benchgate_alert.targets import check_target, public_target

_NAME = re.compile(r"\w[\w.-]{0,99}", re.ASCII)
_SECRET = re.compile(r"whsec_(?:[A-Za-z0-9+/]{4}){8,22}(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")
_SECRET_BYTES = 32
_MAX_PATTERNS = 256
_LONGEST_SILENCE_DAYS = 366  # one without an end is an `ignore` that nobody reviewed


def complete_subscription(subscription: pb.Subscription, earlier: pb.Subscription | None) -> bool:
    """Checks a subscription, and fills in its times and secret. Returns whether that secret is a new one."""
    if not _NAME.fullmatch(subscription.name):
        raise InvalidInput(
            "name the subscription with up to 100 letters, digits, dots, dashes or underscores"
        )
    _check_patterns(subscription.benchmarks)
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


def complete_silence(silence: pb.Silence, now: float) -> None:
    ends = silence.expire_time.seconds <= now and bool(silence.id)
    sign(silence.signature, needs_reason=not ends)
    _check_patterns(silence.benchmarks)
    if not (ends or silence.alert_id or silence.benchmarks):
        raise InvalidInput("name an alert or benchmarks to silence; the pattern '*' is all of them")
    if not ends and not 0 < silence.expire_time.ToMilliseconds() / 1e3 - now <= _LONGEST_SILENCE_DAYS * 86400:
        raise InvalidInput(f"a silence must expire in the future, within {_LONGEST_SILENCE_DAYS} days")
    silence.id = silence.id or secrets.token_hex(4)


def speaking_teams(group: Group, named: Sequence[str]) -> list[str]:
    """Returns the teams for which an alert is acknowledged or silenced. No team does that for another unawares."""
    concerned = concerned_teams(group.findings)
    owners = {*concerned, *(team for each in group.findings for team in each.teams)}
    if strangers := sorted(set(named) - owners):
        raise InvalidInput(
            f"team {strangers[0][:80]!r} has no finding in alert {group.id}; choose from: {', '.join(sorted(owners))}"
        )
    if not named and len(owners) > 1:
        raise InvalidInput(
            f"alert {group.id} concerns several teams; name yours with --team, from: {', '.join(sorted(owners))}"
        )
    return sorted(set(named)) or concerned


def _check_patterns(patterns: Sequence[str]) -> None:
    if len(patterns) > _MAX_PATTERNS or not all(0 < len(each) <= MAX_NAME_CHARACTERS for each in patterns):
        raise InvalidInput(
            f"give at most {_MAX_PATTERNS} patterns, of 1 to {MAX_NAME_CHARACTERS:,} characters"
        )
