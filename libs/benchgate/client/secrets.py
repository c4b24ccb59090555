"""The secrets among this process's variables, which nothing that others can read may hold."""

import logging
import os
import re
from collections.abc import Iterable
from functools import cache
from typing import TypeVar

from google.protobuf.message import Message

from benchgate.errors import InvalidInput

logger = logging.getLogger(__name__)

_NAME = re.compile(r"(TOKEN|SECRET|PASSWORD|(ACCESS|API|PRIVATE|SECRET|ACCOUNT)_KEY)$", re.IGNORECASE)
_SHORTEST = 16  # a test database's password may well be a word of a benchmark's name

AnyMessage = TypeVar("AnyMessage", bound=Message)


def known_secrets() -> dict[str, str]:
    """Returns the secrets by the names of their variables, without the line break that a pasted one may end in."""
    named = ((name, value.strip()) for name, value in os.environ.items() if _NAME.search(name))
    return {name: value for name, value in named if len(value) >= _SHORTEST and f"{name}{value}".isascii()}


class Secrets:
    """The known secrets, to be kept out of what is stored."""

    def __init__(self) -> None:
        # The longest first, since one may hold another.
        self._known = sorted(known_secrets().items(), key=lambda each: -len(each[1]))

    def __len__(self) -> int:
        return len(self._known)

    def masked(self, data: bytes) -> bytes:
        """Returns the data with asterisks for each. Lengths stay, so protobuf and MessagePack stay valid."""
        for name, value in self._known:
            if value.encode() in data:
                _warn_once(name)
                data = data.replace(value.encode(), b"*" * len(value))
        return data

    def masked_message(self, message: AnyMessage) -> AnyMessage:
        data = message.SerializeToString() if self._known else b""
        return message if (safe := self.masked(data)) == data else message.FromString(safe)

    def refuse_in(self, place: str, texts: Iterable[str]) -> None:
        """Raises if a secret is in texts that tie a run to its history.

        With asterisks there, a job that lacks the variable, such as a fork's, would find no baseline, and pass.
        """
        text = "\0".join(texts) if self._known else ""
        for name, value in self._known:
            if value in text:
                raise InvalidInput(
                    f"the value of {name} is in {place}, so the run is not stored; keep it out of there, or if it "
                    "is no secret, give the variable another name or value"
                )


@cache
def _warn_once(name: str) -> None:
    logger.warning("the value of %s is in a tag, a path or a message, and is stored as asterisks", name)
