"""Turns what a servicer raises into a gRPC status, in one place."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import grpc

from benchgate.errors import BenchgateError
from benchgate.status_codes import STATUS_CODES

logger = logging.getLogger(__name__)

# The message travels in a trailer, and clients drop trailers over 8 KiB. Non-ASCII bytes take three each.
_MAX_MESSAGE_BYTES = 2000


class ErrorInterceptor(grpc.ServerInterceptor):
    def intercept_service(self, continuation: Callable[..., Any], handler_call_details: Any) -> Any:
        handler = continuation(handler_call_details)
        if handler is None or not handler_call_details.method.startswith("/benchgate."):
            return handler
        kind = "_".join(
            "stream" if streams else "unary"
            for streams in (handler.request_streaming, handler.response_streaming)
        )
        method = getattr(handler, kind)

        def answer(request: Any, context: grpc.ServicerContext) -> Any:
            with _as_status(context):
                return method(request, context)

        def stream(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
            with _as_status(context):
                yield from method(request, context)

        return handler._replace(**{kind: stream if handler.response_streaming else answer})


@contextmanager
def _as_status(context: grpc.ServicerContext) -> Iterator[None]:
    try:
        yield
    except BenchgateError as error:
        message = str(error).encode()[:_MAX_MESSAGE_BYTES].decode(errors="ignore")
        context.abort(STATUS_CODES.get(type(error), grpc.StatusCode.INTERNAL), message)
    except grpc.RpcError:
        raise  # the caller hung up
    except Exception:
        logger.exception("a call failed")
        context.abort(grpc.StatusCode.INTERNAL, "the server failed; its log says why")
