"""One change reaching many teams."""

import time
from pathlib import Path

from benchgate.client.alerts import AlertClient
from benchgate.v1.alert_pb2 import CHANNEL_WEBHOOK, Subscription
from benchmarks.speed import floors
from benchmarks.speed.figures import Cost, show
from benchmarks.speed.stage import Server, serving
from benchmarks.speed.suite import Suite, submit
from tests.support.cluster import eventually
from tests.support.receivers import WebReceiver

_WATCHER_REST_SECONDS = 4  # a run within this time of the last scan waits for the next


def measure(folder: Path) -> None:
    with WebReceiver() as receiver, serving(folder, BENCHGATE_ALERT_TARGETS=receiver.url) as server:
        for teams in (1, 10, 100):  # the first also loads the detector and the HTTP library
            taken = _fan_out(server, receiver, teams)
            if teams > 1:
                floor = floors.posts(receiver.server_port, [post.body for post in receiver.posts])
                work = f"From a run that slows 200 series to {teams} teams' webhooks"
                show(work, Cost(taken, server.peak), floor)


def _fan_out(server: Server, receiver: WebReceiver, teams: int) -> float:
    suite = Suite(1000)
    for _ in range(30):
        submit(server.client, suite.run(samples=0))
    for number in range(teams):
        subscription = Subscription(name=f"team{number}", channel=CHANNEL_WEBHOOK, target=receiver.url)
        AlertClient(server.client, suite.repository).put_subscription(subscription)
    suite.levels[:200] *= 2
    submit(server.client, suite.run(samples=0))
    time.sleep(_WATCHER_REST_SECONDS)
    server.settle()
    receiver.posts.clear()
    started = time.perf_counter()
    submit(server.client, suite.run(samples=0))
    eventually(lambda: len(receiver.posts) >= teams)
    return time.perf_counter() - started
