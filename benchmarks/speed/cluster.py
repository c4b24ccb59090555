"""The four services as processes of their own, with NATS between them and an access token on every call.

Without BENCHGATE_CLICKHOUSE_URL the store is the tests' HTTP front over the embedded engine.
"""

from functools import partial
from pathlib import Path

from benchgate.client import Client
from benchgate.client.channel import Credentials
from benchgate.v1.tokens_pb2 import ROLE_ADMIN, CreateTokenRequest, Token
from benchgate.v1.tokens_pb2_grpc import TokenServiceStub
from benchmarks.speed.stage import Suite, duration, seconds, show, show_times, submit, verdict_times
from tests.support.cluster import Cluster

_RUNS = 50
_SERIES = 1000


def measure(folder: Path) -> None:
    with Cluster(folder) as cluster:
        cluster.start_nats()
        cluster.start_clickhouse()
        cluster.start_services("ingest", "analysis", "gate", "alert")
        with Client(cluster.address) as client, client.calling("gate") as channel:
            request = CreateTokenRequest(token=Token(name="bench", roles=[ROLE_ADMIN], repositories=["*"]))
            secret = TokenServiceStub(channel).CreateToken(request).secret
        with Client(cluster.address, Credentials(secret)) as client:
            _measure_through(client)


def _measure_through(client: Client) -> None:
    suite = Suite(_SERIES)
    suite.load(client, 100)
    show_times("Cluster: stored run to verdict, 1,000 series x 100 commits", verdict_times(client, suite, 15))
    check = partial(client.check, submit(client, suite.run("feature")))
    show("  repeat check", duration(seconds(check, repeats=25)))
    runs = [suite.run() for _ in range(_RUNS)]
    taken = seconds(lambda: [submit(client, run) for run in runs])
    show("  ingest while analysis judges every run", f"{_RUNS * _SERIES / taken:,.0f}/s")
    show("  import of 50 series x 5,000 commits", duration(seconds(partial(Suite(50).load, client, 5000))))
