"""Gives the memory that a server has freed back to the system, which allocators do late or never."""

import ctypes
import platform
from threading import Thread

import psutil

from benchgate.runtime.background import logging_failure
from benchgate.runtime.host import Host

_ARENA_MAX = -8  # glibc's M_ARENA_MAX
_PERIOD_SECONDS = 1.0
_IDLE_PERCENT = 10
# Memory that was given back is slow to get again. So this much may stay, which is more than most calls use.
_KEPT_BYTES = 64 << 20

_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def share_one_heap() -> None:
    """Call it before threads start. Each would get a heap of its own, which stays as large as it has ever been."""
    if _glibc:
        _glibc.mallopt(_ARENA_MAX, 1)


def trim_when_idle(host: Host) -> None:
    """Has the allocators give their free memory back whenever the process has grown and then come to rest."""
    if not (glibc := _glibc):
        return

    process = psutil.Process()
    process.cpu_percent()  # the first call only starts the count

    def loop(least: int) -> None:
        while not host.stopping.wait(_PERIOD_SECONDS):
            least = min(least, resident := process.memory_info().rss)  # since the last trim
            if process.cpu_percent() < _IDLE_PERCENT and resident > least + _KEPT_BYTES:
                glibc.malloc_trim(ctypes.c_size_t(0))
                with logging_failure("giving memory back"):
                    host.store.database.release_memory()
                least = process.memory_info().rss

    thread = Thread(target=loop, args=[process.memory_info().rss], name="memory", daemon=True)
    thread.start()
    host.on_stop(thread.join)
