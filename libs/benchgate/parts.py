"""Cuts long lists into parts that fit one message."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from benchgate.limits import PART_BYTES

Item = TypeVar("Item")


def _message_size(message: Any) -> int:
    return int(message.ByteSize())


def in_parts(items: Iterable[Item], size: Callable[[Item], int] = _message_size) -> Iterator[list[Item]]:
    part: list[Item] = []
    total = 0
    for item in items:
        item_size = size(item)
        if total and total + item_size > PART_BYTES:
            yield part
            part, total = [], 0
        part.append(item)
        total += item_size
    if part:
        yield part
