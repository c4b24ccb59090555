"""The four services as processes of their own, with NATS between them and an access token on every call.

Without BENCHGATE_CLICKHOUSE_URL the store is the tests' HTTP front over the embedded engine.
"""

from contextlib import closing
from functools import partial
from pathlib import Path

from benchgate.client import Client
from benchgate.client.channel import Credentials
from benchgate.store import Database
from benchgate.store.server import Server
from benchgate.v1.tokens_pb2 import ROLE_ADMIN, CreateTokenRequest, Token
from benchgate.v1.tokens_pb2_grpc import TokenServiceStub
from benchmarks.speed import floors
from benchmarks.speed.checks import REPEAT_CHECKS, new_check, size_of, verdict_times
from benchmarks.speed.figures import Cost, peak_megabytes, rate_of, seconds, show, show_times
from benchmarks.speed.suite import Suite, submit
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
        with (
            Client(cluster.address, Credentials(secret)) as client,
            closing(Database.server(Server(cluster.clickhouse_url))) as database,
        ):
            _measure_through(client, cluster, database)
        print("  peak of each:", ", ".join(f"{name} {peak} MB" for name, peak in _peaks(cluster).items()))


def _measure_through(client: Client, cluster: Cluster, database: Database) -> None:
    def peak() -> int:
        return sum(_peaks(cluster).values())

    suite = Suite(_SERIES)
    suite.load(client, 100)
    times = verdict_times(client, suite, 15)
    check = new_check(client, suite)
    answer = floors.call(size_of(check()))
    floor = floors.read_runs(database, suite.repository, 1) + answer
    show_times("Cluster: stored run to verdict, 1,000 series x 100 commits", times, peak(), floor)
    show("  repeat check", Cost(seconds(check, REPEAT_CHECKS), peak()), answer)
    # The floors go first, while analysis has nothing to do.
    live, imported = floors.inserts(database, _RUNS, _SERIES, 10), floors.inserts(database, 1, 50 * 5000, 0)
    runs = [suite.run() for _ in range(_RUNS)]
    taken = seconds(lambda: [submit(client, run) for run in runs])
    show("  ingest while analysis judges every run", Cost(taken, peak()), live, unit=rate_of(_RUNS * _SERIES))
    taken = seconds(partial(Suite(50).load, client, 5000))
    show("  import of 50 series x 5,000 commits", Cost(taken, peak()), imported)


def _peaks(cluster: Cluster) -> dict[str, int]:
    return {name: peak_megabytes(process.pid) for name, process in cluster.processes.items()}
