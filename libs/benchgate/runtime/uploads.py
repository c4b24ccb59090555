"""The uploads in progress, and a bound on their memory. An upload stays in memory until all of it is validated."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from benchgate.model.limits import MAX_CONCURRENT_UPLOAD_BYTES, MAX_CONCURRENT_UPLOADS
from benchgate.runtime.calls import Call
from benchgate.runtime.shares import Share

_BUSY = "it is busy with other uploads; try again, or run more ingest services"
_LULL_SECONDS = 0.01
_LONGEST_WAIT_SECONDS = 0.5


class UploadBudget:
    def __init__(
        self, uploads: int = MAX_CONCURRENT_UPLOADS, size: int = MAX_CONCURRENT_UPLOAD_BYTES
    ) -> None:
        self._uploads, self._bytes = Share(uploads, _BUSY), Share(size, _BUSY)
        self._last_active = -math.inf

    def give_way(self) -> None:
        """Waits a little for a burst of uploads to end. Work that nobody waits for calls this first."""
        deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
        while (now := time.monotonic()) < deadline and (
            self._uploads.used or now - self._last_active < _LULL_SECONDS
        ):
            time.sleep(_LULL_SECONDS)

    @contextmanager
    def holding(self, call: Call, requests: Iterator[tuple[Any, int]]) -> Iterator[Iterator[Any]]:
        """Takes requests with their sizes. An upload counts from its first request."""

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
