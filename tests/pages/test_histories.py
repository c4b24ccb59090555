"""The front page, charts and comparisons, used in Chromium as a person would."""

import re
from threading import Event, Timer

import pytest
from playwright.sync_api import expect

from benchgate.client import Client
from benchgate.client.history import HistoryClient
from benchgate.model.addresses import page_path
from benchgate.v1.records_pb2 import Commit, Tag
from benchgate.v1.trend_pb2 import Watch
from benchgate_analysis.trends import scanning
from tests.pages.test_browser import drawn
from tests.support.runs import edge, new_repository, upload
from tests.support.story import ODD, commit_id

COMMITS, SLOWER_AT, SPIKE_AT = 100, 60, 30
FIRST_DAY = 1_704_067_200  # 2024-01-01


def levels(number):
    wobble = 1 + (number * 7 % 5 - 2) * (0.02 if number < SLOWER_AT else 0.002)
    slower = 2 if number >= SLOWER_AT else 1
    seconds = {f"sort[{size}]": size * slower * wobble for size in (2, 10, 1000)}
    seconds["spiky"] = 500 if number == SPIKE_AT else wobble
    return seconds | ({"dropped": 1} if number < 20 else {})


@pytest.fixture(scope="module")
def repository(host):
    repository = new_repository().replace(".com/", ".com/team/")
    commits = [
        Commit(
            id=commit_id(number), parents=[commit_id(number - 1)][:number], subject=f"Change number {number}"
        )
        for number in range(COMMITS)
    ]
    for number, each in enumerate(commits):
        each.time.seconds = FIRST_DAY + 86_400 * number
    with Client(host.address) as client:
        runs = [
            upload(repository, each.id, levels(number), imported=True) for number, each in enumerate(commits)
        ]
        client.submit(runs, commits)
        client.record_tags(
            repository, [Tag(name="v1", commit=commit_id(40)), Tag(name=ODD, commit=commit_id(80))]
        )
        HistoryClient(client).scan(Watch(repository=repository))
    return repository


@pytest.fixture
def visit(page, site, repository):
    return lambda path, **query: page.goto(site + page_path(path, {"repository": repository, **query}))


def test_the_front_page_says_how_the_suite_is_doing_and_fits_a_phone(page, visit):
    page.set_viewport_size({"width": 390, "height": 800})
    visit("")
    expect(page.locator("h1")).to_have_text("3 of 4 benchmarks have regressed")
    expect(page.locator(".suite h2")).to_contain_text(re.compile(r"6\d% slower over 100 measured commits"))
    (undecided,) = page.get_by_role("region", name="Needs a decision").locator("tr").all_inner_texts()
    assert all(words in undecided for words in ("and 2 other benchmarks", "2x slower", f"number {SLOWER_AT}"))
    for cell in page.locator(".benchmarks tbody tr").first.locator(".move, .cause, .verdict").all():
        box = cell.bounding_box()
        assert 0 < box["x"] < box["x"] + box["width"] < 390

    assert "dropped" not in page.locator(".benchmarks").inner_text()
    page.get_by_role("link", name="1 benchmark long gone").click()
    expect(page.locator(".benchmarks tbody")).to_contain_text(f"last measured at {commit_id(19)[:10]}")
    visit("", search=" dropp ")
    expect(page.locator(".benchmarks .badge")).to_contain_text("gone")


def test_a_chart_zooms_pans_and_jumps_and_its_address_holds_the_view(page, visit):
    def shown():
        return [len(each.get_attribute("d").split("L")) for each in page.locator(".track.line0 path").all()]

    visit("benchmark", name="sort[10]")
    before, after = (each.bounding_box()["height"] for each in page.locator("rect.band").all())
    assert before > 3 * after  # the later stretch is the quiet one
    box = page.locator(".plot").first.bounding_box()
    page.mouse.move(box["x"] + 0.5 * box["width"], box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.7 * box["width"], box["y"] + 100)
    page.mouse.up()
    assert shown() == [pytest.approx(21, abs=2)] * 2  # the siblings follow
    for _ in range(3):
        page.get_by_role("button", name="Later").first.click()
    expect(page.locator(".readout").first).to_contain_text("Change number 99 · 2024-04-09")
    expect(page.get_by_role("button", name="Later").first).to_be_disabled()

    days = [("2024-01-11", 10), ("2024-06-01", COMMITS - 1)]  # the second has no commit
    for wanted, number in [("v1", 40), *days, (commit_id(70)[:7], 70), ("Number 55", 55)]:
        page.get_by_label("Go to a commit").first.fill(wanted)
        page.keyboard.press("Enter")
        expect(page.locator(".readout").first).to_contain_text(f"Change number {number} ·")
    page.get_by_role("button", name="Log axis").first.click()
    page.wait_for_url("**log=1")
    picture = page.locator(".plot svg").first.inner_html()
    page.reload()
    assert page.locator(".plot svg").first.inner_html() == picture
    page.locator(".plot").first.press("0")
    assert shown() == [COMMITS] * 2


