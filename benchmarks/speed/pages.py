"""How long each page takes to answer, for a large repository."""

import re
import time
from functools import partial
from pathlib import Path

import httpx

from benchgate.client.history import HistoryClient
from benchgate.v1.history_pb2 import ListSeriesRequest
from benchgate.v1.trend_pb2 import Watch
from benchmarks.speed import floors
from benchmarks.speed.figures import duration, seconds, show, show_times
from benchmarks.speed.stage import command, serving
from benchmarks.speed.suite import Suite, submit
from tests.support.cluster import free_port

_BENCHMARKS, _COMMITS = 10_000, 1000
_COMMITS_SINCE_SLOWDOWN = 20
_NEW_COMMITS = 3
_SCAN_DELAY_SECONDS = 4
_SITE_BENCHMARKS = 1000


def measure(folder: Path) -> None:
    suite = Suite(_BENCHMARKS)
    with serving(folder) as server:
        history, watch = HistoryClient(server.client), Watch(repository=suite.repository)
        suite.load(server.client, _COMMITS - _COMMITS_SINCE_SLOWDOWN)
        history.scan(watch)
        released = suite.tip
        suite.levels[:300] *= 1.5
        submit(server.client, *(suite.run(samples=0) for _ in range(_COMMITS_SINCE_SLOWDOWN)))
        history.scan(watch)
        suite.levels[300:500] *= 2
        run = suite.run("feature")
        suite.levels[300:500] /= 2
        proposed = run.runs[0].header.run
        proposed.run_id = proposed.batch_id = "proposed"
        comparison = submit(server.client, run)
        server.client.check(comparison)
        history.scan(watch)
        server.settle()

    own = {"repository": suite.repository}
    pages = {
        "benchmarks": ("", own),
        "benchmarks, searched": ("", own | {"search": "module7/"}),
        "one benchmark": ("benchmark", own | {"name": suite.names[0]}),
        "changes": ("changes", own),
        "two commits compared": ("compare", own | {"old": released, "new": "main"}),
        "alerts": ("alerts", own),
        "check": ("check", own | {"commit": comparison.revision.commit}),
        "check, as it is today": ("check", own | {"commit": comparison.revision.commit, "answer": "today"}),
        "checks": ("checks", own),
        "search": ("search", own | {"q": "case_77"}),
        "commit": ("commit", own | {"commit": comparison.revision.commit}),
        "decisions": ("decisions", own),
        "runs": ("runs", own),
        "one run": ("runs/proposed", {}),
        "a result's samples": ("runs/proposed", {"name": suite.names[0]}),
        "one batch": ("batches/proposed", {}),
        "/api/benchmarks": ("api/benchmarks", own),
        "/api/series": ("api/series", own | {"name": suite.names[1]}),
        "/api/benchmark-results": ("api/benchmark-results", {"run_id": "proposed"}),
    }
    address = f"127.0.0.1:{free_port()}"
    # A new process, so that the first request reads everything from the store.
    with (
        serving(folder, BENCHGATE_HTTP=address) as server,
        httpx.Client(base_url=f"http://{address}", timeout=60, trust_env=False) as web,
    ):

        def fetch(path: str, query: dict[str, str]) -> bytes:
            return web.get(path, params=query).raise_for_status().content

        server.settle()
        for name, request in pages.items():
            first = seconds(partial(fetch, *request))
            show(
                f"Page, {_BENCHMARKS:,} benchmarks x {_COMMITS:,} commits: {name}",
                server.cost(partial(fetch, *request), repeats=9),
                floors.get(len(fetch(*request))),
                f"first after a start {duration(first)}",
            )
        after_scan, new_pairs = [], []
        history, last = HistoryClient(server.client), suite.tip
        for _ in range(_NEW_COMMITS):
            submit(server.client, suite.run(samples=0))
            time.sleep(_SCAN_DELAY_SECONDS)  # asking for the scan would do a part of the page's work
            server.settle()
            after_scan.append(seconds(partial(fetch, "", own)))
            assert b"not yet scanned" not in fetch("", own)
            new_pairs.append(seconds(partial(fetch, "compare", own | {"old": last, "new": suite.tip})))
        listed = history.series(ListSeriesRequest(watch=watch, name=suite.names[0]))
        commits = listed.series[0].points[0].commits
        old_pairs = [
            seconds(partial(fetch, "compare", own | {"old": commits[at], "new": commits[at + 50]}))
            for at in range(50, 100 * _NEW_COMMITS, 100)
        ]
        for name, times, request in (
            ("benchmarks, first after a scan", after_scan, pages["benchmarks"]),
            ("a new pair of recent commits", new_pairs, pages["two commits compared"]),
            ("a new pair of old commits, read from the disk", old_pairs, pages["two commits compared"]),
        ):
            show_times(f"Page: {name}", times, server.peak, floors.get(len(fetch(*request))))
    _measure_site(folder / "small", folder / "site")


def _measure_site(data: Path, site: Path) -> None:
    suite = Suite(_SITE_BENCHMARKS)
    with serving(data) as server:
        suite.load(server.client, _COMMITS)
        HistoryClient(server.client).scan(Watch(repository=suite.repository))
        server.settle()
    cost = command(site.parent, "site", site, "--repo", suite.repository, "--data", data)
    first = (site / "index.html").read_text()
    size = len(first.encode()) + sum(
        (site / name).stat().st_size for name in re.findall(r'"\./(assets/[\w.]+)', first)
    )
    read = f"SELECT series, submission, value FROM points WHERE repository = '{suite.repository}'"
    show(
        f"site, {_SITE_BENCHMARKS:,} benchmarks x {_COMMITS:,} commits",
        cost,
        floors.python(site.parent, floors.querying(data, "a read of the points", read)),
        f"the first page loads {size / 1000:.0f} kB",
    )
