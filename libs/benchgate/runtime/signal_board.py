"""Lets calls sleep until the bus has news of their repository."""

from collections import Counter
from threading import Condition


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
        """Whether there was news since `mark`."""
        with self._changed:
            return self._changed.wait_for(lambda: self._closed or self._counts[repository] != mark, seconds)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
