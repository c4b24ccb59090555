"""The uploads in progress, and a bound on their memory. An upload stays in memory until all of it is validated."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any

from benchgate.errors import Unavailable
from benchgate.limits import MAX_CONCURRENT_UPLOAD_BYTES, MAX_CONCURRENT_UPLOADS

_LULL_SECONDS = 0.01
_LONGEST_WAIT_SECONDS = 0.5


class UploadBudget:
    def __init__(
        self, uploads: int = MAX_CONCURRENT_UPLOADS, size: int = MAX_CONCURRENT_UPLOAD_BYTES
    ) -> None:
        self._free_uploads, self._free_bytes = uploads, size
        self._most_uploads = uploads
        self._last_active = -math.inf
        self._lock = Lock()

    def give_way(self) -> None:
        """Waits a little for a burst of uploads to end. Work that nobody waits for calls this first."""
        deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
        while (now := time.monotonic()) < deadline and (
            self._free_uploads < self._most_uploads or now - self._last_active < _LULL_SECONDS
        ):
            time.sleep(_LULL_SECONDS)

    @contextmanager
    def holding(self, requests: Iterator[Any]) -> Iterator[Iterator[Any]]:
        held = 0

        def counted() -> Iterator[Any]:
            nonlocal held
            for request in requests:
                self._take(0, size := request.ByteSize())
                held += size
                yield request

        self._take(1, 0)
        try:
            yield counted()
        finally:
            self._take(-1, -held)

    def _take(self, uploads: int, size: int) -> None:
        with self._lock:
            if uploads > self._free_uploads or size > self._free_bytes:
                raise Unavailable("it is busy with other uploads; try again, or run more ingest services")
            self._free_uploads -= uploads
            self._free_bytes -= size
            self._last_active = time.monotonic()
