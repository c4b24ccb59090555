"""From a stored run to its verdict, and asking again."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np

from benchgate.client import Client
from benchgate.model.reports import Report
from benchmarks.speed import floors
from benchmarks.speed.figures import Cost, Floor, seconds, show, show_times
from benchmarks.speed.stage import Server, opened, serving
from benchmarks.speed.suite import Suite, submit

_CLIENTS = 20
REPEAT_CHECKS = 25


def measure(folder: Path) -> None:
    for series, commits in [(1000, 100), (10_000, 1000)]:
        _measure_suite(folder, Suite(series), commits)


def verdict_times(client: Client, suite: Suite, count: int) -> list[float]:
    """For each of so many new pull requests, the seconds from its stored run to its verdict."""
    comparisons = (submit(client, suite.run("feature")) for _ in range(count))
    return [seconds(partial(client.check, each)) for each in comparisons]


def new_check(client: Client, suite: Suite) -> Callable[[], Report]:
    return partial(client.check, submit(client, suite.run("feature")))


def size_of(report: Report) -> int:
    return sum(each.ByteSize() for each in (report.summary, *report.rows))


def _measure_suite(folder: Path, suite: Suite, commits: int) -> None:
    with serving(folder) as server:
        suite.load(server.client, commits)
        server.settle()
    with opened(folder) as database:
        run, window = (floors.read_runs(database, suite.repository, count) for count in (1, 100))
    # A new process, so that the first verdict reads everything from the store.
    with serving(folder) as server:
        first = server.cost(lambda: new_check(server.client, suite)())
        times = verdict_times(server.client, suite, 9)
        answer = floors.call(size_of(new_check(server.client, suite)()))
        work = f"Stored run to verdict, {len(suite.names):,} series x {commits:,} commits"
        show_times(work, times, server.peak, run + answer)
        show("  the first upload and its check after a start", first, window + answer)
        if len(suite.names) == 1000:
            _repeat_checks(server, suite)


def _repeat_checks(server: Server, suite: Suite) -> None:
    comparison = submit(server.client, suite.run("feature"))
    size = size_of(server.client.check(comparison))
    alone = server.cost(partial(server.client.check, comparison), REPEAT_CHECKS)
    show("  repeat check", alone, floors.call(size))
    with ExitStack() as stack:
        clients = [stack.enter_context(Client(server.address)) for _ in range(_CLIENTS)]
        together = _p99([partial(client.check, comparison) for client in clients])
        bare = _p99([stack.enter_context(floors.caller(size)) for _ in clients])
    floor = Floor("as many bare gRPC calls at once", Cost(bare))
    show(f"  the same from {_CLIENTS} clients at once, p99", Cost(together, server.peak), floor)


def _p99(callers: list[Callable[[], object]]) -> float:
    with ThreadPoolExecutor(len(callers)) as pool:
        times = pool.map(lambda call: [seconds(call) for _ in range(REPEAT_CHECKS)], callers)
        return float(np.quantile(list(times), 0.99))
