"""The bus inside one process."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Condition
from typing import Any

from google.protobuf.message import Message
from tenacity import Retrying, stop_after_attempt, wait_fixed

from benchgate.bus import (
    MAX_DELIVERIES,
    RETRY_DELAY_SECONDS,
    SET_ASIDE,
    Event,
    handle,
    subject_of,
    trace_headers,
)

logger = logging.getLogger(__name__)

Handler = Callable[[Any], None]


class LocalBus:
    is_shared = False

    def __init__(self) -> None:
        self._groups: dict[str, dict[str, tuple[ThreadPoolExecutor, Handler]]] = defaultdict(dict)
        self._listeners: dict[str, list[Handler]] = defaultdict(list)
        self._undelivered: Counter[tuple[str, str]] = Counter()
        self._progress = Condition()

    def publish(self, event: Message) -> None:
        # Handlers get their own copy, as they would from the wire.
        event_type, data = type(event), event.SerializeToString()
        for group, (worker, handler) in self._groups[subject_of(event_type)].items():
            with self._progress:
                self._undelivered[subject_of(event_type), group] += 1
            worker.submit(self._deliver, handler, event_type.FromString(data), group, trace_headers())
        for listener in self._listeners[subject_of(event_type)]:
            listener(event_type.FromString(data))

    def consume(
        self, event_type: type[Event], group: str, handler: Callable[[Event], None], at_once: int = 1
    ) -> None:
        self._groups[subject_of(event_type)].setdefault(group, (ThreadPoolExecutor(at_once, group), handler))

    def listen(self, event_type: type[Event], handler: Callable[[Event], None]) -> None:
        self._listeners[subject_of(event_type)].append(handler)

    def leads(self, role: str) -> bool:
        return True

    def resign(self, role: str) -> None:
        pass

    def join(self, group: str) -> Callable[[str], bool]:
        return lambda key: True

    def is_connected(self) -> bool:
        return True

    def drain(self) -> None:
        """Waits for every event to be handled, including those that handlers publish."""
        with self._progress:
            self._progress.wait_for(lambda: not self._undelivered.total())

    def close(self) -> None:
        self.drain()
        for groups in self._groups.values():
            for worker, _ in groups.values():
                worker.shutdown()
        self._groups.clear()

    def _deliver(self, handler: Handler, event: Message, group: str, headers: dict[str, str]) -> None:
        subject = subject_of(type(event))
        retrying = Retrying(
            stop=stop_after_attempt(MAX_DELIVERIES), wait=wait_fixed(RETRY_DELAY_SECONDS), reraise=True
        )
        try:
            retrying(handle, handler, event, group, headers, self._undelivered[subject, group] - 1)
        except Exception:
            logger.exception("set aside a %s", subject)
            SET_ASIDE.add(1, {"group": group})
        finally:
            with self._progress:
                self._undelivered[subject, group] -= 1
                self._progress.notify_all()
