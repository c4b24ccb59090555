"""The secrets among this process's variables, which nothing that others can read may hold."""

import logging
import os
import re
from functools import cache

logger = logging.getLogger(__name__)

_NAME = re.compile(r"(TOKEN|SECRET|PASSWORD|(ACCESS|API|PRIVATE|SECRET|ACCOUNT)_KEY)$", re.IGNORECASE)
_SHORTEST = 16  # a test database's password may well be a word of a benchmark's name


def known_secrets() -> dict[str, str]:
    """Returns the secrets by the names of their variables."""
    return {
        name: value
        for name, value in os.environ.items()
        if _NAME.search(name) and len(value) >= _SHORTEST and f"{name}{value}".isascii()
    }


def masked(data: bytes) -> bytes:
    """Returns a message with asterisks for each secret. Lengths stay, so protobuf and MessagePack stay valid."""
    for name, value in sorted(
        known_secrets().items(), key=lambda each: -len(each[1])
    ):  # one may hold another
        if value.encode() in data:
            _warn_once(name)
            data = data.replace(value.encode(), b"*" * len(value))
    return data


@cache
def _warn_once(name: str) -> None:
    logger.warning("the value of %s is in a tag, a name or a message, and is stored as asterisks", name)
