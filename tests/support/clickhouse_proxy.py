"""What the HTTP front lacks, put before it: TLS, a password, scripted failures and a record of requests."""

import base64
import ssl
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlsplit

from tests.support.clickhouse_front import read_body


def exception(code, name):
    """A fault: the answer with which ClickHouse reports an error."""
    return lambda handler: handler.reply(500, f"Code: {code}. DB::Exception: Sorry. ({name})".encode(), code)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        proxy, body = self.server, read_body(self)
        options = dict(parse_qsl(urlsplit(self.path).query))
        request = options.get("query", "").encode() + body
        proxy.requests.append((request, options))
        given = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        if proxy.credentials not in (None, given):
            exception(516, "AUTHENTICATION_FAILED")(self)
        elif fault := proxy.fault(request):
            fault(self)
        else:
            front = HTTPConnection("127.0.0.1", proxy.front_port)
            front.request("POST", self.path, body)
            answer = front.getresponse()
            self.reply(answer.status, answer.read(), answer.headers["X-ClickHouse-Exception-Code"])
            front.close()

    def reply(self, status, body, code=None):
        self.send_response(status)
        if code:
            self.send_header("X-ClickHouse-Exception-Code", str(code))
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def proxy_to(front_port, credentials=None, certificate=None):
    """Set the proxy's `fault` to a function from a request to None, or to a function that answers it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        proxy.front_port, proxy.credentials, proxy.requests = front_port, credentials, []
        proxy.fault = lambda request: None
        proxy.address = f"127.0.0.1:{proxy.server_port}"
        if certificate:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            certificate.configure_cert(context)
            proxy.socket = context.wrap_socket(proxy.socket, server_side=True)
        Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
