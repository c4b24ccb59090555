"""The one loop in which a call waits: look in the store, sleep until the bus has news, and look again."""

import time
from collections import Counter
from collections.abc import Iterator
from threading import Condition

from benchgate.runtime.calls import interruptible
from benchgate.runtime.host import Host

# News can be lost, and none comes when a lease runs out, so a call also looks this often.
LOOK_AGAIN_SECONDS = 2.0


class News:
    """Wakes the calls that wait for something to happen in a repository."""

    def __init__(self, host: Host) -> None:
        self._stopping = host.stopping
        self._counts: Counter[str] = Counter()
        self._changed = Condition()
        host.on_stop(self._wake_all)

    def announce(self, repository: str) -> None:
        with self._changed:
            self._counts[repository] += 1
            self._changed.notify_all()

    def rounds(self, repository: str, seconds: float) -> Iterator[int]:
        """Yields at once, and then whenever it is worth looking again, until the time is up or the server stops.

        It yields how much news has come. What comes during a look starts the next one, so none is missed.
        It raises if the call is ended from outside, as when its caller hangs up.
        """
        deadline = time.monotonic() + seconds
        while True:
            yield (count := self._counts[repository])
            if self._stopping.is_set() or (left := deadline - time.monotonic()) <= 0:
                return
            self._wait(repository, count, min(LOOK_AGAIN_SECONDS, left))

    def _wait(self, repository: str, count: int, seconds: float) -> None:
        is_ended = False

        def end() -> None:
            nonlocal is_ended
            is_ended = True
            self._wake_all()

        with interruptible(end), self._changed:
            self._changed.wait_for(
                lambda: is_ended or self._stopping.is_set() or self._counts[repository] != count, seconds
            )

    def _wake_all(self) -> None:
        with self._changed:
            self._changed.notify_all()
