"""Durable ingest over gRPC, and the disk that it takes."""

from pathlib import Path

import numpy as np

from benchgate.client.history import HistoryClient
from benchgate.stats.evidence import Repeats
from benchgate.store import Database, columns
from benchgate.v1.trend_pb2 import Watch
from benchmarks.speed.stage import Suite, seconds, serving, show, submit

_RUNS = 200
_WARM_UP_RUNS = 20  # enough for the watcher to load its detector, as it has in a server that is in use
_SERIES = 1000


def measure(folder: Path) -> None:
    suite = Suite(_SERIES)
    runs = [suite.run() for _ in range(_RUNS + _WARM_UP_RUNS)]
    with serving(folder) as server:
        for _ in range(_WARM_UP_RUNS):
            submit(server.client, runs.pop(0))
        HistoryClient(server.client).scan(Watch(repository=suite.repository))
        server.settle()
        taken = seconds(lambda: [submit(server.client, run) for run in runs])
        judged = taken + seconds(server.settle)
        memory = server.peak_memory()

    database = Database.embedded(folder / "clickhouse")
    for (table,) in database.rows("SELECT DISTINCT table FROM system.parts WHERE active"):
        database.command(f"OPTIMIZE TABLE {table.decode()} FINAL")
    sizes = dict(
        database.rows("SELECT table, sum(bytes_on_disk) FROM system.parts WHERE active GROUP BY table")
    )
    lasting = sum(size for table, size in sizes.items() if table != b"verdicts")
    count = (_RUNS + _WARM_UP_RUNS) * _SERIES
    floor = _RUNS * _SERIES / seconds(lambda: [_bare_insert(database) for _ in range(_RUNS)])
    database.close()
    show(
        "Ingest, runs of 1,000 results x 10 samples",
        f"{_RUNS * _SERIES / taken:,.0f}/s",
        f"until all are judged too {_RUNS * _SERIES / judged:,.0f}/s; "
        f"bare insert into one table {floor:,.0f}/s; peak {memory}",
    )
    show(
        "Disk per result with 10 samples",
        f"{lasting / count:.0f} B",
        f"the samples alone are 80 B; verdicts add {sizes[b'verdicts'] / count:.0f} B until they expire",
    )
    show("Disk per point in the series table", f"{sizes[b'points'] / count:.1f} B", "the value alone is 8 B")


def _bare_insert(database: Database) -> None:
    random = np.random.default_rng()
    samples = Repeats(random.random(10 * _SERIES), np.arange(_SERIES + 1) * 10)
    series = columns.numbers(random.integers(1 << 62, size=_SERIES), np.uint64)
    database.insert("results", {"series": series, "samples": columns.lists(samples)})
