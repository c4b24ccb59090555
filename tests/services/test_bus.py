"""One contract, for the in-process bus and for JetStream."""

from concurrent.futures import ThreadPoolExecutor
from queue import Queue
from threading import Barrier

import pytest
import trustme

from benchgate.bus import MAX_DELIVERIES
from benchgate.bus.jetstream import JetStreamBus
from benchgate.bus.local import LocalBus
from benchgate.errors import Unavailable
from benchgate.v1.events_pb2 import AnalysisRequested, RunStored
from tests.support.cluster import eventually


@pytest.fixture(params=["local", "jetstream"])
def bus(request):
    bus = (
        LocalBus()
        if request.param == "local"
        else JetStreamBus(request.getfixturevalue("nats_only").nats_url)
    )
    yield bus
    bus.close()


def event(number):
    return RunStored(repository="example", submission_id=number)


def take(queue, count):
    return sorted(queue.get(timeout=30).submission_id for _ in range(count))


def test_each_group_gets_each_event_of_its_type_once(bus):
    first, second, other = Queue(), Queue(), Queue()
    bus.consume(RunStored, "first", first.put)
    bus.consume(RunStored, "first", first.put)
    bus.consume(RunStored, "second", second.put)
    bus.consume(AnalysisRequested, "first", other.put)
    for number in range(20):
        bus.publish(event(number))
    assert take(first, 20) == take(second, 20) == list(range(20))
    assert (first.qsize(), second.qsize(), other.qsize()) == (0, 0, 0)


def test_every_listener_hears(bus):
    heard = [Queue(), Queue()]
    for queue in heard:
        bus.listen(RunStored, queue.put)
    bus.publish(event(7))
    assert [take(queue, 1) for queue in heard] == [[7], [7]]


def test_failed_event_comes_again_and_a_hopeless_one_blocks_nothing(bus):
    attempts, handled = [], Queue()

    def handler(event):
        attempts.append(event.submission_id)
        if event.submission_id == 1 or (event.submission_id == 2 and attempts.count(2) == 1):
            raise RuntimeError("it failed")
        handled.put(event)

    bus.consume(RunStored, "group", handler)
    for number in (1, 2, 3):
        bus.publish(event(number))
    assert take(handled, 2) == [2, 3]
    eventually(lambda: attempts.count(1) == MAX_DELIVERIES)
    assert attempts.count(2) == 2


def test_a_lone_process_leads_however_many_threads_ask(bus):
    with ThreadPoolExecutor(8) as threads:
        assert all(threads.map(bus.leads, ["sweep"] * 50))


def test_one_process_leads_and_another_takes_over_when_it_stops(nats_only):
    first, second = (JetStreamBus(nats_only.nats_url, lease_seconds=1.5) for _ in range(2))
    assert (first.leads("sweep"), second.leads("sweep"), second.leads("other")) == (True, False, True)
    first.close()
    eventually(lambda: second.leads("sweep"))
    second.close()


def test_a_role_that_is_resigned_is_free_at_once_and_only_its_holder_frees_it(nats_only):
    first, second = (JetStreamBus(nats_only.nats_url, lease_seconds=600) for _ in range(2))
    assert (first.leads("scan"), second.leads("scan")) == (True, False)
    second.resign("scan")
    assert not second.leads("scan")
    first.resign("scan")
    assert (second.leads("scan"), first.leads("scan")) == (True, False)
    for bus in (first, second):
        bus.close()


def test_a_group_shares_keys_and_moves_only_those_of_a_member_that_comes_or_goes(nats_only):
    buses = [JetStreamBus(nats_only.nats_url, lease_seconds=1.5) for _ in range(3)]
    keys = [str(number) for number in range(300)]

    def settled(members):
        def shares():
            found = [set(filter(is_assigned, keys)) for is_assigned in members]
            return all(found) and sum(map(len, found)) == len(set().union(*found)) == len(keys) and found

        return eventually(shares)

    members = [bus.join("group") for bus in buses[:2]]
    before = settled(members)
    *kept, _ = settled([*members, buses[2].join("group")])
    assert all(now < then for now, then in zip(kept, before, strict=True))
    buses.pop().close()
    assert settled(members) == before
    for bus in buses:
        bus.close()


def test_a_group_takes_several_events_at_once(bus):
    together, handled = Barrier(8), Queue()  # more than asyncio's default threads on a small machine

    def handler(event):
        together.wait(30)
        handled.put(event)

    bus.consume(RunStored, "group", handler, at_once=8)
    for number in range(8):
        bus.publish(event(number))
    assert take(handled, 8) == list(range(8))


def test_an_authority_rules_out_a_server_without_tls(nats_only, tmp_path, monkeypatch):
    monkeypatch.setattr("benchgate.bus.jetstream._CONNECT_SECONDS", 0.5)
    trustme.CA().cert_pem.write_to_path(tmp_path / "ca.pem")
    with pytest.raises(Unavailable):
        JetStreamBus(nats_only.nats_url, tmp_path / "ca.pem")


def test_events_wait_for_a_consumer_that_is_down(nats_only):
    publisher, consumer, handled = JetStreamBus(nats_only.nats_url), JetStreamBus(nats_only.nats_url), Queue()
    publisher.publish(event(1))
    consumer.consume(RunStored, "group", handled.put)
    assert take(handled, 1) == [1]
    for bus in (publisher, consumer):
        bus.close()
