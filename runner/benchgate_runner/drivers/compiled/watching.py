"""Tells which of a tree's files and folders are opened, by any process, through Linux's inotify."""

import ctypes
import os
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

Opened = set[Path] | None  # None if that is unknown

_OPEN, _OVERFLOW = 0x20, 0x4000
_EVENT = struct.Struct("iIII")  # its watch, kind, cookie, and the length of the name that follows
_READ_BYTES = 1 << 16


@contextmanager
def watching(root: Path) -> Iterator[Callable[[Callable[[], object]], Opened]]:
    """Yields a function that returns what is opened during a call."""
    libc = ctypes.CDLL(None)
    if sys.platform != "linux" or (queue := libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)) < 0:
        yield lambda action: None
        return

    def opened_by(action: Callable[[], object]) -> Opened:
        if -1 in folders:  # the kernel allows no more watches
            return None
        _drained(queue)
        action()
        events = list(_events(_drained(queue)))
        if any(kind & _OVERFLOW for _, kind, _ in events):
            return None
        return {folders[watch] / name for watch, kind, name in events if kind & _OPEN}

    try:
        folders = {libc.inotify_add_watch(queue, bytes(each), _OPEN): each for each in _folders(root)}
        yield opened_by
    finally:
        os.close(queue)


def _folders(root: Path) -> Iterator[Path]:
    for folder, below, _ in os.walk(root):
        below[:] = [each for each in below if each != ".git"]
        yield Path(folder)


def _drained(queue: int) -> bytes:
    data = bytearray()
    with suppress(BlockingIOError):
        while True:
            data += os.read(queue, _READ_BYTES)
    return bytes(data)


def _events(data: bytes) -> Iterator[tuple[int, int, str]]:
    end = 0
    while end < len(data):
        watch, kind, _, length = _EVENT.unpack_from(data, end)
        end += _EVENT.size + length
        yield watch, kind, os.fsdecode(data[end - length : end].rstrip(b"\0"))
