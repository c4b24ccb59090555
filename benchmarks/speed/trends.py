"""Scans, one series' history, the list of benchmarks and export, through gRPC and the command line."""

from functools import partial
from pathlib import Path

from benchgate.client.history import HistoryClient
from benchgate.v1.history_pb2 import ListBenchmarksRequest, ListSeriesRequest
from benchgate.v1.trend_pb2 import Watch
from benchmarks.speed.stage import (
    Server,
    Suite,
    command,
    duration,
    seconds,
    serving,
    show,
    show_command,
    submit,
)
from benchmarks.trend_speed import history, run_ruptures

# ruptures takes each series alone, so its time for this many is scaled up.
_PEER_SERIES = 200


def measure(folder: Path) -> None:
    for series, commits in [(1000, 100), (10_000, 1000)]:
        suite = Suite(series)
        with serving(folder / str(series)) as server:
            suite.load(server.client, commits)
            HistoryClient(server.client).scan(Watch(repository=suite.repository))  # compiles the kernels
            server.settle()
        # A new process, so that the scan reads everything from the store.
        with serving(folder / str(series)) as server:
            _measure_suite(server, suite, commits, folder)


def _measure_suite(server: Server, suite: Suite, commits: int, folder: Path) -> None:
    client, watch = HistoryClient(server.client), Watch(repository=suite.repository)
    size = f"{len(suite.names):,} series x {commits:,} commits"
    values = history(commits, _PEER_SERIES, steps=0)
    peer = seconds(partial(run_ruptures, values)) * len(suite.names) / _PEER_SERIES
    # Other settings make it a scan of everything.
    full = seconds(
        partial(client.scan, Watch(repository=suite.repository, settings={"text": 'ignore = ["-"]'}))
    )
    show(
        f"Full scan after a start, {size}",
        duration(full),
        f"ruptures {duration(peer)}; peak {server.peak_memory()}",
    )
    submit(server.client, suite.run(imported=True))
    show("  after one more run", duration(seconds(partial(client.scan, watch))))
    show("  with nothing new", duration(seconds(partial(client.scan, watch), repeats=9)))
    one = ListSeriesRequest(watch=watch, name=suite.names[7])
    show("  one series' history", duration(seconds(partial(client.series, one), repeats=21)))
    page = ListBenchmarksRequest(watch=watch, search="case_1")
    show("  a page of benchmarks, searched", duration(seconds(partial(client.benchmarks, page), repeats=9)))

    def by_command(work: str, *words: str) -> None:
        where = ("--server", server.address, "--repo", suite.repository)
        show_command(work, lambda: command(folder, *words, *where), repeats=3)

    by_command("  `benchgate scan`", "scan")
    by_command("  `benchgate history`", "history", suite.names[7])
    patterns = ["*/module1/*", "*/module2/*", "*/module3/*", "*/module4/*", "*/module5/*"]
    results = f"{len(suite.names) * commits // 10:,} results"
    show(f"  export of {results}", duration(seconds(lambda: sum(1 for _ in client.export(watch, patterns)))))
    options = [f"--benchmark={each}" for each in patterns]
    by_command("  the same by `benchgate export`", "export", "out.csv", *options)
