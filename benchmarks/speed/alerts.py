"""One change reaching many teams, and checks while the server is busy with other work."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

from benchgate.client.alerts import AlertClient
from benchgate.client.history import HistoryClient
from benchgate.v1.alert_pb2 import CHANNEL_WEBHOOK, Subscription
from benchgate.v1.trend_pb2 import Watch
from benchmarks.speed.stage import Server, Suite, duration, seconds, serving, show, submit
from tests.support.cluster import eventually
from tests.support.receivers import WebReceiver


def measure(folder: Path) -> None:
    with WebReceiver() as receiver, serving(folder, BENCHGATE_ALERT_TARGETS=receiver.url) as server:
        for teams in (1, 10, 100):  # the first also loads the detector and the HTTP library
            taken = _fan_out(server, receiver, teams)
            if teams > 1:
                show(f"From a run that slows 200 series to {teams} teams' webhooks", duration(taken))
        _checks_meanwhile(server)


def _fan_out(server: Server, receiver: WebReceiver, teams: int) -> float:
    suite = Suite(1000)
    for _ in range(30):
        submit(server.client, suite.run(samples=0))
    for number in range(teams):
        subscription = Subscription(name=f"team{number}", channel=CHANNEL_WEBHOOK, target=receiver.url)
        AlertClient(server.client, suite.repository).put_subscription(subscription)
    suite.levels[:200] *= 2
    submit(server.client, suite.run(samples=0))
    server.settle()
    receiver.posts.clear()
    started = time.perf_counter()
    submit(server.client, suite.run(samples=0))
    eventually(lambda: len(receiver.posts) >= teams)
    return time.perf_counter() - started


def _checks_meanwhile(server: Server) -> None:
    small, large = Suite(1000), Suite(5000)
    small.load(server.client, 100)
    scan = partial(HistoryClient(server.client).scan, Watch(repository=large.repository))
    for name, work in [("an import", partial(large.load, server.client, 600)), ("a full scan", scan)]:
        with ThreadPoolExecutor(1) as pool:
            busy, times = pool.submit(work), []
            while not (times and busy.done()):
                times.append(
                    seconds(partial(server.client.check, submit(server.client, small.run("feature"))))
                )
            busy.result()
        show(
            f"Verdict on 1,000 series during {name} of 3 million points",
            duration(median(times)),
            f"worst {duration(max(times))}",
        )
