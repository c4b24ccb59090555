"""A regression's causes and flame graph, in headless Chromium."""

from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from benchgate.client.history import HistoryClient, RunClient
from benchgate.formats.profiles.reading import read_profile_file
from benchgate.model.profiles import Cost, Frame, Profile
from benchgate.report.html.flames import flame_graph
from benchgate.report.html.reports import render_check_html
from benchgate.v1.runs_pb2 import GetProfileResponse
from tests.support.profiled import measure_slowdown, profile
from tests.support.runs import comparison, new_repository

ODD = "</script><img src=x onerror=alert(1)>sort"


@pytest.fixture
def report(client):
    repository = new_repository()
    base, head = profile({"parse": 0.6, ODD: 0.4}), profile({"parse": 0.5, ODD: 2.5})
    measure_slowdown(client, repository, [base], [head])
    return client.check(comparison(repository, "b"))


@pytest.mark.parametrize("is_file", [False, True])
def test_a_flame_graph_is_zoomed_searched_and_downloaded(page, site, client, report, tmp_path, is_file):
    file = tmp_path / "check.html"
    file.write_text(render_check_html(report, HistoryClient(client).series, RunClient(client).profile))
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(
        file.as_uri()
        if is_file
        else f"{site}check?commit=b&repository={quote(report.summary.revision.repository)}"
    )
    expect(page.get_by_role("region", name="Causes of work")).to_contain_text(ODD)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    frames, readout = page.locator(".frames div"), page.locator(".flames .readout")
    expect(frames).to_have_text(["main", ODD, "parse"])
    widths = [each.bounding_box()["width"] for each in frames.all()]
    assert [each / widths[0] for each in widths] == pytest.approx([1, 5 / 6, 1 / 6], abs=0.01)
    expect(page.locator(".frames .shrunk")).to_have_text(["parse"])

    frames.last.click()
    expect(frames).to_have_text(["main", "parse"])
    expect(readout).to_have_text("parse · work.py:7 · 0.6 s → 0.5 s")
    page.get_by_role("button", name="Zoom out").click()
    page.get_by_label("Search functions").fill("SORT")
    expect(page.locator(".frames .match")).to_have_text([ODD])
    expect(page.locator("output")).to_have_text("Matches: 0.4 s → 2.5 s")
    for key in ("ArrowDown", "Enter"):
        page.locator(".frames").press(key)
    expect(frames).to_have_text(["main", ODD])

    for side, seconds in (("base", 1), ("head", 3)):
        with page.expect_download() as download:
            page.get_by_role("link", name=side, exact=True).click()
        assert read_profile_file(download.value.path())[0].total == pytest.approx(1000 * seconds)
    assert page.locator("main img").count() == 0


def test_causes_outlast_their_profiles(client, report, web):
    html = render_check_html(report, HistoryClient(client).series, lambda _: GetProfileResponse())
    assert ("Its profiles have expired." in html, "Causes of work" in html) == (True, True)
    assert (
        web.get("/profile", params={"repository": report.summary.revision.repository, "id": 1}).status_code
        == 404
    )


def test_profiles_of_a_fixed_time_are_scaled_to_the_measured_move():
    parse, sort = (Frame("parse"),), (Frame("sort"),)
    base, head = (Profile(Cost.TIME, "samples", {parse: 80 - each, sort: each}) for each in (40, 60))
    assert [node[2:] for node in flame_graph(base, head, 2)["nodes"]] == [[100, 200], [50, 50], [50, 150]]
