"""Shares a server's limits, on calls and on the memory of uploads, fairly among tokens and repositories."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition
from typing import Any

from benchgate.errors import Unavailable
from benchgate.model.limits import MAX_CONCURRENT_UPLOAD_BYTES, MAX_CONCURRENT_UPLOADS
from benchgate.runtime.calls import Call

_STALLED_SECONDS = 1.0
_HANDOVER_SECONDS = 10.0  # for a call that has lost its place to finish what it is doing

_BUSY = "it is busy with other uploads; try again, or run more ingest services"
_LULL_SECONDS = 0.01
_LONGEST_WAIT_SECONDS = 0.5


class Share:
    """A limit that one caller may use up. Once it is full, whoever holds the most gives way to the others."""

    def __init__(self, limit: int, refusal: str) -> None:
        self.used = 0
        self._limit = limit
        self._refusal = refusal
        self._held: dict[Call, int] = {}
        self._changed = Condition()

    def take(self, call: Call, amount: int) -> None:
        """Adds to what the call holds, or raises. Either way, `release` must follow."""
        with self._changed:
            self._held[call] = self._held.get(call, 0) + amount
            self.used += amount
            if self.used <= self._limit:
                return
            while not call.ending and (heaviest := self._heaviest(call)):
                heaviest.end(Unavailable(self._refusal))
            self._changed.notify_all()  # one that was ended may be waiting here too
            if not self._changed.wait_for(lambda: call.ending or self.used <= self._limit, _HANDOVER_SECONDS):
                raise Unavailable(self._refusal)
        call.raise_if_ended()

    def release(self, call: Call) -> None:
        with self._changed:
            self.used -= self._held.pop(call, 0)
            self._changed.notify_all()

    def _heaviest(self, asking: Call) -> Call | None:
        """Returns the call that has to give way, or None if those that have been ended will leave enough."""
        staying = {call: amount for call, amount in self._held.items() if not call.ending}
        if sum(staying.values()) <= self._limit:
            return None
        callers, repositories = Counter[str](), Counter[str]()
        for call, amount in staying.items():
            callers[call.caller] += amount
            repositories[call.repository] += amount
        # Among equals, one that has stalled goes first, then the one that asks, and then one that can go at once.
        return max(
            staying,
            key=lambda call: (
                callers[call.caller] + repositories[call.repository],
                call.behind_seconds() > _STALLED_SECONDS,
                call is asking,
                call.is_waiting(),
            ),
        )


class UploadBudget:
    """Bounds the uploads in progress and their bytes. An upload stays in memory until all of it is validated."""

    def __init__(
        self, uploads: int = MAX_CONCURRENT_UPLOADS, size: int = MAX_CONCURRENT_UPLOAD_BYTES
    ) -> None:
        self._uploads, self._bytes = Share(uploads, _BUSY), Share(size, _BUSY)
        self._last_active = -math.inf

    def give_way(self) -> None:
        """Waits a little for a burst of uploads to end. Work that nobody waits for may call this first."""
        deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
        while (now := time.monotonic()) < deadline and (
            self._uploads.used or now - self._last_active < _LULL_SECONDS
        ):
            time.sleep(_LULL_SECONDS)

    @contextmanager
    def holding(self, call: Call, requests: Iterator[tuple[Any, int]]) -> Iterator[Iterator[Any]]:
        """Yields the requests, which come with their sizes, and counts them against the budget until the block ends."""

        def counted() -> Iterator[Any]:
            for index, (request, size) in enumerate(requests):
                if index == 0:
                    self._uploads.take(call, 1)
                self._bytes.take(call, size)
                yield request

        try:
            yield counted()
        finally:
            self._uploads.release(call)
            self._bytes.release(call)
            self._last_active = time.monotonic()
