"""Findings, as a scan's report and an alert word them."""

import re

import pytest

from benchgate.model.reports import ScanReport
from benchgate.report.alert_text import alert_headline, event_text
from benchgate.report.history_json import alert_json, scan_json
from benchgate.report.html.reports import render_scan_html
from benchgate.report.restating import without_restated
from benchgate.report.scan_text import render_scan_markdown, render_scan_summary, render_scan_text
from benchgate.v1 import alert_pb2
from benchgate.v1 import trend_pb2 as pb
from benchgate.v1.history_pb2 import ListSeriesResponse
from benchgate.v1.verdict_pb2 import STATUS_REGRESSED


def step(metric, unit, before, after, at=5, **fields):
    place = {"commit": f"c{at}", "position": at}
    usual = {
        "name": "Copy",
        "state": pb.FINDING_STATE_OPEN,
        "earliest": place,
        "likeliest": place,
        "latest": place,
    }
    return pb.Finding(
        metric=metric,
        unit=unit,
        lower_is_better=unit != "B/s",
        before=before,
        after=after,
        kind=pb.FINDING_KIND_STEP,
        status=STATUS_REGRESSED,
        moves=[{}],
        **usual | fields,
    )


TIME, RATE = step("time", "s", 1, 1.9), step("throughput", "B/s", 190, 100)


def test_a_scan_lists_a_time_and_its_rate_once_and_its_json_keeps_both():
    report = ScanReport(pb.ScanSummary(census={"state": pb.COVERAGE_STATE_FULL}), [RATE, TIME])
    texts = [render(report) for render in (render_scan_text, render_scan_markdown, render_scan_summary)]
    for text in (*texts, render_scan_html(report, lambda _: ListSeriesResponse(), pb.Watch())):
        assert (bool(re.search(r"1 open regression\b", text)), "throughput" in text) == (True, False)
    assert len(scan_json(report)["findings"]) == 2


def test_an_alert_lists_a_time_and_its_rate_once_and_its_json_keeps_both():
    alert = alert_pb2.Alert(kind=alert_pb2.ALERT_KIND_STEP, findings=[RATE, TIME], finding_count=2)
    assert alert_headline(alert, str) == "Copy time 90% slower"
    assert event_text(alert_pb2.AlertEvent(type=alert_pb2.EVENT_TYPE_OPENED, alert=alert)).count("•") == 1
    assert len(alert_json(alert)["findings"]) == 2


@pytest.mark.parametrize(
    "other",
    [
        step("throughput", "B/s", 400, 100),
        step("throughput", "B/s", 190, 100, at=9),
        step("throughput", "B/s", 190, 100, name="Move"),
        step("throughput", "B/s", 190, 100, environment={"testbed": "arm"}),
        step("throughput", "B/s", 190, 0),
        step("memory", "B", 1, 1.9),
    ],
)
def test_a_move_of_its_own_is_listed(other):
    assert without_restated([other, TIME]) == [other, TIME]
