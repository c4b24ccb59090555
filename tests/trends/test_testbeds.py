"""Two testbeds of one kind of machine in one history."""

import random
from dataclasses import replace

import pytest

from benchgate.client.history import HistoryClient
from benchgate.report.alert_markdown import render_alerts_markdown
from benchgate.v1.history_pb2 import CompareRequest, ListBenchmarksRequest
from benchgate.v1.trend_pb2 import Watch
from benchgate_gate.web.server import make_app
from tests.support.cluster import eventually
from tests.support.runs import edge, upload


def test_each_figure_is_of_one_testbed_and_names_it(main, host):
    rng, history, watch = random.Random(1), HistoryClient(main.client), Watch(repository=main.repository)

    def run(number, testbed, level):
        made = upload(main.repository, f"c{number}", {"parse": level * rng.gauss(1, 0.005)})
        return replace(made, placement=replace(made.placement, testbed=testbed))

    for numbers, level in ((range(16), 3.0), (range(16, 24), 6.0)):
        runs = [run(number, *each) for number in numbers for each in (("linux", 1.0), ("windows", level))]
        main.client.submit(runs, [edge(f"c{number}", number and f"c{number - 1}") for number in numbers])
        history.scan(watch)

    listed = history.benchmarks(ListBenchmarksRequest(watch=watch))
    testbeds = {each.id: each.testbed for each in listed.summary.environments}
    tracks = [track for state in listed.benchmarks[0].series for track in state.tracks]
    assert [(testbeds[each.environment_id], round(each.level)) for each in tracks] == [
        ("windows", 6),
        ("linux", 1),
    ]
    rows = [each.row for each in history.compare(CompareRequest(watch=watch, old="c5", new="c20")).results]
    assert [(testbeds[each.environment_id], each.value / each.baseline) for each in rows] == [
        ("windows", pytest.approx(2, rel=0.03)),
        ("linux", pytest.approx(1, rel=0.03)),
    ]

    alerts = eventually(lambda: main.alerts.alerts())
    notice = render_alerts_markdown(alerts)
    assert ("on `windows`" in notice, "--testbed=windows" in notice, "linux" in notice) == (True, True, False)
    web = make_app(host).test_client()

    def page(path, **query):
        return web.get(path, query_string={"repository": main.repository, **query}).text

    assert "<small>windows</small>" in page("/alerts")
    assert ("time · windows · " in page("/changes"), "windows" in page("/runs")) == (True, True)
    main.json("bless", "parse", "--commit", "c16", "--testbed", "windows", "--reason", "a new compiler")
    history.scan(watch)
    assert " on windows" in page("/decisions")
    (undo,) = [form for form in page("/benchmark", name="parse").split("<form") if '"withdrawn"' in form]
    assert 'name="testbed" value="windows"' in undo
