"""Tells which files any process opens, by Linux's inotify. So it sees compiled code and launchers too."""

import ctypes
import os
import struct
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

_OPEN, _OVERFLOW = 0x20, 0x4000
_EVENT = struct.Struct("iIII")  # its watch, kind, cookie, and the length of the name that follows


@contextmanager
def watching_opens(paths: Iterable[Path]) -> Iterator[Callable[[], set[Path]]]:
    """Yields a function that returns which of these, or of a folder's entries, were opened since its last call.

    Both raise `OSError` if that cannot be known.
    """
    libc = ctypes.CDLL(None, use_errno=True)
    if not hasattr(libc, "inotify_init1"):
        raise OSError("this system has no inotify")
    with os.fdopen(_checked(libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)), "rb", buffering=0) as queue:
        watched = {
            _checked(libc.inotify_add_watch(queue.fileno(), bytes(each), _OPEN)): each for each in paths
        }
        # The buffer of `readall` may be too small for an event.
        yield lambda: {
            watched[watch] / name
            for data in iter(lambda: queue.read(1 << 16), None)
            for watch, name in _opens(data)
        }


def _opens(data: bytes) -> Iterator[tuple[int, str]]:
    end = 0
    while end < len(data):
        watch, kind, _, length = _EVENT.unpack_from(data, end)
        end += _EVENT.size + length
        if kind & _OVERFLOW:
            raise OSError("inotify: too many files were opened")
        if kind & _OPEN:
            yield watch, os.fsdecode(data[end - length : end].rstrip(b"\0"))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), f"inotify: {os.strerror(ctypes.get_errno())}")
    return result
