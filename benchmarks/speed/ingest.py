"""Durable ingest over gRPC, and the disk that it takes."""

from pathlib import Path

import numpy as np

from benchgate.stats.evidence import Repeats
from benchgate.store import Database, columns
from benchmarks.speed.stage import Suite, seconds, serving, show, submit

_RUNS = 100
_SERIES = 1000


def measure(folder: Path) -> None:
    suite = Suite(_SERIES)
    runs = [suite.run() for _ in range(_RUNS + 1)]
    with serving(folder) as server:
        submit(server.client, runs.pop(0))
        taken = seconds(lambda: [submit(server.client, run) for run in runs])
        server.settle()
        memory = server.peak_memory()

    database = Database.embedded(folder / "clickhouse")
    for table in ("results", "points"):
        database.command(f"OPTIMIZE TABLE {table} FINAL")
    sizes = dict(
        database.rows("SELECT table, sum(bytes_on_disk) FROM system.parts WHERE active GROUP BY table")
    )
    lasting = sum(size for table, size in sizes.items() if table != b"verdicts")
    count = (_RUNS + 1) * _SERIES
    floor = _RUNS * _SERIES / seconds(lambda: [_bare_insert(database) for _ in range(_RUNS)])
    database.close()
    show(
        "Ingest, runs of 1,000 results x 10 samples, judged meanwhile",
        f"{_RUNS * _SERIES / taken:,.0f}/s",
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