def test_siblings_are_in_natural_order_on_a_log_axis_and_can_be_hidden(page, visit):
    visit("benchmark", name="sort[1000]")
    card = page.get_by_role("region", name="Other parameters")
    expect(card.locator(".legend button")).to_have_text(["[2]", "[10]", "[1000]"])
    expect(card.get_by_role("button", name="Log axis")).to_have_attribute("aria-pressed", "true")
    card.get_by_role("button", name="[1000]").click()
    page.wait_for_url("**hide2=*")
    page.reload()
    expect(card.locator(".track")).to_have_count(2)
    card.get_by_role("link", name="[2]").click()
    expect(page.locator("h1")).to_have_text("sort[2]")


def test_a_huge_step_starts_on_a_log_axis_and_its_old_level_has_its_own_unit(page, site, client):
    repository, commits = new_repository(), [edge(f"c{each}", each and f"c{each - 1}") for each in range(24)]
    runs = [
        upload(repository, f"c{each}", {"hang": 3e-5 if each < 12 else 0.04}, imported=True)
        for each in range(24)
    ]
    client.submit(runs, commits)
    HistoryClient(client).scan(Watch(repository=repository))
    page.goto(site + page_path("benchmark", {"repository": repository, "name": "hang"}))
    expect(page.get_by_role("button", name="Log axis")).to_have_attribute("aria-pressed", "true")
    expect(page.locator(".reference text")).to_have_text("was 30 µs")


def test_one_outlier_does_not_flatten_a_chart(page, visit):
    visit("benchmark", name="spiky")
    assert (max(drawn(page)[0]) < 1.1, page.locator(".track polygon").count()) == (True, 1)
    page.get_by_role("button", name="Outliers").click()
    assert max(drawn(page)[0]) == pytest.approx(500)


def test_two_versions_are_compared_and_lead_to_the_chart_between_them(page, visit, web, repository):
    page.set_viewport_size({"width": 390, "height": 800})
    visit("compare")
    page.get_by_label("Old").fill("v1")
    page.get_by_label("New").fill(ODD)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text(f"From v1 to {ODD}")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    worse = page.get_by_role("table", name="Worse")
    expect(worse.locator(".cause")).to_contain_text([f"Change number {SLOWER_AT}"] * 3)
    notes = web.get(page.get_by_role("link", name="Release notes").get_attribute("href"))
    assert "**Worse (3)**" in notes.text
    worse.get_by_role("link", name="sort[2]").click()
    expect(page.locator(".tag")).to_have_count(4)
    assert len(drawn(page)[0]) == 41

    refused = web.get("/compare", params={"repository": repository, "old": "v7", "new": "main"})
    assert (refused.status_code, "benchgate backfill v7 v7" in refused.text) == (400, True)


def test_one_machines_figures_can_be_shown_alone(web, story):
    def parse(machine):
        answer = web.get("/api/benchmarks", params={"repository": story.repository, "machine": machine})
        (track,) = answer.raise_for_status().json()["benchmarks"][0]["series"][0]["tracks"]
        return track["standing"]["before"], track["standing"]["after"]

    assert [parse("fast"), parse("slow")] == [
        pytest.approx((1.4, 2), rel=0.01),
        pytest.approx((2.1, 3), rel=0.01),
    ]
    findings = web.get("/api/findings", params={"repository": story.repository, "machine": "fast"}).json()[
        "findings"
    ]
    assert [round(each["after"], 1) for each in findings if each["name"] == "Parse"] == [2, 1.4]
    assert web.get("/", params={"repository": story.repository, "machine": "fats"}).status_code >= 400


def test_what_is_not_yet_scanned_says_so_and_a_new_benchmarks_page_waits_for_it(
    page, site, client, monkeypatch
):
    repository, may_scan, scan_branch = new_repository(), Event(), scanning.scan_branch
    client.submit([upload(repository, "a", {"old": 1})], [edge("a")])
    HistoryClient(client).scan(Watch(repository=repository))
    monkeypatch.setattr(scanning, "scan_branch", lambda *given: may_scan.wait(30) and scan_branch(*given))
    client.submit([upload(repository, "b", {"old": 1, "added": 2})], [edge("b", "a")])
    page.goto(site + page_path("benchmark", {"repository": repository, "name": "old"}))
    for place in ("main .problem", ".plot .unscanned", ".readout"):
        expect(page.locator(place)).to_contain_text("not yet scanned")
    Timer(0.2, may_scan.set).start()
    page.goto(site + page_path("benchmark", {"repository": repository, "name": "added"}))
    expect(page.locator(".card .badge")).to_contain_text("new")
    assert "not yet scanned" not in page.locator("main").inner_text()
