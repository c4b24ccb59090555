"""Cuts long lists into parts that fit one message."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from benchgate.limits import PART_BYTES

Item = TypeVar("Item")


def _message_size(message: Any) -> int:
    return int(message.ByteSize())


def in_parts(items: Sequence[Item], size: Callable[[Item], int] = _message_size) -> Iterator[Sequence[Item]]:
    start = total = 0
    for index, item_size in enumerate(map(size, items)):
        if total and total + item_size > PART_BYTES:
            yield items[start:index]
            start, total = index, 0
        total += item_size
    if start < len(items):
        yield items[start:]
