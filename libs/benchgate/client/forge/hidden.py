"""A first line that readers of a comment or an issue do not see, in which a job leaves data for later ones."""

import base64
import re
import zlib
from typing import ClassVar, Self

import msgspec


class HiddenLine(msgspec.Struct):
    """Data in an HTML comment that starts with its `tag`. Anyone can copy that, so callers must check the author."""

    tag: ClassVar[str]

    def first_line(self) -> str:
        return (
            f"<!-- {self.tag} {base64.b64encode(zlib.compress(msgspec.msgpack.encode(self))).decode()} -->\n"
        )

    @classmethod
    def of(cls, body: str) -> Self | None:
        if not (marked := re.match(rf"<!-- {cls.tag} ([A-Za-z0-9+/=]+) -->\r?\n", body)):
            return None
        try:
            return msgspec.msgpack.decode(zlib.decompress(base64.b64decode(marked[1])), type=cls)
        except (ValueError, zlib.error, msgspec.DecodeError):
            return None  # somebody edited it, so it is theirs now
