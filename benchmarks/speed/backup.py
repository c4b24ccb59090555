"""Backup and restore of an embedded store, through the command line."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.speed.stage import command, duration, show

_SERIES = 1000


def measure(folder: Path) -> None:
    for count in (_SERIES, 3_000_000):
        source, target, backup = (folder / f"{name}{count}" for name in ("source", "target", "backup"))
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(_fill, source, count).result()
        for verb, data in (("create", source), ("restore", target)):
            taken, memory = command(folder, "backup", verb, backup, "--data", data)
            show(
                f"backup {verb}, {count:,} results x 10 samples",
                duration(taken),
                f"file {backup.stat().st_size >> 20} MB; {memory}",
            )


def _fill(folder: Path, count: int) -> None:
    """In a process of its own, since a child's peak memory starts at its parent's."""
    from benchgate.store import Database, Store

    folder.mkdir()
    store = Store(Database.embedded(folder / "clickhouse"))
    store.database.command(
        f"""INSERT INTO results (repository, submission, series, value, samples)
        SELECT 'example.com/app', cityHash64(intDiv(number, {_SERIES})), cityHash64(number % {_SERIES}),
            randCanonical(), arrayMap(i -> randCanonical(i + number), range(10))
        FROM numbers({count})"""
    )
    store.database.command("INSERT INTO points SELECT repository, series, submission, value FROM results")
    store.close()
