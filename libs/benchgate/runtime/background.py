"""Work that no call waits for: a queue that runs it by key, and the choice of repositories for a sweep."""

import logging
from collections.abc import Callable, Hashable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import Context, copy_context
from threading import Condition, Timer
from typing import Generic, TypeVar

from benchgate.errors import Damaged, Unavailable

logger = logging.getLogger(__name__)

Key = TypeVar("Key", bound=Hashable)

# What follows from an upload, such as a scan and then an alert, can take a few sweeps.
_BUSY_SWEEPS = 5
# Time alone can make work: a benchmark becomes overdue. This many idle repositories take their turn for that.
_IDLE_PER_SWEEP = 10


class Backlog(Generic[Key]):
    """Runs `work` on threads of its own for each key that is woken, so that a bus handler can return at once.

    A key's work never overlaps itself, and any number of wakes during it cause one more round.
    """

    def __init__(self, name: str, work: Callable[[Key], object], threads: int) -> None:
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
        """Sets the key's timer, in place of any earlier one."""
        with self._changed:
            if earlier := self._timers.get(key):
                earlier.cancel()
            if not self._closed:
                self._timers[key] = timer = Timer(seconds, copy_context().run, [self.wake, key])
                timer.daemon = True
                timer.start()

    def close(self) -> None:
        """Finishes what has been woken, and cancels the timers."""
        with self._changed:
            self._closed = True
            for timer in self._timers.values():
                timer.cancel()
            self._changed.wait_for(lambda: not self._wakes)
        self._pool.shutdown()

    def _run(self, key: Key) -> None:
        with self._changed:
            context, self._wakes[key] = self._wakes[key] or Context(), None
        with logging_failure(f"{self._name} of {key}"):
            context.run(self._work, key)
        with self._changed:
            if self._wakes[key] is not None:
                self._pool.submit(self._run, key)  # behind the other keys, so that a busy one starves none
            else:
                del self._wakes[key]
                self._changed.notify_all()


class Scheduler:
    """Chooses the repositories that each sweep visits, so that idle ones cost next to nothing."""

    def __init__(self) -> None:
        self._sweep = 0
        self._grown: dict[str, tuple[int, int]] = {}  # the journal's size, and the sweep that first saw it
        self._visited: dict[str, int] = {}

    def next(self, sizes: Mapping[str, int]) -> list[str]:
        """Returns the repositories whose journals have grown lately, and a few others that have waited longest."""
        self._sweep += 1
        busy: list[str] = []
        idle: list[str] = []
        for repository, size in sizes.items():
            if repository not in self._grown:  # a process that starts looks at each once
                self._grown[repository] = (size, self._sweep - _BUSY_SWEEPS + 1)
            elif self._grown[repository][0] != size:
                self._grown[repository] = (size, self._sweep)
            (busy if self._sweep - self._grown[repository][1] < _BUSY_SWEEPS else idle).append(repository)
        chosen = busy + sorted(idle, key=self._visited.__getitem__)[:_IDLE_PER_SWEEP]
        self._visited |= dict.fromkeys(chosen, self._sweep)
        return chosen


@contextmanager
def logging_failure(what: str) -> Iterator[None]:
    """Logs an error in place of raising it. Trouble with the store needs no traceback."""
    try:
        yield
    except (Unavailable, Damaged) as error:
        logger.warning("%s: %s", what, error)
    except Exception:
        logger.exception("%s failed", what)
