"""The pull request's one comment, and the notes that benchgate hides in its first line.

A pull request's job throws its store away, so the notes keep what was acknowledged, and what could be.
"""

import base64
import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass

import msgspec
from github.IssueComment import IssueComment
from msgspec import Struct

from benchgate.client.github.api import GitHub
from benchgate.v1.records_pb2 import Acknowledgement

MAX_CHARACTERS = 65_536
# Room for about a thousand rows, which leaves a quarter of the comment to the report at worst.
MAX_NOTES_CHARACTERS = 48_000
_FIRST_LINE = re.compile(r"<!-- benchgate ([A-Za-z0-9+/=]+) -->\r?\n")


class Notes(Struct):
    name: str  # of the check
    offer: (
        bytes  # an Acknowledgement, dated as the report, of all that is still open; what blocks comes first
    )
    blocking: int  # how many regressions block, whether or not the offer had room for them
    has_problems: bool  # the check would not pass even with those accepted
    given: list[bytes]

    def first_line(self) -> str:
        return (
            f"<!-- benchgate {base64.b64encode(zlib.compress(msgspec.msgpack.encode(self))).decode()} -->\n"
        )

    def acknowledgements(self) -> list[Acknowledgement]:
        return [Acknowledgement.FromString(each) for each in self.given]


@dataclass(frozen=True, slots=True)
class OwnComment:
    comment: IssueComment
    notes: Notes
    text: str


def own_comments(github: GitHub, comments: Iterable[IssueComment]) -> list[OwnComment]:
    """Anyone can copy the first line, so the author decides."""
    found = []
    for comment in comments:
        marked = _FIRST_LINE.match(comment.body or "")
        if marked and comment.user and comment.user.login == github.login:
            try:
                notes = msgspec.msgpack.decode(zlib.decompress(base64.b64decode(marked[1])), type=Notes)
            except (ValueError, zlib.error):
                continue  # somebody edited it, so it is theirs now
            found.append(OwnComment(comment, notes, comment.body[marked.end() :]))
    return found
