"""nats-server, ClickHouse over HTTP and benchgate's services, as processes on loopback."""

import asyncio
import os
import secrets
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from queue import Queue

import nats

from tests.support.project import BENCHGATE

# Read on import, since each test's environment is cleared of benchgate's variables.
CLICKHOUSE_URL = os.environ.get("BENCHGATE_CLICKHOUSE_URL")
_RUN_COMMAND = "import runpy; runpy.run_module('benchgate_cli', run_name='__main__')"


def free_port():
    """From below the ports that the system hands out, so that it stays free while its server restarts."""
    while True:
        with (
            suppress(OSError),
            socket.create_server(("127.0.0.1", 10_000 + secrets.randbelow(20_000))) as server,
        ):
            return server.getsockname()[1]


def eventually(condition, seconds=60):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return value


@contextmanager
def plain_subscriber(url, subject):
    """What any NATS client sees, with none of benchgate's code."""
    loop, messages = asyncio.new_event_loop(), Queue()
    threading.Thread(target=loop.run_forever, daemon=True).start()

    async def keep(message):
        messages.put(message)

    def call(coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, loop).result()

    connection = call(nats.connect(url))
    call(connection.subscribe(subject, cb=keep))
    call(connection.flush())
    yield messages
    call(connection.close())
    loop.call_soon_threadsafe(loop.stop)


def nats_server():
    program = shutil.which("nats-server", path=f"{os.environ['PATH']}:/usr/sbin")
    assert program, "nats-server is missing; `make test` installs it"
    return program


def _accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Cluster:
    """Each process has a name, and keeps its port when it is started again."""

    def __init__(self, folder):
        self.folder = folder
        self.processes = {}
        self.ports = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for name in list(self.processes):
            self.kill(name)

    def port(self, name):
        return self.ports.setdefault(name, free_port())

    @property
    def nats_url(self):
        return f"nats://127.0.0.1:{self.port('nats')}"

    @property
    def clickhouse_url(self):
        return CLICKHOUSE_URL or f"http://127.0.0.1:{self.port('clickhouse')}?compress=false"

    @property
    def address(self):
        return ",".join(
            f"{name}=127.0.0.1:{self.port(name)}" for name in ("ingest", "analysis", "gate", "alert")
        )

    def start_nats(self, *options):
        program = nats_server()
        port, data = self.port("nats"), self.folder / "nats"
        self.start(
            "nats",
            [program, "--addr", "127.0.0.1", "--port", port, "--jetstream", "--store_dir", data, *options],
        )
        self.wait_for("nats")

    def start_clickhouse(self):
        if not CLICKHOUSE_URL:
            self.start_front()

    def start_front(self):
        front = [sys.executable, "-m", "tests.support.clickhouse_front"]
        self.start("clickhouse", [*front, self.folder / "clickhouse", self.port("clickhouse")])
        self.wait_for("clickhouse")
        return self.port("clickhouse")

    def start_services(self, *names, prelude="", **variables):
        """A name may end in a digit, for a second process of the same service. Each first runs `prelude`."""
        program = [sys.executable, "-c", f"{prelude}\n{_RUN_COMMAND}"] if prelude else BENCHGATE
        urls = {"BENCHGATE_CLICKHOUSE_URL": self.clickhouse_url, "BENCHGATE_NATS_URL": self.nats_url}
        for name in names:
            listen = ["--listen", f"127.0.0.1:{self.port(name)}"]
            self.start(name, [*program, "serve", name.rstrip("0123456789"), *listen], urls | variables)
        for name in names:
            self.wait_for(name)

    def wait_for(self, name):
        process = self.processes[name]
        eventually(lambda: _accepts(self.port(name)) or process.poll() is not None)
        assert process.poll() is None, self.log(name)

    def kill(self, name):
        process = self.processes.pop(name)
        process.kill()
        process.wait()

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def start(self, name, command, variables=None):
        with (self.folder / f"{name}.log").open("ab") as log:
            self.processes[name] = subprocess.Popen(
                [str(word) for word in command], stdout=log, stderr=log, env=os.environ | (variables or {})
            )
