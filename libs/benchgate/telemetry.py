"""Traces and metrics over OTLP, and structured logs. OpenTelemetry's standard variables configure them."""

import logging
import os
import sys
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from typing import Any

from opentelemetry import metrics, trace

from benchgate import __version__

# Until `exporting` installs the SDK, what these make costs next to nothing and goes nowhere.
tracer = trace.get_tracer("benchgate", __version__)
meter = metrics.get_meter("benchgate", __version__)

SECONDS_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60)


@contextmanager
def exporting() -> Iterator[None]:
    """Exports traces and metrics to OTEL_EXPORTER_OTLP_ENDPOINT during the block, and flushes at its end."""
    from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.instrumentation.grpc import GrpcInstrumentorClient, GrpcInstrumentorServer, filters
    from opentelemetry.sdk.metrics import MeterProvider
    from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    # A collector that is down must not hold a CI job for the default ten seconds a signal.
    os.environ.setdefault("OTEL_EXPORTER_OTLP_TIMEOUT", "2")
    resource = Resource.create({"service.name": os.environ.get("OTEL_SERVICE_NAME", "benchgate")})
    spans = TracerProvider(resource=resource)
    spans.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    figures = MeterProvider([PeriodicExportingMetricReader(OTLPMetricExporter())], resource)
    trace.set_tracer_provider(spans)
    metrics.set_meter_provider(figures)
    instrumentors: list[Any] = [GrpcInstrumentorClient, GrpcInstrumentorServer]
    for instrumentor in instrumentors:
        instrumentor(filter_=filters.negate(filters.health_check())).instrument()
    try:
        yield
    finally:
        spans.shutdown()
        figures.shutdown()


def log_as_a_service() -> None:
    """Logs one JSON object a line, or plain lines on a terminal. Tracebacks omit variables, which may be secrets."""
    import structlog

    renderer = structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer()
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processor=renderer,
            foreign_pre_chain=[
                structlog.processors.TimeStamper("iso"),
                structlog.stdlib.add_log_level,
                structlog.stdlib.add_logger_name,
                structlog.processors.format_exc_info,
                _add_trace_id,
            ],
        )
    )
    logging.basicConfig(handlers=[handler], force=True)
    for package in (
        "benchgate",
        "benchgate_ingest",
        "benchgate_analysis",
        "benchgate_gate",
        "benchgate_alert",
        "benchgate_runner",
    ):
        logging.getLogger(package).setLevel(logging.INFO)


def _add_trace_id(_logger: Any, _method: str, entry: MutableMapping[str, Any]) -> MutableMapping[str, Any]:
    if trace_id := trace.get_current_span().get_span_context().trace_id:
        entry["trace_id"] = trace.format_trace_id(trace_id)
    return entry
