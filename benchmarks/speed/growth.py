"""What should leave a check's cost alone: its repository's age, other repositories, and other work."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

from benchgate.client.history import HistoryClient
from benchgate.v1.trend_pb2 import Watch
from benchmarks.speed import floors
from benchmarks.speed.checks import new_check, size_of, verdict_times
from benchmarks.speed.figures import Cost, Floor, show, show_times, usual
from benchmarks.speed.stage import Server, command, opened, serving
from benchmarks.speed.suite import Suite, submit

_OTHER_REPOSITORIES = 300
_SWEEP_SECONDS = 30


def measure(folder: Path) -> None:
    for commits in (100, 5000, 50_000):
        _at_age(folder / str(commits), commits)
    with serving(folder / "shared") as server:
        own = Suite(1000)
        own.load(server.client, 100)
        alone = Floor(
            "the same, alone in the store", Cost(median(verdict_times(server.client, own, 15)), server.peak)
        )
        large = Suite(5000)
        times = _meanwhile(server, own, partial(large.load, server.client, 600))
        show_times("Verdict on 1,000 series during an import of 3 million points", times, server.peak, alone)
        scan = partial(HistoryClient(server.client).scan, Watch(repository=large.repository))
        show_times("  during a full scan of them", _meanwhile(server, own, scan), server.peak, alone)
        for _ in range(_OTHER_REPOSITORIES):
            other = Suite(100)
            other.load(server.client, 200)
            HistoryClient(server.client).scan(Watch(repository=other.repository))
        server.settle()
        times = []
        while sum(times) < _SWEEP_SECONDS:
            times += verdict_times(server.client, own, 1)
        show_times(
            f"  beside {_OTHER_REPOSITORIES} other repositories, 9 million points", times, server.peak, alone
        )


def _at_age(folder: Path, commits: int) -> None:
    suite = Suite(20)
    with serving(folder) as server:
        suite.load(server.client, commits)
        HistoryClient(server.client).scan(Watch(repository=suite.repository))
        times = []
        for _ in range(40):
            submit(server.client, suite.run())  # so that the watcher has work
            times += verdict_times(server.client, suite, 1)
        peak, answer = server.peak, floors.call(size_of(new_check(server.client, suite)()))
    with opened(folder) as database:
        floor = floors.read_runs(database, suite.repository, 1) + answer
    show_times(f"Verdict on 20 series x {commits:,} commits, as main moves on", times, peak, floor)
    floor = floors.python(folder, floors.calling(), floors.querying(folder), repeats=3)
    show("  `benchgate check` on the embedded store", embedded_check(folder, suite), floor)


def embedded_check(folder: Path, suite: Suite) -> Cost:
    words = ("check", "--data", ".", "--repo", suite.repository, "--commit", suite.tip, "--branch", "main")
    return usual(partial(command, folder, *words), 3)


def _meanwhile(server: Server, suite: Suite, work: Callable[[], object]) -> list[float]:
    with ThreadPoolExecutor(1) as pool:
        busy, times = pool.submit(work), verdict_times(server.client, suite, 1)
        while not busy.done():
            times += verdict_times(server.client, suite, 1)
        busy.result()
    return times
