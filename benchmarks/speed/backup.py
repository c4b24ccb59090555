"""Backup and restore of an embedded store, through the command line."""

from pathlib import Path

from benchgate.store import Store
from benchmarks.speed import floors
from benchmarks.speed.figures import show
from benchmarks.speed.stage import command, opened

_SERIES = 1000


def measure(folder: Path) -> None:
    for count in (_SERIES, 3_000_000):
        source, target, backup = (folder / f"{name}{count}" for name in ("source", "target", "backup"))
        _fill(source, count)
        for verb, data in (("create", source), ("restore", target)):
            cost = command(folder, "backup", verb, backup, "--data", data)
            floor = floors.python(folder, floors.querying(data), floors.copying(backup))
            show(f"backup {verb}, {count:,} results x 10 samples", cost, floor)


def _fill(folder: Path, count: int) -> None:
    folder.mkdir()
    with opened(folder) as database:
        Store(database)  # makes the tables
        database.command(
            f"""INSERT INTO results (repository, submission, series, value, samples)
            SELECT 'example.com/app', cityHash64(intDiv(number, {_SERIES})), cityHash64(number % {_SERIES}),
                randCanonical(), arrayMap(i -> randCanonical(i + number), range(10))
            FROM numbers({count})"""
        )
        database.command("INSERT INTO points SELECT repository, series, submission, value FROM results")
        database.command(
            """INSERT INTO series (repository, id, name)
            SELECT DISTINCT repository, series, toString(series) FROM points"""
        )
