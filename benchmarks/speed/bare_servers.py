"""A gRPC server and a web server that do nothing but send as many bytes as they are asked for."""

import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Thread
from wsgiref.types import StartResponse, WSGIEnvironment

import grpc
from cheroot.wsgi import Server

from benchgate.model.limits import PART_BYTES

METHOD = "/bare/Send"


def addresses() -> list[str]:
    """Of gRPC and of HTTP. Like benchgate's, they are in a process of their own, which ends with this one."""
    return _started()[1]


@cache
def _started() -> tuple[subprocess.Popen[str], list[str]]:
    pipe = subprocess.PIPE
    process = subprocess.Popen([sys.executable, "-m", __name__], stdin=pipe, stdout=pipe, text=True)
    assert process.stdout
    return process, process.stdout.readline().split()


def _send(request: bytes, _: grpc.ServicerContext) -> Iterator[bytes]:
    for left in range(int(request), 0, -PART_BYTES):
        yield bytes(min(left, PART_BYTES))


def _page(request: WSGIEnvironment, start_response: StartResponse) -> list[bytes]:
    size = request["PATH_INFO"][1:]
    start_response("200 OK", [("Content-Length", size)])
    return [bytes(int(size))]


if __name__ == "__main__":
    handler = grpc.method_handlers_generic_handler(
        "bare", {"Send": grpc.unary_stream_rpc_method_handler(_send)}
    )
    calls = grpc.server(ThreadPoolExecutor(32), [handler])
    port = calls.add_insecure_port("127.0.0.1:0")
    calls.start()
    pages = Server(("127.0.0.1", 0), _page)
    pages.prepare()
    Thread(target=pages.serve).start()
    print(f"127.0.0.1:{port} 127.0.0.1:{pages.bind_addr[1]}", flush=True)
    sys.stdin.read()
    pages.stop()
