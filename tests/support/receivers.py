"""A web server and a mail server on loopback that keep what they are sent."""

import email
import email.policy
import json
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

from aiosmtpd.controller import Controller

from tests.support.cluster import free_port


@dataclass
class Post:
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class WebReceiver(ThreadingHTTPServer):
    """`answer` gives each post its status. While `awake` is clear, posts get no answer."""

    request_queue_size = 256  # the usual 5 would drop connections when many teams' posts come at once

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.posts = []
        self.answer = lambda post: 200
        self.awake = Event()
        self.awake.set()
        Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.awake.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        post = Post(self.path, dict(self.headers), self.rfile.read(int(self.headers["content-length"])))
        status = self.server.answer(post)
        self.server.posts.append(post)
        self.server.awake.wait()
        self.send_response(status)
        self.send_header("location", "/elsewhere")
        self.send_header("content-length", "2")
        self.end_headers()
        self.wfile.write(b"ok")

    def log_message(self, *_):
        pass


@contextmanager
def mail_server(**settings):
    """Its port, and the messages with their envelopes' recipients."""
    messages = []

    class Keeper:
        async def handle_DATA(self, server, session, envelope):
            messages.append(
                (envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default))
            )
            return "250 OK"

    controller = Controller(Keeper(), hostname="127.0.0.1", port=free_port(), **settings)
    controller.start()
    try:
        yield controller.port, messages
    finally:
        controller.stop()
