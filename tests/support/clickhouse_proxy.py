"""What the HTTP front lacks, put before it: TLS, a password, scripted failures and a record of requests."""

import base64
from contextlib import contextmanager
from http.client import HTTPConnection
from urllib.parse import parse_qsl, urlsplit

from tests.support.loopback import LoopbackServer, QuietHandler

_CODE = "X-ClickHouse-Exception-Code"


def exception(code, name):
    """A fault: the answer with which ClickHouse reports an error."""
    return lambda handler: handler.reply(
        500, f"Code: {code}. DB::Exception: Sorry. ({name})".encode(), {_CODE: code}
    )


class Handler(QuietHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        proxy, body = self.server, self.read_body()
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
            self.reply(answer.status, answer.read(), {_CODE: answer.headers[_CODE]})
            front.close()


@contextmanager
def proxy_to(front_port, credentials=None, certificate=None):
    """Set the proxy's `fault` to a function from a request to None, or to a function that answers it."""
    with LoopbackServer(Handler, certificate) as proxy:
        proxy.front_port, proxy.credentials, proxy.requests = front_port, credentials, []
        proxy.fault = lambda request: None
        yield proxy
