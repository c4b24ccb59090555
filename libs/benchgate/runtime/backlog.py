"""Work by key on threads of its own, so that a bus handler returns at once."""

import logging
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context, copy_context
from threading import Condition, Timer
from typing import Generic, TypeVar

from benchgate.errors import Unavailable

logger = logging.getLogger(__name__)

Key = TypeVar("Key", bound=Hashable)


class Backlog(Generic[Key]):
    """A key's work never overlaps itself, and any number of wakes during it cause one more round."""

    def __init__(self, name: str, work: Callable[[Key], None], threads: int) -> None:
        self._name = name
        self._work = work
        self._pool = ThreadPoolExecutor(threads, name)
        # Has the keys that are waiting or running. A wake's context carries its trace into the work.
        self._wakes: dict[Key, Context | None] = {}
        self._timers: dict[Key, Timer] = {}
        self._closed = False
        self._changed = Condition()

    def wake(self, key: Key) -> None:
        with self._changed:
            if not self._closed:
                if key not in self._wakes:
                    self._pool.submit(self._run, key)
                self._wakes[key] = copy_context()

    def wake_later(self, key: Key, seconds: float) -> None:
        """Replaces the key's earlier appointment."""
        with self._changed:
            if earlier := self._timers.get(key):
                earlier.cancel()
            if not self._closed:
                self._timers[key] = timer = Timer(seconds, copy_context().run, [self.wake, key])
                timer.daemon = True
                timer.start()

    def close(self) -> None:
        """Finishes what has been woken, and drops the appointments."""
        with self._changed:
            self._closed = True
            for timer in self._timers.values():
                timer.cancel()
            self._changed.wait_for(lambda: not self._wakes)
        self._pool.shutdown()

    def _run(self, key: Key) -> None:
        with self._changed:
            context, self._wakes[key] = self._wakes[key] or Context(), None
        try:
            context.run(self._work, key)
        except Unavailable as error:
            logger.warning("%s: %s", self._name, error)
        except Exception:
            logger.exception("%s failed for %s", self._name, key)
        with self._changed:
            if self._wakes[key] is not None:
                self._pool.submit(self._run, key)  # behind the other keys, so that a busy one starves none
            else:
                del self._wakes[key]
                self._changed.notify_all()
