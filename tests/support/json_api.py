"""The HTTP side of the stand-ins for the forges' APIs."""

import itertools
import json
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.support.loopback import LoopbackServer, QuietHandler


class JsonApi(LoopbackServer):
    """A subclass has `answer(method, path, query, body, token)`, which gives a status, a body and headers."""

    def __init__(self):
        super().__init__(_Handler)
        self._ids = itertools.count(1)

    def page(self, path, query, items):
        size, page = min(int(query.get("perpage", 30)), 100), int(query.get("page", 1))
        link = f'<{self.url}{path}?{urlencode(query | {"page": page + 1})}>; rel="next"'
        return 200, items[(page - 1) * size : page * size], {"Link": link} if len(items) > page * size else {}


class _Handler(QuietHandler):
    def respond(self):
        address = urlsplit(self.path)
        body = json.loads(self.read_body() or "{}")
        token = self.headers.get("PRIVATE-TOKEN") or self.headers.get("Authorization", "").partition(" ")[2]
        status, answer, headers = self.server.answer(
            self.command, address.path, dict(parse_qsl(address.query)), body, token
        )
        content = b"" if answer is None else json.dumps(answer).encode()
        self.reply(status, content, {"Content-Type": "application/json", **headers})

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = respond
