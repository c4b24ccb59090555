import pytest

from tests.support.cluster import Cluster


@pytest.fixture
def nats_only(tmp_path):
    with Cluster(tmp_path) as cluster:
        cluster.start_nats()
        yield cluster


@pytest.fixture
def cluster(nats_only):
    """NATS and ClickHouse, with no service yet."""
    nats_only.start_clickhouse()
    return nats_only
