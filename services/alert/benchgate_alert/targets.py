"""Where the operator lets alerts go. Nowhere, until BENCHGATE_ALERT_TARGETS says otherwise."""

import os
import re
from typing import NamedTuple

from benchgate.alerts.references import is_reference
from benchgate.errors import InvalidInput
from benchgate.model.patterns import matches
from benchgate.v1 import alert_pb2 as pb
from benchgate_alert.mail import MailServer

ALLOWED_TARGETS = "BENCHGATE_ALERT_TARGETS"

# Narrower than the standard, so that no HTTP library can read another host or path out of it than we do.
_URL = re.compile(
    r"(https?)://([a-z0-9*.-]+|\[[0-9a-f:]+\])(?::([0-9]{1,5}))?((?:/[\w.~@:+=,-]*)*)(\?[\w.~@:+=,&%/-]*)?",
    re.ASCII | re.IGNORECASE,
)
_ADDRESS = re.compile(r"[\w.+-]+@[a-z0-9-]+(\.[a-z0-9-]+)+", re.ASCII | re.IGNORECASE)
_SLACK_PATH = re.compile(r".+/services(/\w+){3}", re.ASCII)
_PORTS = {"http": 80, "https": 443}


class _Url(NamedTuple):
    scheme: str
    host: str
    port: int
    path: list[str]


def check_target(subscription: pb.Subscription) -> None:
    """Raises unless alerts may go to the target. The error names only a URL's host, since its path may be a secret."""
    target = subscription.target
    allowed = os.environ.get(ALLOWED_TARGETS, "").replace(",", " ").split()
    if subscription.channel == pb.CHANNEL_MAIL:
        if not _ADDRESS.fullmatch(target):
            raise InvalidInput("the target is not one mail address, such as team@example.com")
        MailServer()  # refuses a server that is missing or misspelled
        is_allowed = any(matches(each.lower(), target.lower()) for each in allowed if "@" in each)
    else:
        if not (url := _parse(target)) or "*" in url.host:
            raise InvalidInput(
                "the target is not a plain http or https URL, without a user, a fragment or `..`"
            )
        if subscription.channel == pb.CHANNEL_SLACK and not _SLACK_PATH.fullmatch(target):
            raise InvalidInput(
                "a Slack target is an incoming webhook: https://hooks.slack.com/services/T…/B…/…"
            )
        is_allowed = any(_is_under(url, prefix) for prefix in map(_parse, allowed) if prefix)
    if not is_allowed:
        shown = public_target(subscription)
        raise InvalidInput(
            f"alerts may not go to {shown}; the operator can add {shown.removesuffix('/…')} to "
            f"{ALLOWED_TARGETS} where the services run"
        )


def public_target(subscription: pb.Subscription) -> str:
    """Returns the target as it may be shown, without a URL's path."""
    found = _URL.fullmatch(subscription.target)
    if not found:
        is_public = subscription.channel == pb.CHANNEL_MAIL or is_reference(subscription.target)
        return subscription.target if is_public else ""
    return subscription.target[: found.start(4)] + ("/…" if found[4].strip("/") or found[5] else "")


def _parse(text: str) -> _Url | None:
    if not (found := _URL.fullmatch(text)):
        return None
    scheme, path = found[1].lower(), [part for part in found[4].split("/") if part]
    port = int(found[3] or _PORTS[scheme])
    return None if ".." in path or port > 65535 else _Url(scheme, found[2].lower(), port, path)


def _is_under(url: _Url, prefix: _Url) -> bool:
    return (
        (url.scheme, url.port) == (prefix.scheme, prefix.port)
        and matches(prefix.host, url.host)
        and url.path[: len(prefix.path)] == prefix.path
    )
