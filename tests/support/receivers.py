"""A web server and a mail server on loopback that keep what they are sent."""

import email
import email.policy
import json
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Event

from aiosmtpd.controller import Controller

from tests.support.cluster import free_port
from tests.support.loopback import LoopbackServer, QuietHandler


@dataclass
class Post:
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class WebReceiver(LoopbackServer):
    """`answer` gives each post its status. While `awake` is clear, posts get no answer."""

    def __init__(self):
        super().__init__(_Handler)
        self.posts = []
        self.answer = lambda post: 200
        self.awake = Event()
        self.awake.set()

    def __exit__(self, *_):
        self.awake.set()
        super().__exit__()


class _Handler(QuietHandler):
    def do_POST(self):
        post = Post(self.path, dict(self.headers), self.read_body())
        status = self.server.answer(post)
        self.server.posts.append(post)
        self.server.awake.wait()
        self.reply(status, b"ok", {"location": "/elsewhere"})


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
