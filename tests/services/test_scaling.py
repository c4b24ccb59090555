"""What lets a cluster scale: work that does not wait for other work, replicas that share it, and mixed releases."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from types import SimpleNamespace

import grpc
import pytest

from benchgate.bus.jetstream import JetStreamBus
from benchgate.bus.local import LocalBus
from benchgate.client import Client
from benchgate.client.history import HistoryClient
from benchgate.store.scans import FindingTable
from benchgate.v1.events_pb2 import AnalysisReplied, DecisionStored
from benchgate.v1.gate_pb2 import CHECK_STATUS_FAILURE, CHECK_STATUS_SUCCESS, CheckRequest
from benchgate.v1.gate_pb2_grpc import GateServiceStub
from benchgate.v1.records_pb2 import Exclusion, Signature
from benchgate.v1.trend_pb2 import FINDING_STATE_OPEN, Watch
from benchgate_analysis.trends.service import Watcher, _role
from benchgate_analysis.verdicts import service as verdict_service
from benchgate_gate.checks import checker
from tests.support.clickhouse_proxy import exception, proxy_to
from tests.support.cluster import Cluster, eventually, plain_subscriber
from tests.support.runs import comparison, edge, new_repository, upload

NO_SWEEP = {"BENCHGATE_SWEEP_SECONDS": "0"}
OTHER_RULES = """
import benchgate.stats.defaults as rule
rule.RULE_VERSION += {0}
from benchgate.history import watch
watch.WATCHER_VERSION += {0}
"""
LEASE_SECONDS = 4.5
SHORT_LEASE = f"""
from functools import partial
from benchgate.bus import jetstream
jetstream.JetStreamBus = partial(jetstream.JetStreamBus, lease_seconds={LEASE_SECONDS})
"""
FROZEN_IN_A_SCAN = """
import os, signal
from benchgate_analysis.trends import scanning
scan_branch = scanning.scan_branch
def frozen(*arguments):
    scanning.scan_branch = scan_branch
    found = scan_branch(*arguments)
    os.kill(os.getpid(), signal.SIGSTOP)
    return found
scanning.scan_branch = frozen
"""


def submit_slow_changes(client, *commits):
    repository = new_repository()
    client.submit([upload(repository, "base", {"parse": 1.0})], [edge("base")])
    for commit in commits:
        client.submit([upload(repository, commit, {"parse": 2.0}, branch=commit)], [edge(commit, "base")])
    return repository


def grow_main(client, repository, numbers):
    """It is twice as slow from the commit c12 on."""
    runs = [
        upload(repository, f"c{number}", {"parse": 1.0 + (number >= 12)}, run_id=f"run{number}")
        for number in numbers
    ]
    client.submit(runs, [edge(f"c{number}", number and f"c{number - 1}") for number in numbers])
    return repository


def findings(client, repository, **watch):
    report = HistoryClient(client).scan(Watch(repository=repository, **watch))
    return [(each.likeliest.commit, each.id) for each in report.findings]


def exclude_slow_runs(client, repository, **fields):
    for number in range(12, 16):
        exclusion = Exclusion(
            run_id=f"run{number}", signature=Signature(author="ann", reason="noise"), **fields
        )
        HistoryClient(client).exclude(repository, exclusion)


@contextmanager
def stalling(owner, name, applies):
    """Holds up the calls of a function until the block ends. It yields a semaphore that counts them."""
    original, entered, released = getattr(owner, name), threading.Semaphore(0), threading.Event()

    def stalled(*arguments):
        if applies(*arguments):
            entered.release()
            released.wait()
        return original(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner, name, stalled)
        try:
            yield entered
        finally:
            released.set()


@pytest.mark.parametrize("step", ["query", "decision"])
def test_an_upload_does_not_wait_for_a_check(host, client, step):
    repository = submit_slow_changes(client, "head")
    asked = comparison(repository, "head")
    client.acknowledge(asked, ["parse"], author="ann", reason="safer")
    client.record_commits(repository, [edge("unrelated")])  # or the gate would have its answer in memory
    host.bus.drain()
    owner, name = (host.store.verdicts, "get") if step == "query" else (checker, "decide")
    with ThreadPoolExecutor(2) as threads:
        with stalling(owner, name, lambda *_: threading.current_thread().name.startswith("rpc")) as entered:
            checking = threads.submit(client.check, asked)
            assert entered.acquire(timeout=60)
            runs = [upload(repository, "other", {"parse": 1.0}, branch="other")]
            threads.submit(client.submit, runs, [edge("other", "base")]).result(60)
        assert checking.result().summary.status == CHECK_STATUS_SUCCESS


def test_a_check_waits_neither_for_other_runs_nor_for_other_checks(host, client, monkeypatch):
    monkeypatch.setattr(verdict_service, "_GIVE_WAY_SECONDS", 0)
    host.bus.drain()
    with ThreadPoolExecutor(1) as thread:
        with stalling(
            verdict_service, "judge_plan", lambda _, plan: plan.revision.commit != "quick"
        ) as entered:
            repository = submit_slow_changes(client, "slow", "slower", "quick")
            assert all(entered.acquire(timeout=60) for _ in range(2))  # two runs are in hand at once
            slower = thread.submit(client.check, comparison(repository, "slower"))
            assert entered.acquire(timeout=60)
            assert client.check(comparison(repository, "quick")).summary.status == CHECK_STATUS_FAILURE
        assert slower.result().summary.status == CHECK_STATUS_FAILURE


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Analysis, behind a proxy that can fail, with a gate of older rules and one of newer rules."""
    with Cluster(tmp_path_factory.mktemp("mixed")) as cluster:
        cluster.start_nats()
        with proxy_to(cluster.start_front()) as cluster.proxy:
            cluster.variables = {"BENCHGATE_CLICKHOUSE_URL": f"http://{cluster.proxy.address}", **NO_SWEEP}
            cluster.start_services("ingest", "analysis", prelude=SHORT_LEASE, **cluster.variables)
            cluster.start_services("gate1", prelude=OTHER_RULES.format(-1), **cluster.variables)
            cluster.start_services("gate2", prelude=OTHER_RULES.format(+1), **cluster.variables)
            yield cluster


