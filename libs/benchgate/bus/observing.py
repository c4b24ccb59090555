"""Carries a trace across either bus, and measures its consumers."""

import time
from collections.abc import Callable, Mapping

from opentelemetry import propagate
from opentelemetry.trace import SpanKind

from benchgate.bus import Event
from benchgate.telemetry import SECONDS_BUCKETS, meter, tracer

_DURATION = meter.create_histogram(
    "benchgate.event.duration", "s", "Handling one event", explicit_bucket_boundaries_advisory=SECONDS_BUCKETS
)
_LAG = meter.create_gauge("benchgate.consumer.lag", "{event}", "Events waiting behind the one being handled")
SET_ASIDE = meter.create_counter("benchgate.event.set_aside", "{event}", "Events that failed every attempt")


def trace_headers() -> dict[str, str]:
    headers: dict[str, str] = {}
    propagate.inject(headers)
    return headers


def handle(
    handler: Callable[[Event], None], event: Event, group: str, headers: Mapping[str, str], lag: int
) -> None:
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
