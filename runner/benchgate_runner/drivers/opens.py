"""Tells whether any process opens certain files, by Linux's inotify. So it sees compiled code and launchers too."""

import ctypes
import os
import select
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

_IN_OPEN = 0x20


@contextmanager
def watching_opens(files: Iterable[Path]) -> Iterator[Callable[[], bool]]:
    """Yields a function that says whether one has been opened since. It raises `OSError` if it cannot watch them."""
    libc = ctypes.CDLL(None, use_errno=True)
    if not hasattr(libc, "inotify_init1"):
        raise OSError("this system has no inotify")
    with os.fdopen(_checked(libc.inotify_init1(os.O_CLOEXEC)), "rb", buffering=0) as events:
        for file in files:
            _checked(libc.inotify_add_watch(events.fileno(), os.fsencode(file), _IN_OPEN))
        yield lambda: bool(select.select([events], [], [], 0)[0])


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), f"inotify: {os.strerror(ctypes.get_errno())}")
    return result