def client_of(cluster, gate):
    return Client(f"ingest=127.0.0.1:{cluster.port('ingest')},127.0.0.1:{cluster.port(gate)}")


@pytest.mark.parametrize("gate", ["gate1", "gate2"], ids=["older gate", "newer gate"])
def test_a_gate_takes_the_answers_of_an_analysis_with_other_rules(mixed, gate):
    with client_of(mixed, gate) as client:
        repository = submit_slow_changes(client, "head")
        assert client.check(comparison(repository, "head")).summary.status == CHECK_STATUS_FAILURE
        client.submit([upload(repository, "fix", {"parse": 1.0}, branch="head")], [edge("fix", "head")])
        assert client.check(comparison(repository, "fix")).summary.status == CHECK_STATUS_SUCCESS

        repository = grow_main(client, new_repository(), range(12))
        assert findings(client, repository) == []
        grow_main(client, repository, range(12, 16))
        for watch in ({}, {"settings": {"text": 'ignore = ["other"]'}}):  # a trial is stored apart
            assert [commit for commit, _ in findings(client, repository, **watch)] == ["c12"]


def test_a_verdict_that_cannot_be_stored_fails_its_check_until_there_is_room(mixed, monkeypatch):
    full = exception(243, "NOT_ENOUGH_SPACE")
    with client_of(mixed, "gate1") as client:
        with monkeypatch.context() as patch:
            patch.setattr(mixed.proxy, "fault", lambda request: b"INSERT INTO `verdicts`" in request and full)
            asked = comparison(submit_slow_changes(client, "head"), "head")
            with (
                grpc.insecure_channel(f"127.0.0.1:{mixed.port('gate1')}") as channel,
                pytest.raises(grpc.RpcError, match=r"disk.* is full") as raised,
            ):
                list(GateServiceStub(channel).Check(CheckRequest(comparison=asked)))
            assert raised.value.code() == grpc.StatusCode.UNAVAILABLE
        assert client.check(asked).summary.status == CHECK_STATUS_FAILURE


def test_a_repository_is_not_scanned_while_another_process_holds_its_lease(mixed):
    held = new_repository()
    with client_of(mixed, "gate1") as client, ThreadPoolExecutor(1) as thread:
        with closing(JetStreamBus(mixed.nats_url, lease_seconds=LEASE_SECONDS)) as other:
            assert other.leads(_role(held))
            waiting = thread.submit(findings, client, grow_main(client, held, range(16)))
            assert findings(client, grow_main(client, new_repository(), range(16)))
            assert not waiting.done()
            other.resign(_role(held))
        assert [commit for commit, _ in waiting.result(60)] == ["c12"]


