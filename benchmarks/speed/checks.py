"""From a stored run to its verdict, and asking again."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

from benchgate.client import Client
from benchgate.v1.verdict_pb2 import Comparison
from benchmarks.speed.stage import (
    Server,
    Suite,
    duration,
    seconds,
    serving,
    show,
    show_times,
    submit,
    verdict_times,
)

_CLIENTS = 20


def measure(folder: Path) -> None:
    for series, commits in [(1000, 100), (10_000, 1000)]:
        suite = Suite(series)
        with serving(folder) as server:
            suite.load(server.client, commits)
            server.settle()
        # A new process, so that the first verdict reads everything from the store.
        with serving(folder) as server:
            started = time.perf_counter()
            server.client.check(submit(server.client, suite.run("feature")))
            first = time.perf_counter() - started
            show_times(
                f"Stored run to verdict, {series:,} series x {commits:,} commits",
                verdict_times(server.client, suite, 9),
                f"; the first upload and its check {duration(first)}; peak {server.peak_memory()}",
            )
            if series == 1000:
                _repeat_checks(server, submit(server.client, suite.run("feature")))


def _repeat_checks(server: Server, comparison: Comparison) -> None:
    server.client.check(comparison)

    def check_often(_: int) -> list[float]:
        with Client(server.address) as client:
            return [seconds(partial(client.check, comparison)) for _ in range(25)]

    show("Repeat check of 1,000 rows", duration(median(check_often(0))))
    with ThreadPoolExecutor(_CLIENTS) as pool:
        times = list(pool.map(check_often, range(_CLIENTS)))
    show(f"The same from {_CLIENTS} clients at once, p99", duration(float(np.quantile(times, 0.99))))
