"""Processes that disturb the machine. Run as a script, this file is one of them."""

import os
import random
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

DISTURBANCES = ("none", "bursts", "steady")
_COUNT = 3
_BURST_SECONDS, _PAUSE_SECONDS = (1, 2), (1, 4)
_BUFFER_BYTES = 64 << 20  # beyond a processor's caches


@contextmanager
def neighbours(disturbance: str, seed: int) -> Iterator[None]:
    """Keeps the neighbours running. Each ends when its input closes, so also if this process is killed."""
    with ExitStack() as processes:
        for number in range(0 if disturbance == "none" else _COUNT):
            command = [sys.executable, "-I", __file__, disturbance, f"{seed} {number}"]
            processes.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True))
        yield


def _disturb(disturbance: str, seed: str) -> None:
    chance = random.Random(seed)
    source, target = bytearray(os.urandom(1024) * (_BUFFER_BYTES // 1024)), bytearray(_BUFFER_BYTES)
    while True:
        if disturbance == "bursts":
            time.sleep(chance.uniform(*_PAUSE_SECONDS))
        burns_memory, end = chance.random() < 0.5, time.monotonic() + chance.uniform(*_BURST_SECONDS)
        while time.monotonic() < end:
            if burns_memory:
                target[:] = source


if __name__ == "__main__":
    threading.Thread(target=_disturb, args=sys.argv[1:], daemon=True).start()
    sys.stdin.read()
