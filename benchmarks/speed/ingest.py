"""Durable ingest over gRPC, and the disk that it takes."""

import time
from pathlib import Path

from benchgate.client.history import HistoryClient
from benchgate.store.parts import find_tables, with_rows
from benchgate.v1.trend_pb2 import Watch
from benchmarks.speed import floors
from benchmarks.speed.figures import Cost, Floor, rate_of, seconds, show
from benchmarks.speed.stage import opened, serving
from benchmarks.speed.suite import Suite, submit

_RUNS = 200
_WARM_UP_RUNS = 20  # enough for the watcher to load its detector, as it has in a server that is in use
_SERIES = 1000
_POLL_SECONDS = 0.02
_LONGEST_WAIT_SECONDS = 120


def measure(folder: Path) -> None:
    suite = Suite(_SERIES)
    runs = [suite.run() for _ in range(_RUNS + _WARM_UP_RUNS)]
    with serving(folder) as server:
        for _ in range(_WARM_UP_RUNS):
            submit(server.client, runs.pop(0))
        HistoryClient(server.client).scan(Watch(repository=suite.repository))
        server.settle()
        stored = server.cost(lambda: [submit(server.client, run) for run in runs])
        judged = Cost(stored.amount + seconds(lambda: _await_outcomes(folder)), server.peak)
        settled = judged.amount + seconds(server.settle)

    with opened(folder) as database:
        counts = database.rows(
            """SELECT (SELECT uniqExact(fingerprint) FROM verdicts), uniqExact(submission), countIf(failure != '')
            FROM outcomes"""
        )
        assert counts == [(_RUNS + _WARM_UP_RUNS, _RUNS + _WARM_UP_RUNS, 0)], counts
        for (table,) in database.rows("SELECT DISTINCT table FROM system.parts WHERE active"):
            database.command(f"OPTIMIZE TABLE {table.decode()} FINAL")
        sizes = dict(
            database.rows("SELECT table, sum(bytes_on_disk) FROM system.parts WHERE active GROUP BY table")
        )
        floor = floors.inserts(database, _RUNS, _SERIES, 10)
    rate = rate_of(_RUNS * _SERIES)
    show("Ingest, runs of 1,000 results x 10 samples", stored, floor, unit=rate)
    show("  until all are judged too", judged, floor, f"{rate(settled)} until the server is seen idle", rate)

    count = (_RUNS + _WARM_UP_RUNS) * _SERIES
    verdicts = f"verdicts add {_bytes(sizes.pop(b'verdicts') / count)} until they expire"
    result, point = Cost(sum(sizes.values()) / count), Cost(sizes[b"points"] / count)
    show("Disk per result with 10 samples", result, Floor("the samples alone", Cost(80)), verdicts, _bytes)
    show("Disk per point in the series table", point, Floor("the value alone", Cost(8)), unit=_bytes)


def _await_outcomes(folder: Path) -> None:
    """Waits until every run's verdict and outcome are in the folder, which only the server can query."""
    tables, deadline = find_tables(folder / "clickhouse"), time.monotonic() + _LONGEST_WAIT_SECONDS
    for name in ("outcomes", "verdicts"):
        while sum(map(int, with_rows(tables[name].parts()).values())) < _RUNS + _WARM_UP_RUNS:
            assert time.monotonic() < deadline, f"some runs have no row in {name}"
            time.sleep(_POLL_SECONDS)


def _bytes(count: float) -> str:
    return f"{count:.1f} B"
