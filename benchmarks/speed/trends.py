"""Scans, one series' history, the list of benchmarks and export, through gRPC and the command line."""

import csv
from functools import partial
from pathlib import Path

from benchgate.client.history import HistoryClient
from benchgate.stats.trend.compiled.loading import CACHE
from benchgate.v1.history_pb2 import ListBenchmarksRequest, ListSeriesRequest
from benchgate.v1.trend_pb2 import Watch
from benchmarks.speed import floors
from benchmarks.speed.figures import Cost, Floor, duration, seconds, show, usual
from benchmarks.speed.stage import Server, command, opened, serving
from benchmarks.speed.suite import Suite, submit
from benchmarks.trend_speed import history, run_ruptures

# ruptures takes each series alone, so its time for this many is scaled up.
_PEER_SERIES = 200


def measure(folder: Path) -> None:
    _measure_first_use(folder, 1000, 100)
    for series, commits in [(1000, 100), (10_000, 1000)]:
        suite, data = Suite(series), folder / str(series)
        with serving(data) as server:
            suite.load(server.client, commits)
            HistoryClient(server.client).scan(Watch(repository=suite.repository))
            server.settle()
        with opened(data) as database:
            run = floors.read_runs(database, suite.repository, 1)
            one, tenth = (
                floors.read_series(database, suite.repository, count) for count in (1, series // 10)
            )
        # A new process, so that the scan reads everything from the store.
        with serving(data) as server:
            _measure_scans(server, suite, commits, run)
            _measure_reads(server, suite, folder, one, tenth)


def _measure_first_use(folder: Path, series: int, commits: int) -> None:
    """What a CI job without a server pays, on the embedded store."""
    rows = [["commit", *(f"case{number} [ms]" for number in range(series))]]
    rows += [
        [f"{number:040x}", *row] for number, row in enumerate(history(commits, series, 0.25).tolist(), 1)
    ]
    with (folder / "history.csv").open("w") as file:
        csv.writer(file).writerows(rows)
    data = folder / "embedded"
    where = ("--repo", "imported", "--data", data)
    for kept in CACHE.glob("*.o"):  # all that a fresh install lacks
        kept.unlink()
    costs = command(folder, "import", "history.csv", *where), command(folder, "scan", *where)
    both = Cost(sum(each.amount for each in costs), max(each.megabytes for each in costs))
    read = floors.querying(data, "a read of the points", "SELECT series, submission, value FROM points")
    scan = floors.python(folder, read, repeats=3)
    floor = floors.python(folder, floors.parsing_csv("history.csv"), floors.querying(data)) + scan
    work = f"First import and scan after an install, {series:,} series x {commits:,} commits"
    show(work, both, floor, f"the scan {duration(costs[1].amount)}")
    command(folder, "import", "history.csv", "--repo", "again", "--data", data)
    show("  a later full `benchgate scan`", command(folder, "scan", "--repo", "again", "--data", data), scan)
    show("  with nothing new", usual(partial(command, folder, "scan", *where), 3), scan)


def _measure_scans(server: Server, suite: Suite, commits: int, read_run: Floor) -> None:
    client, watch = HistoryClient(server.client), Watch(repository=suite.repository)
    values = history(commits, _PEER_SERIES, steps=0)
    peer = Cost(seconds(partial(run_ruptures, values)) * len(suite.names) / _PEER_SERIES)
    # Other settings make it a scan of everything.
    full = server.cost(
        partial(client.scan, Watch(repository=suite.repository, settings={"text": 'ignore = ["-"]'}))
    )
    work = f"Full scan after a start, {len(suite.names):,} series x {commits:,} commits"
    show(work, full, Floor("ruptures' KernelCPD on such arrays in memory", peer))
    submit(server.client, suite.run(imported=True))
    scan = partial(client.scan, watch)
    after_run, report = server.cost(scan), scan()
    answer = floors.call(sum(each.ByteSize() for each in (report.summary, *report.findings)))
    show("  after one more run", after_run, read_run + answer)
    show("  with nothing new", server.cost(scan, repeats=9), answer)


def _measure_reads(server: Server, suite: Suite, folder: Path, read_one: Floor, read_tenth: Floor) -> None:
    def by_command(*words: str) -> Cost:
        return usual(
            partial(command, folder, *words, "--server", server.address, "--repo", suite.repository), 3
        )

    client, watch = HistoryClient(server.client), Watch(repository=suite.repository)
    start = floors.python(folder, floors.calling(), repeats=3)
    show("  `benchgate scan`", by_command("scan"), start)
    one = partial(client.series, ListSeriesRequest(watch=watch, name=suite.names[7]))
    show("  one series' history", server.cost(one, repeats=21), read_one + floors.call(one().ByteSize()))
    show("  `benchgate history`", by_command("history", suite.names[7]), start + read_one)
    page = partial(client.benchmarks, ListBenchmarksRequest(watch=watch, search="case_1"))
    show("  a page of benchmarks, searched", server.cost(page, repeats=9), floors.call(page().ByteSize()))

    patterns = [f"*/module{number}/*" for number in range(1, 6)]
    export = server.cost(lambda: sum(1 for _ in client.export(watch, patterns)))
    floor = read_tenth + floors.call(sum(each.ByteSize() for each in client.export(watch, patterns)))
    show("  export of a tenth of the results", export, floor)
    options = [f"--benchmark={each}" for each in patterns]
    show("  `benchgate export` of them", by_command("export", "out.csv", *options), start + floor)
