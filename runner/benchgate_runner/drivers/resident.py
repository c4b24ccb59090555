"""A session in which one process of the harness stays, and times a batch whenever it is asked.

The process finds two named pipes in `BENCHGATE_REQUESTS` and `BENCHGATE_REPLIES`, which carry lines of JSON:

    {"names": [...], "seed": 1}                     first, and with no reply
    {"name": "a", "iterations": 0, "repeats": 0}    set this benchmark up; the reply is {}
    {"name": "a", "iterations": 50, "repeats": 5}   the reply has the fields of `Reply`

It ends at the end of the requests. One that was started to count or to profile does that in place of timing.
"""

import os
import selectors
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from io import FileIO
from pathlib import Path

import msgspec

from benchgate.formats.model import Result
from benchgate.formats.results import SECONDS, measured
from benchgate_runner.drivers.driver import DriverError, Site, Turn, failure_of
from benchgate_runner.processes import TICK_SECONDS, started, wait_for

_LEAVING_SECONDS = 30  # for tear-downs


class CommandRun(msgspec.Struct):
    status: int
    in_setup: bool = False
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    peak_bytes: float = 0.0
    left_running: int = 0


class Reply(msgspec.Struct):
    seconds: list[float] = []  # of one iteration, for each repeat
    cpu_seconds: list[float] = []  # the same in CPU time, of all threads
    waited: bool | None = None
    instructions: list[float] = []  # of one iteration, in each count
    profile: msgspec.Raw = msgspec.field(default_factory=msgspec.Raw)  # in the harness's own form
    calls: int = 0  # that the profile is of
    toolchain: dict[str, str] = {}
    runs: list[CommandRun] = []  # of a timed command
    is_spent: bool = False  # the benchmark may not run again in this process
    error: str = ""  # the benchmark is absent, skipped or broken


def only_time(name: str, seconds: list[float]) -> list[Result]:
    return [measured(name, "time", SECONDS, samples=seconds)]


AsResults = Callable[[str, list[float]], list[Result]]


@contextmanager
def resident_session(
    site: Site,
    command: Sequence[str],
    names: Sequence[str],
    seed: int,
    as_results: AsResults = only_time,
    **variables: str,
) -> Iterator["ResidentSession"]:
    """Starts the command. `as_results` makes a benchmark's metrics from its seconds."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=site.scratch)))
        pipes = {f"BENCHGATE_{name}": str(folder / name) for name in ("REQUESTS", "REPLIES")}
        for path in pipes.values():
            os.mkfifo(path)
        # A pipe that is open both ways never waits for its other end.
        requests, replies = (
            stack.enter_context(FileIO(os.open(path, os.O_RDWR | os.O_NONBLOCK), "r+"))
            for path in pipes.values()
        )
        log = stack.enter_context((folder / "log").open("w+b"))
        process = stack.enter_context(
            started(command, site.folder, {**site.environment, **variables, **pipes}, log)
        )
        first = msgspec.json.encode({"names": names, "seed": seed}) + b"\n"
        # With the names, the process can load its benchmarks while the other side's does.
        first = first[requests.write(first) :]
        session = ResidentSession(site, process, requests, replies, folder / "log", as_results, first)
        yield session
        session.leave()
        if session.has_answered:
            wait_for(process, _LEAVING_SECONDS)


class ResidentSession:
    def __init__(
        self,
        site: Site,
        process: subprocess.Popen[bytes],
        requests: FileIO,
        replies: FileIO,
        log: Path,
        as_results: AsResults,
        unsent: bytes,
    ) -> None:
        self._site, self._process, self._requests, self._replies = site, process, requests, replies
        self._log, self._as_results, self._unsent = log, as_results, unsent
        self.has_answered = False

    @property
    def printed(self) -> str:
        return self._log.read_text(errors="replace")

    def enter(self, name: str) -> None:
        self.ask(name, 0, 0)

    def turn(self, name: str, iterations: int, repeats: int) -> Turn:
        reply = self.ask(name, iterations, repeats)
        return Turn(self._as_results(name, reply.seconds), reply.cpu_seconds, reply.waited)

    def leave(self) -> None:
        if self.has_answered:  # otherwise it may not have opened the pipe yet, and is ended by force
            self._requests.close()

    def ask(self, name: str, iterations: int, repeats: int) -> Reply:
        self._unsent += (
            msgspec.json.encode({"name": name, "iterations": iterations, "repeats": repeats}) + b"\n"
        )
        line, self.has_answered = b"", False
        with selectors.SelectSelector() as selector:
            selector.register(self._requests, selectors.EVENT_WRITE)
            selector.register(self._replies, selectors.EVENT_READ)
            while not line.endswith(b"\n"):
                if self._site.watchdog:
                    self._site.watchdog()
                status = self._process.poll()
                ready = [key.fileobj for key, _ in selector.select(TICK_SECONDS if status is None else 0)]
                if self._replies in ready:
                    line += self._replies.read(1 << 16)
                elif status is not None:
                    raise failure_of(self._process.args, status, self._log.read_bytes())  # type: ignore[arg-type]
                elif self._requests in ready:
                    self._unsent = self._unsent[self._requests.write(self._unsent) :]
                    if not self._unsent:
                        selector.unregister(self._requests)
        self.has_answered = True
        reply = msgspec.json.decode(line, type=Reply)
        if reply.error:
            raise DriverError(reply.error)
        return reply
