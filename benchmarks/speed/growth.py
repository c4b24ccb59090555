"""What should leave a check's cost alone: its repository's age, other repositories, and other work."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchgate.client.history import HistoryClient
from benchgate.v1.trend_pb2 import Watch
from benchmarks.speed.stage import (
    Server,
    Suite,
    command,
    serving,
    show_command,
    show_times,
    submit,
    verdict_times,
)

_OTHER_REPOSITORIES = 300
_SWEEP_SECONDS = 30


def measure(folder: Path) -> None:
    for commits in (100, 5000, 50_000):
        _at_age(folder / str(commits), commits)
    with serving(folder / "shared") as server:
        own = Suite(1000)
        own.load(server.client, 100)
        show_times("Verdict on 1,000 series, alone in the store", verdict_times(server.client, own, 15))
        large = Suite(5000)
        _meanwhile(server, own, "an import of 3 million points", partial(large.load, server.client, 600))
        scan = partial(HistoryClient(server.client).scan, Watch(repository=large.repository))
        _meanwhile(server, own, "a full scan of them", scan)
        for _ in range(_OTHER_REPOSITORIES):
            other = Suite(100)
            other.load(server.client, 200)
            HistoryClient(server.client).scan(Watch(repository=other.repository))
        server.settle()
        times: list[float] = []
        while sum(times) < _SWEEP_SECONDS:
            times += verdict_times(server.client, own, 1)
        show_times(f"  beside {_OTHER_REPOSITORIES} other repositories, 9 million points", times)


def _at_age(folder: Path, commits: int) -> None:
    suite = Suite(20)
    with serving(folder) as server:
        suite.load(server.client, commits)
        HistoryClient(server.client).scan(Watch(repository=suite.repository))
        times = []
        for _ in range(40):
            submit(server.client, suite.run())  # so that the watcher has work
            times += verdict_times(server.client, suite, 1)
        memory = server.peak_memory()
    show_times(f"Verdict on 20 series x {commits:,} commits, as main moves on", times, f"; peak {memory}")
    words = ("check", "--data", ".", "--repo", suite.repository, "--commit", suite.tip, "--branch", "main")
    show_command("  `benchgate check` on the embedded store", lambda: command(folder, *words), repeats=3)


def _meanwhile(server: Server, suite: Suite, name: str, work: Callable[[], object]) -> None:
    with ThreadPoolExecutor(1) as pool:
        busy, times = pool.submit(work), verdict_times(server.client, suite, 1)
        while not busy.done():
            times += verdict_times(server.client, suite, 1)
        busy.result()
    show_times(f"  during {name}", times)
