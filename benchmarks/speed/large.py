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
_REST_SECONDS = 3
_BARE_RESULT_BYTES = 8


def measure(folder: Path) -> None:
    _many_results(folder / "results", int(100_000 * _SCALE))
    _many_runs(folder / "runs", int(1_000_000 * _SCALE))


def _many_results(folder: Path, runs: int) -> None:
    suite, small, few = Suite(1000), Suite(1000), folder.with_name("small")
    count, same = runs * len(suite.names), f"the same with {_WINDOW + 1} commits"
    _fill(few, small, _WINDOW + 1)
    _fill(folder, suite, runs)
    with serving(few) as server:
        first_alone, times = _verdicts(server, small)
        alone = Floor(same, Cost(median(times), server.peak))
    with serving(folder) as server:
        first, times = _verdicts(server, suite)
        work = f"Verdict on 1,000 series x {runs:,} commits, {count:,} results"
        show_times(work, times, server.peak, alone)
        show("  the first upload and its check after a start", first, Floor(same, first_alone))
        whole, newest = (server.cost(partial(_history, server, suite, limit), 5) for limit in (0, 1000))
    idle, idle_alone = _idle_second(folder, suite), Floor(same, _idle_second(few, small))
    with opened(folder) as database:
        read = _series_read(database)
        ((size,),) = database.rows("SELECT sum(bytes_on_disk) FROM system.parts WHERE active")
    show("  a series' whole history", whole, read)
    show("  its newest 1,000 commits", newest, read)
    show("  processor time of an idle second, with a round of sweeps", idle, idle_alone)
    bare = Floor("the values alone", Cost(_BARE_RESULT_BYTES * count))
    show("  disk", Cost(size), bare, unit=_megabytes)


def _many_runs(folder: Path, runs: int) -> None:
    costs, resting, same = [], [], f"the same with {_WINDOW + 1} runs"
    for place, count in ((folder.with_name("few"), _WINDOW + 1), (folder, runs)):
        _fill(place, suite := Suite(2), count)
        checked = embedded_check(place, suite)
        with serving(place) as server:
            first = server.cost(partial(_upload_and_check, server, suite))
            scanned = Cost(seconds(partial(_scan, server, suite)))
            _history(server, suite, 1000)
            costs.append((checked, first, Cost(scanned.amount, server.peak)))
            resting.append(_memory_at_rest(server))
    works = (
        f"`benchgate check` on the embedded store, {runs:,} runs",
        "  a server's first upload and its check",
        "  its first scan, with the peak after a chart",
    )
    for work, few, many in zip(works, *costs, strict=True):
        show(work, many, Floor(same, few))
    more = f"{_megabytes(resting[1] - resting[0])} more"
    show("  its memory at rest after that", Cost(resting[1]), Floor(same, Cost(resting[0])), more, _megabytes)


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


def _verdicts(server: Server, suite: Suite) -> tuple[Cost, list[float]]:
    """The first check after the start, and the times of later verdicts."""
    first = server.cost(partial(_upload_and_check, server, suite))
    _scan(server, suite)
    server.settle()
    return first, verdict_times(server.client, suite, 15)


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


def _idle_second(folder: Path, suite: Suite) -> Cost:
    with serving(folder, BENCHGATE_SWEEP_SECONDS="1") as server:
        _scan(server, suite)
        time.sleep(_REST_SECONDS)  # a process's first sweeps read the whole journal
        server.settle()
        before = sum(server.process.cpu_times()[:2])
        time.sleep(_IDLE_SECONDS)
        return Cost((sum(server.process.cpu_times()[:2]) - before) / _IDLE_SECONDS, server.peak)


def _memory_at_rest(server: Server) -> int:
    server.settle()
    time.sleep(_REST_SECONDS)
    return int(server.process.memory_info().rss)


def _megabytes(amount: float) -> str:
    return f"{amount / 1e6:,.0f} MB"
