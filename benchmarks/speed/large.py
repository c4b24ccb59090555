"""A store of 100 million results, and a repository with a million runs.

Uploading so much would take hours. So a repository's first run and its newest 100 are real uploads, and those between
are put straight into the tables: markers and commits through the journal's own `append`, and results and points without
samples by INSERT ... SELECT. BENCHGATE_SPEED_SCALE=0.01 makes a hundredth of them.
"""

import os
import time
import uuid
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

from benchgate.client.history import HistoryClient
from benchgate.model.paging import in_parts
from benchgate.store import Database, Store
from benchgate.store.results import read_points
from benchgate.v1.history_pb2 import ListSeriesRequest
from benchgate.v1.records_pb2 import Commit, JournalEntry, Submission
from benchgate.v1.trend_pb2 import Watch
from benchmarks.speed.checks import new_check, verdict_times
from benchmarks.speed.figures import Cost, Floor, seconds, show, show_times
from benchmarks.speed.growth import embedded_check
from benchmarks.speed.stage import Server, opened, serving
from benchmarks.speed.suite import Suite, submit

_SCALE = float(os.environ.get("BENCHGATE_SPEED_SCALE", "1"))
_WINDOW = 100
_ENTRIES_PER_INSERT = 40_000
_ROWS_PER_PART = 10_000_000
_IDLE_SECONDS = 5
_BARE_RESULT_BYTES = 8


def measure(folder: Path) -> None:
    _many_results(folder / "results", int(100_000 * _SCALE))
    _many_runs(folder / "runs", int(1_000_000 * _SCALE))


def _many_results(folder: Path, runs: int) -> None:
    suite, small = Suite(1000), Suite(1000)
    count = runs * len(suite.names)
    with serving(folder.with_name("small")) as server:
        small.load(server.client, _WINDOW)
        server.settle()
    with serving(folder.with_name("small")) as server:
        first_alone = Floor(
            "the same with 100 commits", server.cost(partial(_upload_and_check, server, small))
        )
        alone = Floor(first_alone.what, Cost(median(verdict_times(server.client, small, 15)), server.peak))
    _fill(folder, suite, runs)
    with serving(folder, BENCHGATE_SWEEP_SECONDS="1") as server:
        first = server.cost(partial(_upload_and_check, server, suite))
        _scan(server, suite)
        server.settle()
        times = verdict_times(server.client, suite, 15)
        show_times(
            f"Verdict on 1,000 series x {runs:,} commits, {count:,} results", times, server.peak, alone
        )
        show("  the first upload and its check after a start", first, first_alone)
        whole, newest = (server.cost(partial(_history, server, suite, limit), 5) for limit in (0, 1000))
        idle, peak = _idle_seconds(server), server.peak
    with serving(folder.with_name("small"), BENCHGATE_SWEEP_SECONDS="1") as server:
        _scan(server, small)
        idle_alone = Floor(first_alone.what, Cost(_idle_seconds(server), server.peak))
    with opened(folder) as database:
        read = _series_read(database)
        ((size,),) = database.rows("SELECT sum(bytes_on_disk) FROM system.parts WHERE active")
    show("  a series' whole history", whole, read)
    show("  its newest 1,000 commits", newest, read)
    show("  processor time of an idle second, with a round of sweeps", Cost(idle, peak), idle_alone)
    bare = Floor("the values alone", Cost(_BARE_RESULT_BYTES * count))
    show("  disk", Cost(size), bare, unit=lambda amount: f"{amount / 1e6:,.0f} MB")


def _many_runs(folder: Path, runs: int) -> None:
    costs = []
    for place, count in ((folder.with_name("few"), _WINDOW + 1), (folder, runs)):
        _fill(place, suite := Suite(2), count)
        checked = embedded_check(place, suite)
        with serving(place) as server:
            first = server.cost(partial(_upload_and_check, server, suite))
            scanned = Cost(seconds(partial(_scan, server, suite)))
            _history(server, suite, 1000)
            costs.append((checked, first, Cost(scanned.amount, server.peak)))
    works = (
        f"`benchgate check` on the embedded store, {runs:,} runs",
        "  a server's first upload and its check",
        "  its first scan, with the peak after a chart",
    )
    for work, few, many in zip(works, *costs, strict=True):
        show(work, many, Floor(f"the same with {_WINDOW + 1} runs", few))


