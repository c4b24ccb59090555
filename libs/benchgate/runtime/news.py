"""Lets calls sleep until the bus has news of their repository."""

import time
from collections import Counter
from collections.abc import Iterator
from threading import Condition

from benchgate.runtime.calls import interruptible

# When no news comes, a request or its answer may have been lost, so the caller looks and asks again.
ASK_AGAIN_SECONDS = 2.0


class SignalBoard:
    """Read `mark` before looking in the store, so that news in between is not missed."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._closed = False
        self._changed = Condition()

    def mark(self, repository: str) -> int:
        return self._counts[repository]

    def signal(self, repository: str) -> None:
        with self._changed:
            self._counts[repository] += 1
            self._changed.notify_all()

    def wait(self, repository: str, mark: int, seconds: float) -> bool:
        """Whether there was news since `mark`. It raises if the call that waits is ended."""
        ended: list[bool] = []

        def wake() -> None:
            with self._changed:
                ended.append(True)
                self._changed.notify_all()

        with interruptible(wake), self._changed:
            return self._changed.wait_for(
                lambda: bool(ended) or self._closed or self._counts[repository] != mark, seconds
            )

    def rounds(self, repository: str, seconds: float) -> Iterator[int]:
        """Yields the mark at once, and again whenever it is worth another look, until the time is up."""
        deadline = time.monotonic() + seconds
        while True:
            yield (mark := self.mark(repository))
            if self._closed or (left := deadline - time.monotonic()) <= 0:
                return
            self.wait(repository, mark, min(ASK_AGAIN_SECONDS, left))

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