def test_replicas_share_the_repositories_and_take_over_those_of_a_dead_one(mixed):
    # A reply names its sender's release, which tells the replicas apart.
    prelude = f"import benchgate; benchgate.__version__ = 'second'{SHORT_LEASE}"
    mixed.start_services("analysis2", prelude=prelude, **mixed.variables)
    found = {}
    with (
        client_of(mixed, "gate1") as client,
        plain_subscriber(mixed.nats_url, "benchgate.v1.AnalysisReplied") as replies,
    ):

        def second_scans_a_new_repository():
            repository = grow_main(client, new_repository(), range(16))
            found[repository] = findings(client, repository)
            while (
                reply := AnalysisReplied.FromString(replies.get(timeout=60).data)
            ).repository != repository:
                pass
            return reply.release.startswith("second")

        eventually(second_scans_a_new_repository)
        eventually(lambda: not second_scans_a_new_repository())
        mixed.kill("analysis2")
        for repository, before in found.items():
            assert [commit for commit, _ in before] == ["c12"]
            assert findings(client, grow_main(client, repository, [16])) == before


def test_a_replica_that_wakes_after_another_has_scanned_stores_nothing(cluster):
    cluster.start_services("ingest", "gate1", **NO_SWEEP)
    cluster.start_services("analysis", prelude=SHORT_LEASE + FROZEN_IN_A_SCAN, **NO_SWEEP)
    frozen = cluster.processes["analysis"]
    with (
        client_of(cluster, "gate1") as client,
        plain_subscriber(cluster.nats_url, "benchgate.v1.ChangeFound") as changes,
        ThreadPoolExecutor(1) as thread,
    ):
        repository = grow_main(client, new_repository(), range(16))
        waiting = thread.submit(findings, client, repository)
        os.waitpid(frozen.pid, os.WUNTRACED)
        exclude_slow_runs(client, repository)
        cluster.start_services("analysis2", prelude=SHORT_LEASE, **NO_SWEEP)
        assert waiting.result(60) == []
        cluster.kill("analysis2")
        with closing(JetStreamBus(cluster.nats_url, lease_seconds=LEASE_SECONDS)) as other:
            eventually(lambda: other.leads(_role(repository)))
            other.resign(_role(repository))
        with plain_subscriber(cluster.nats_url, "benchgate.v1.AnalysisReplied") as replies:
            frozen.send_signal(signal.SIGCONT)
            while not (
                reply := AnalysisReplied.FromString(replies.get(timeout=60).data)
            ).request_id.startswith(repository):
                pass
        assert (reply.failure, changes.empty()) == ("Unavailable", True)


def test_a_replica_that_gets_a_repository_back_does_not_trust_its_own_last_scan(host, client):
    repository = grow_main(client, new_repository(), range(16))
    bus, turns = LocalBus(), [True, False, True]
    bus.join = lambda _: lambda _: turns.pop(0)
    watcher = Watcher(SimpleNamespace(store=host.store, bus=bus, sweep_seconds=1e-9))

    def is_open():
        return any(
            each.state == FINDING_STATE_OPEN for each in FindingTable(host.store.database).current(repository)
        )

    watcher.on_decision(DecisionStored(repository=repository))
    eventually(lambda: is_open() and not watcher.backlog._wakes)
    exclude_slow_runs(client, repository)
    watcher.on_decision(DecisionStored(repository=repository))
    eventually(lambda: len(turns) == 1)
    assert findings(client, repository) == []  # the host's own watcher is the other replica
    exclude_slow_runs(client, repository, restored=True)
    watcher.on_decision(DecisionStored(repository=repository))
    watcher.backlog.close()
    assert is_open()


def test_a_sweep_reads_a_journal_only_if_it_has_grown_or_a_scan_has_expired(host, client):
    repository, bus, woken = grow_main(client, new_repository(), range(2)), LocalBus(), []
    bus.join = lambda _: repository.__eq__
    watcher = Watcher(SimpleNamespace(store=host.store, bus=bus, sweep_seconds=1e-9))
    watcher.sweep()
    watcher.backlog.close()
    watcher.backlog.wake = woken.append
    watcher.sweep()
    assert woken == []
    watcher._last[repository]["main"].expire_time.seconds = 1
    watcher.sweep()
    watcher._last[repository]["main"].ClearField("expire_time")
    grow_main(client, repository, [2])
    watcher.sweep()
    assert woken == [repository] * 2
