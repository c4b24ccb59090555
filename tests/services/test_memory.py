"""A server at rest gives back what its threads have freed."""

import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from types import SimpleNamespace

import psutil
import pytest

from benchgate.runtime import memory

BLOCK_BYTES, BLOCKS = 32 << 10, 4000


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc's allocator is asked")
def test_freed_memory_goes_back_to_the_system():
    """In a process of its own, since other tests' threads would count too."""
    assert float(subprocess.check_output([sys.executable, "-m", __name__], timeout=60)) < 0.1


def free_all_but_the_newest():
    return [b"x" * size for size in [BLOCK_BYTES] * BLOCKS][-1]


if __name__ == "__main__":
    memory._PERIOD_SECONDS, released, process = 0.05, Event(), psutil.Process()
    store = SimpleNamespace(database=SimpleNamespace(release_memory=released.set))
    memory.share_one_heap()
    memory.trim_when_idle(SimpleNamespace(store=store, stopping=Event(), on_stop=lambda _: None))
    before = process.memory_info().rss
    newest = ThreadPoolExecutor(1).submit(free_all_but_the_newest).result()
    released.wait()
    print((process.memory_info().rss - before) / (BLOCK_BYTES * BLOCKS))
