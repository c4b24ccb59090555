"""Cuts long lists into pages for a listing, or into parts that fit one message."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol, TypeVar

from google.protobuf.message import Message

from benchgate.errors import InvalidInput
from benchgate.model.limits import PART_BYTES

Item = TypeVar("Item")
Shown = TypeVar("Shown", bound=Message)

USUAL_PAGE_SIZE = 100
MAX_PAGE_SIZE = 5000
_PAGE_BYTES = 2 << 20  # gRPC clients take 4 MiB a message by default


class PageRequest(Protocol):
    page_size: int
    page_token: str


def page_of(
    items: Sequence[Item], request: PageRequest, show: Callable[[Item], Shown]
) -> tuple[list[Shown], str]:
    """Returns a page's items as messages, and the next page's token: an offset, or nothing after the last."""
    token = request.page_token or "0"
    if not (token.isascii() and token.isdecimal() and len(token) < 12):
        raise InvalidInput(f"{token[:40]!r} is no page token; pass the last answer's next_page_token")
    start, size, page = int(token), 0, []
    for item in items[start : start + min(request.page_size or USUAL_PAGE_SIZE, MAX_PAGE_SIZE)]:
        page.append(show(item))
        size += page[-1].ByteSize()
        if size > _PAGE_BYTES:
            break
    end = start + len(page)
    return page, str(end) if end < len(items) else ""


def _message_size(message: Any) -> int:
    return int(message.ByteSize())


def in_parts(
    items: Iterable[Item], size: Callable[[Item], int] = _message_size, limit: int = PART_BYTES
) -> Iterator[list[Item]]:
    part: list[Item] = []
    total = 0
    for item in items:
        item_size = size(item)
        if total and total + item_size > limit:
            yield part
            part, total = [], 0
        part.append(item)
        total += item_size
    if part:
        yield part
