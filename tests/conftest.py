"""Real services for every test: one embedded store per worker, and a repository of its own per test."""

import os
import uuid
from contextlib import ExitStack, nullcontext
from importlib import import_module
from pathlib import Path

import pytest
from hypothesis import settings

from benchgate.bus.local import LocalBus
from benchgate.client import Client
from benchgate.runtime.host import Host
from benchgate.store import Database, Store
from benchgate.store.database import _MAX_CONNECTIONS
from benchgate_cli.services import install_services
from tests.support.project import Project

settings.register_profile("benchgate", derandomize=True, deadline=None, database=None)
settings.load_profile("benchgate")

# The suite may itself run in CI, or with a developer's own server configured.
_FOREIGN = (
    "ACTIONS_",
    "CI_",
    "GITHUB_",
    "GITLAB_",
    "BUILDKITE",
    "JENKINS_",
    "GIT_",
    "BENCHGATE_",
    "OTEL_",
    "PYTEST_XDIST",
)
# These come with this suite's own dependencies, and would double the start-up of each pytest that a test runs.
_WITHOUT_OUR_PLUGINS = "-p no:hypothesispytest -p no:anyio -p no:platformdirs"
# Each test has its own cache folder, but Go would compile its standard library again in each.
_GO_CACHE = os.environ.get("GOCACHE") or str(
    Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "go-build")
)


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch, tmp_path_factory):
    for name in list(os.environ):
        if name == "CI" or name.startswith(_FOREIGN):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "caches" / uuid.uuid4().hex))
    monkeypatch.setenv("PYTEST_ADDOPTS", _WITHOUT_OUR_PLUGINS)
    monkeypatch.setenv("GOCACHE", _GO_CACHE)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_PARAMETERS", "'maintenance.auto=false'")  # a process after each commit
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "tester")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "tester@example.com")


@pytest.fixture(scope="session")
def host(tmp_path_factory):
    with (
        pytest.MonkeyPatch.context() as patch
    ):  # no test reopens this store, so it need not wait for the disk
        patch.setattr(import_module("benchgate.store.migrate"), "_DURABLE", "fsync_after_insert = 0")
        store = Store(Database.embedded(tmp_path_factory.mktemp("store")))
    host = Host(store, LocalBus(), sweep_seconds=0)
    install_services(host)
    host.address = f"127.0.0.1:{host.listen('127.0.0.1:0')}"
    host.start()
    with pytest.MonkeyPatch.context() as patch:
        for name in ("putenv", "unsetenv"):
            patch.setattr(os, name, _between_queries(host.store.database, getattr(os, name)))
        # httpx walks the variables for each delivery, and fails if a test's command removes one meanwhile.
        patch.setattr("httpx._utils.getproxies", dict)
        yield host
        host.stop()


def _between_queries(database, change):
    """Tests and pytest set variables all the time, and that can crash a query in the background."""

    def waiting(*arguments):
        with ExitStack() as connections:
            for _ in range(_MAX_CONNECTIONS):
                connections.enter_context(database._slots)
            change(*arguments)

    return waiting


@pytest.fixture
def client(host):
    with Client(host.address) as client:
        yield client


@pytest.fixture
def project(host, tmp_path):
    """A git repository on `main`, with no commit yet, whose commands talk to the worker's server."""
    return Project.create(tmp_path / "project", server=host.address)


@pytest.fixture
def shared_engine(host, monkeypatch):
    """Commands without a server take the way of an embedded store, but use the worker's engine."""
    monkeypatch.setattr(
        "benchgate_cli.embedded.embedded_services", lambda path, **_: nullcontext(host.address)
    )


@pytest.fixture
def embedded_project(tmp_path):
    """The same without a server: each command is a process of its own, on the embedded store."""
    return Project.create(tmp_path / "project", server=None)
