"""What every call passes through: the check of its token, its share of the server, and errors as gRPC statuses."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event
from typing import Any

import grpc

from benchgate.errors import BenchgateError, InvalidInput
from benchgate.runtime.access import Access
from benchgate.runtime.calls import Call, CallWatch
from benchgate.runtime.permissions import repository_in
from benchgate.runtime.shares import Share, UploadBudget
from benchgate.status_codes import STATUS_CODES
from benchgate.telemetry import SECONDS_BUCKETS, meter

logger = logging.getLogger(__name__)

_MAX_CALLS = 512
# A call needs a thread to send its request, which says whose share it takes, also when all shares are taken.
_SPARE_THREADS = 64
CALL_THREADS = _MAX_CALLS + 2 * _SPARE_THREADS
_BUSY = "it is busy with other calls; try again, or run more services"
# The message travels in a trailer, and clients drop trailers over 8 KiB. Non-ASCII bytes take three each.
_MAX_MESSAGE_BYTES = 2000
_DURATION = meter.create_histogram(
    "benchgate.rpc.duration", "s", "Answering one call", explicit_bucket_boundaries_advisory=SECONDS_BUCKETS
)


class Interceptor(grpc.ServerInterceptor):
    def __init__(self, access: Access, uploads: UploadBudget) -> None:
        self._access = access
        self._uploads = uploads
        self._threads = Share(_MAX_CALLS + _SPARE_THREADS, _BUSY)  # from a call's start
        self._calls = Share(_MAX_CALLS, _BUSY)  # from its first request
        self._watch = CallWatch()
        self._readers = ThreadPoolExecutor(CALL_THREADS, "reading")

    def intercept_service(self, continuation: Callable[..., Any], handler_call_details: Any) -> Any:
        if (handler := continuation(handler_call_details)) is None:
            return None
        name = handler_call_details.method
        is_probe = name.startswith("/grpc.health.")  # it carries no token, and learns nothing from the answer
        method = handler.unary_unary or handler.unary_stream or handler.stream_unary or handler.stream_stream

        @contextmanager
        def answering(
            requests: Iterator[Any], context: grpc.ServicerContext
        ) -> Iterator[tuple[Call, Any, Any]]:
            with _as_status(name, context), self._running(context, is_probe) as call:
                if handler.request_streaming:
                    admitted = self._access.admit(name, self._received(call, requests), context)
                    with self._uploads.holding(call, self._measured(call, admitted)) as counted:
                        yield (
                            call,
                            admitted,
                            method(admitted if handler.response_streaming else counted, context),
                        )
                else:
                    request = _only_request(call, requests)
                    request = request if is_probe else self._access.admit(name, request, context)
                    call.repository = repository_in(request)
                    self._calls.take(call, 1)
                    yield call, request, method(request, context)

        def answer(requests: Iterator[Any], context: grpc.ServicerContext) -> Any:
            with answering(requests, context) as (_, _, response):
                return response

        def stream(requests: Iterator[Any], context: grpc.ServicerContext) -> Iterator[Any]:
            with answering(requests, context) as (call, request, responses):
                if is_probe:
                    with call.waiting(context.cancel):  # its waits are the library's
                        yield from responses
                    return
                for response in responses:
                    self._access.admit(name, request, context)  # it ends when its token or allowance does
                    with call.waiting(context.cancel):  # no status can reach a caller that does not read
                        yield response

        # Every request is read as a stream. gRPC would wait for a single one for ever, before any token is checked.
        return handler._replace(request_streaming=True, stream_unary=answer, stream_stream=stream)

    @contextmanager
    def _running(self, context: grpc.ServicerContext, is_probe: bool) -> Iterator[Call]:
        def caller() -> str:
            token = None if is_probe else self._access.caller(context)
            return token.id if token and token.id else context.peer().rpartition(":")[0]

        call = Call(context, caller())
        try:
            self._threads.take(call, 1)
            with self._watch.watching(call, caller):
                yield call
        finally:
            self._calls.release(call)
            self._threads.release(call)

    def _measured(self, call: Call, requests: Iterator[Any]) -> Iterator[tuple[Any, int]]:
        for index, request in enumerate(requests):
            call.repository = call.repository or repository_in(request)  # commits may come first
            if index == 0:
                self._calls.take(call, 1)
            call.credit(size := request.ByteSize())
            yield request, size

    def _received(self, call: Call, requests: Iterator[Any]) -> Iterator[Any]:
        """Yields the requests, read on another thread so that this one can answer a stalled caller with a status."""
        while True:
            woken = Event()
            with call.receiving(woken.set):
                reading = self._readers.submit(next, requests, None)
                reading.add_done_callback(lambda _, woken=woken: woken.set())  # type: ignore[misc]
                woken.wait()
            if (request := reading.result()) is None:
                return
            yield request


def _only_request(call: Call, requests: Iterator[Any]) -> Any:
    with call.receiving(call.context.cancel):
        request = next(requests, None)
    if request is None:
        raise InvalidInput("the call has no request; send one")
    call.credit(request.ByteSize())
    return request


@contextmanager
def _as_status(method: str, context: grpc.ServicerContext) -> Iterator[None]:
    """Times a call, and turns its error into a gRPC status."""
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
