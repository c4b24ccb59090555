"""Carries protobuf events between services. The store is the truth: an event may be lost, late or doubled."""

import time
from collections.abc import Callable, Mapping
from typing import Protocol, TypeVar

from google.protobuf.message import Message
from opentelemetry import propagate
from opentelemetry.trace import SpanKind

from benchgate.telemetry import SECONDS_BUCKETS, meter, tracer

Event = TypeVar("Event", bound=Message)

# A handler that fails this often is not having a bad moment. The sweep still finds its work in the store.
MAX_DELIVERIES = 4
RETRY_DELAY_SECONDS = 0.25

_DURATION = meter.create_histogram(
    "benchgate.event.duration", "s", "Handling one event", explicit_bucket_boundaries_advisory=SECONDS_BUCKETS
)
_LAG = meter.create_gauge("benchgate.consumer.lag", "{event}", "Events waiting behind the one being handled")
SET_ASIDE = meter.create_counter("benchgate.event.set_aside", "{event}", "Events that failed every attempt")


def subject_of(event_type: type[Message]) -> str:
    return str(event_type.DESCRIPTOR.full_name)


class Bus(Protocol):
    is_shared: bool  # other programs can hear it

    def publish(self, event: Message) -> None:
        """Sends the event. It never raises, since the work that the event announces is already stored."""

    def consume(
        self, event_type: type[Event], group: str, handler: Callable[[Event], None], at_once: int = 1
    ) -> None:
        """Gives each event to one of the group's threads, `at_once` to a process, and again if the handler raises."""

    def listen(self, event_type: type[Event], handler: Callable[[Event], None]) -> None:
        """Gives each event to every listener, at most once. The handler must return at once."""

    def leads(self, role: str) -> bool:
        """Whether this process holds the role, as one does at a time. Asking takes a free role, and keeps it."""

    def resign(self, role: str) -> None:
        """Frees the role for other processes, or stops waiting for it."""

    def join(self, group: str) -> Callable[[str], bool]:
        """Shares keys with the group's other processes. Returns the test of whether a key falls to this one.

        For some seconds after a process comes or goes, a key may fall to two of them or to none.
        """

    def is_connected(self) -> bool: ...

    def close(self) -> None:
        """Waits for running handlers to finish, and disconnects."""


def trace_headers() -> dict[str, str]:
    headers: dict[str, str] = {}
    propagate.inject(headers)
    return headers


def handle(
    handler: Callable[[Event], None], event: Event, group: str, headers: Mapping[str, str], lag: int
) -> None:
    """Runs a handler within the publisher's trace, and records the metrics of its group."""
    labels = {"event": event.DESCRIPTOR.name, "group": group}
    _LAG.set(lag, labels)
    started, outcome = time.monotonic(), "failed"
    name = f"{group} {event.DESCRIPTOR.name}"
    try:
        with tracer.start_as_current_span(name, propagate.extract(headers), SpanKind.CONSUMER):
            handler(event)
        outcome = "done"
    finally:
        _DURATION.record(time.monotonic() - started, labels | {"outcome": outcome})
