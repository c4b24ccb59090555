"""The HTTP side of the stand-ins for the forges' APIs."""

import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit


class JsonApi:
    """A subclass has `answer(method, path, query, body, token)`, which gives a status, a body and headers."""

    def __init__(self):
        self._ids = itertools.count(1)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.api = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def page(self, path, query, items):
        size, page = min(int(query.get("perpage", 30)), 100), int(query.get("page", 1))
        link = f'<{self.url}{path}?{urlencode(query | {"page": page + 1})}>; rel="next"'
        return 200, items[(page - 1) * size : page * size], {"Link": link} if len(items) > page * size else {}


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        address = urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        token = self.headers.get("PRIVATE-TOKEN") or self.headers.get("Authorization", "").partition(" ")[2]
        status, answer, headers = self.server.api.answer(
            self.command, address.path, dict(parse_qsl(address.query)), body, token
        )
        content = b"" if answer is None else json.dumps(answer).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = respond

    def log_message(self, *_):
        pass
