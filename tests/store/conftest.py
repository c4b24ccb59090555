"""One ClickHouse front for these tests, with a database of its own for each."""

import uuid
from contextlib import closing

import pytest
from click.testing import CliRunner

from benchgate.store import Database
from benchgate.store.server import Server
from benchgate_cli.main import main
from tests.support.clickhouse_proxy import proxy_to
from tests.support.cluster import Cluster


@pytest.fixture(scope="session")
def front_port(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("front")) as cluster:
        yield cluster.start_front()


@pytest.fixture
def proxy(front_port):
    with proxy_to(front_port) as proxy:
        yield proxy


@pytest.fixture(scope="session")
def new_database(front_port):
    """Makes an empty database, and returns its URL at the front or at a proxy."""
    front = f"127.0.0.1:{front_port}"

    def make(address=front):
        name = f"test_{uuid.uuid4().hex}"
        with closing(Database.server(Server(f"http://{front}"))) as database:
            database.command(f"CREATE DATABASE {name}")
        return f"http://{address}/{name}"

    return make


@pytest.fixture
def operate():
    """Runs a command on the store at a URL."""

    def run(url, *arguments, **variables):
        env = {
            f"BENCHGATE_{name}": str(value) for name, value in {"CLICKHOUSE_URL": url, **variables}.items()
        }
        return CliRunner().invoke(main, [str(each) for each in arguments], env=env, catch_exceptions=False)

    return run
