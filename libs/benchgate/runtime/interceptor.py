"""What every call passes through: its token is checked, and what it raises becomes a gRPC status."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import grpc

from benchgate.errors import BenchgateError
from benchgate.runtime.access import Access
from benchgate.runtime.uploads import UploadBudget
from benchgate.status_codes import STATUS_CODES
from benchgate.telemetry import SECONDS_BUCKETS, meter

logger = logging.getLogger(__name__)

# The message travels in a trailer, and clients drop trailers over 8 KiB. Non-ASCII bytes take three each.
_MAX_MESSAGE_BYTES = 2000
_DURATION = meter.create_histogram(
    "benchgate.rpc.duration", "s", "Answering one call", explicit_bucket_boundaries_advisory=SECONDS_BUCKETS
)


class Interceptor(grpc.ServerInterceptor):
    def __init__(self, access: Access, uploads: UploadBudget) -> None:
        self._access = access
        self._uploads = uploads

    def intercept_service(self, continuation: Callable[..., Any], handler_call_details: Any) -> Any:
        handler = continuation(handler_call_details)
        name = handler_call_details.method
        # Probes carry no token, and learn nothing from the answer.
        if handler is None or name.startswith("/grpc.health."):
            return handler
        kind = "_".join(
            "stream" if streams else "unary"
            for streams in (handler.request_streaming, handler.response_streaming)
        )
        method = getattr(handler, kind)

        def answer(request: Any, context: grpc.ServicerContext) -> Any:
            with _as_status(name, context):
                admitted = self._access.admit(name, request, context)
                if not handler.request_streaming:
                    return method(admitted, context)
                with self._uploads.holding(admitted) as requests:
                    return method(requests, context)

        def stream(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
            with _as_status(name, context):
                for response in method(self._access.admit(name, request, context), context):
                    self._access.caller(context)  # a subscription ends when its token does
                    yield response

        return handler._replace(**{kind: stream if handler.response_streaming else answer})


@contextmanager
def _as_status(method: str, context: grpc.ServicerContext) -> Iterator[None]:
    started, code, message = time.monotonic(), grpc.StatusCode.OK, ""
    try:
        yield
    except BenchgateError as error:
        code = STATUS_CODES.get(type(error), grpc.StatusCode.INTERNAL)
        message = str(error).encode()[:_MAX_MESSAGE_BYTES].decode(errors="ignore")
    except grpc.RpcError:
        code, message = grpc.StatusCode.CANCELLED, "the caller hung up"
    except Exception:
        logger.exception("%s failed", method)
        code, message = grpc.StatusCode.INTERNAL, "the server failed; its log says why"
    _DURATION.record(time.monotonic() - started, {"method": method, "status": code.name})
    if code != grpc.StatusCode.OK:
        context.abort(code, message)