def _fill(folder: Path, suite: Suite, runs: int) -> None:
    """Makes a store in which main has this many runs, all judged."""
    with serving(folder) as server:
        submit(server.client, suite.run(samples=0))
    with opened(folder) as database:
        _insert_runs(Store(database), suite, runs - _WINDOW - 1)
    with serving(folder) as server:
        suite.load(server.client, _WINDOW)
        submit(server.client, suite.run("feature"))


def _insert_runs(store: Store, suite: Suite, count: int) -> None:
    """Adds runs like the repository's only one, with 2% noise. Run n has the id `(n + 1) * spacing`."""
    if not count:
        return
    with store.journals.current(repository := suite.repository) as journal:
        (model,), now = journal.submissions.values(), journal.next_time()
    results, spacing = (
        store.results.read(repository, [model.id], samples=False)[model.id],
        2**64 // (count + 1),
    )
    # Each table gets its rows in the order of its key, so that nothing is sorted.
    by_upload = f"intDiv(number, {len(results)}) AS run, number % {len(results)} AS place"
    by_series = f"number % {count} AS run, intDiv(number, {count}) AS place"
    for table, order, more in (
        ("results", by_upload, "interval_low, interval_high"),
        ("points", by_series, ""),
    ):
        store.database.command(
            f"""INSERT INTO {table} (repository, submission, series, value{more and f", {more}"})
            WITH {order} SELECT '{repository}', (run + 1) * {spacing}, {results.series.tolist()}[place + 1],
                {results.values.tolist()}[place + 1] * (0.965 + 0.07 * intHash64(run * 9973 + place) / exp2(64))
                {more and ", nan, nan"}
            FROM numbers({count * len(results)})
            SETTINGS min_insert_block_size_rows = {_ROWS_PER_PART}, min_insert_block_size_bytes = 0"""
        )
    store.database.command(f"INSERT INTO outcomes SELECT (number + 1) * {spacing}, '' FROM numbers({count})")
    for entries in in_parts(_entries(suite, model, count, spacing, now), lambda _: 1, _ENTRIES_PER_INSERT):
        store.journals.append(repository, entries)


def _entries(suite: Suite, model: Submission, count: int, spacing: int, now: int) -> Iterator[JournalEntry]:
    for number in range(count):
        commit, marker = os.urandom(20).hex(), JournalEntry(submission=model)
        yield JournalEntry(
            commit=Commit(id=commit, parents=[suite.tip], subject=f"Make change number {number}")
        )
        submission = marker.submission
        submission.id, submission.run.run_id = (number + 1) * spacing, uuid.uuid4().hex
        submission.run.revision.commit = suite.tip = commit
        submission.store_time.seconds, submission.store_time.nanos = divmod(now + number, 10**9)
        yield marker


def _upload_and_check(server: Server, suite: Suite) -> None:
    assert len(new_check(server.client, suite)().rows) == len(suite.names)


def _scan(server: Server, suite: Suite) -> None:
    HistoryClient(server.client).scan(Watch(repository=suite.repository))


def _history(server: Server, suite: Suite, commit_limit: int) -> None:
    watch = Watch(repository=suite.repository)
    HistoryClient(server.client).series(
        ListSeriesRequest(watch=watch, name=suite.names[0], commit_limit=commit_limit)
    )


def _series_read(database: Database) -> Floor:
    ((repository, series),) = database.rows("SELECT repository, id FROM series LIMIT 1")
    read = partial(read_points, database, repository.decode(), [series])
    return Floor("a read of its points", Cost(seconds(read, 5)))


def _idle_seconds(server: Server) -> float:
    server.settle()
    before = sum(server.process.cpu_times()[:2])
    time.sleep(_IDLE_SECONDS)
    return (sum(server.process.cpu_times()[:2]) - before) / _IDLE_SECONDS
