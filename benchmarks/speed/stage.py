"""benchgate as users start it: a server, and commands."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchgate.client import Client
from benchgate.store import Database
from benchmarks.speed.figures import Cost, peak_megabytes, process_cost, seconds

BENCHGATE = str(Path(sys.executable).with_name("benchgate"))


@dataclass
class Server:
    client: Client
    address: str
    process: psutil.Process

    @property
    def peak(self) -> int:
        return peak_megabytes(self.process.pid)

    def cost(self, work: Callable[[], object], repeats: int = 1) -> Cost:
        return Cost(seconds(work, repeats), self.peak)

    def settle(self) -> None:
        """Waits for analysis and merges that earlier work started."""
        while self.process.cpu_percent(0.5) > 10:
            pass


@contextmanager
def serving(folder: Path, **variables: str) -> Iterator[Server]:
    serve = [BENCHGATE, "serve", "--listen", "127.0.0.1:0", "--data", str(folder)]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True, env=os.environ | variables) as process:
        try:
            assert process.stdout
            address = process.stdout.readline().split()[-1]
            with Client(address) as client:
                yield Server(client, address, psutil.Process(process.pid))
        finally:
            process.terminate()


def opened(folder: Path) -> closing[Database]:
    """The folder's store, while no server holds it."""
    return closing(Database.embedded(folder / "clickhouse"))


def command(folder: Path, *words: object) -> Cost:
    return process_cost(folder, BENCHGATE, *words)


def git(folder: Path, *words: str, stdin: str = "") -> None:
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.com"]
    subprocess.run(
        ["git", *identity, *words], cwd=folder, input=stdin, text=True, check=True, capture_output=True
    )
