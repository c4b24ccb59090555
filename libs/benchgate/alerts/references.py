"""`env:NAME` in a subscription: a variable in place of a secret, which keeps the secret out of the store."""

import os

from benchgate.errors import InvalidInput
from benchgate.v1.alert_pb2 import Subscription

# Only these variables, so that a subscription cannot reach the services' own passwords.
VARIABLE_PREFIX = "BENCHGATE_SECRET_"
_MARK = "env:"


def is_reference(text: str) -> bool:
    return text.startswith(_MARK)


def revealed(subscription: Subscription) -> Subscription:
    """Returns a copy with the values of the variables that it names. It must not be stored."""
    full = Subscription()
    full.CopyFrom(subscription)
    full.target, full.secret = _value(subscription.target), _value(subscription.secret)
    return full


def _value(text: str) -> str:
    if not is_reference(text):
        return text
    name = text.removeprefix(_MARK)
    if not name.startswith(VARIABLE_PREFIX):
        raise InvalidInput(f"after {_MARK} comes the name of a variable that starts with {VARIABLE_PREFIX}")
    if not (value := os.environ.get(name, "").strip()):
        raise InvalidInput(f"{name[:100]} is not set where the services run")
    return value
