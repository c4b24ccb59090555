from contextlib import closing

import pytest

from benchgate.store import Database
from benchgate.store.server import Server
from benchgate.v1 import tokens_pb2 as pb
from tests.support.allowed import ADMIN, Allowed
from tests.support.cluster import Cluster
from tests.support.issuer import LocalIssuer
from tests.support.project import Project
from tests.support.served import served


@pytest.fixture(scope="package")
def shared_issuer(tmp_path_factory):
    with LocalIssuer(tmp_path_factory.mktemp("issuer") / "issuer.pem") as issuer:
        yield issuer


@pytest.fixture
def issuer(shared_issuer, monkeypatch):
    for name, value in shared_issuer.variables.items():
        monkeypatch.setenv(name, value)
    for name in ("keys", "keys_url", "is_down"):
        monkeypatch.setattr(shared_issuer, name, getattr(shared_issuer, name))
    shared_issuer.asked.clear()
    return shared_issuer


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("front")) as cluster:
        url = f"http://127.0.0.1:{cluster.start_front()}"
        with closing(Database.server(Server(url))) as database:
            for name in ("oidc", "restored"):
                database.command(f"CREATE DATABASE {name}")
        with served(f"{url}/oidc") as host:
            host.front = url
            host.tokens.add(ADMIN, pb.Token(name="admin", roles=[pb.ROLE_ADMIN], repositories=["*"]))
            yield host


@pytest.fixture
def allowed(server, issuer, tmp_path):
    return Allowed(Project.create(tmp_path / "project", server.address), issuer)
