"""The pages, in headless Chromium."""

from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from benchgate.formats.model import Result
from benchgate.model.addresses import page_path
from tests.support.runs import new_repository, upload
from tests.support.story import BLESSED_AT, COMMITS, ODD, SLOWER_AT, commit_id


@pytest.fixture
def visit(page, site, story):
    def visit(path, **query):
        assert page.goto(site + page_path(path, {"repository": story.repository, **query})).status == 200

    return visit


def drawn(page):
    """The values of the first chart's lines and of its diamond, read off the picture by its axis."""
    ticks, lines = page.locator(".plot svg").first.evaluate(
        """svg => {
            const all = (selector, read) => [...svg.querySelectorAll(selector)].map(read);
            const height = (each) => each.transform.baseVal[0].matrix.f;
            const heights = (path) => path.getAttribute("d").split("L").map((pair) => parseFloat(pair.split(",")[1]));
            return [
                all(".values .tick", (tick) => [height(tick), parseFloat(tick.textContent)]),
                [...all(".track path", heights), ...all(".candidate", (each) => [height(each)])],
            ];
        }"""
    )
    (bottom, low), (top, high) = ticks[0], ticks[-1]
    return [[low + (high - low) * (y - bottom) / (top - bottom) for y in line] for line in lines]


def every_page(story):
    return [
        ("", {}),
        ("benchmark", {"name": ODD}),
        ("changes", {}),
        ("alerts", {}),
        ("check", {"commit": story.head}),
        ("search", {"q": "onerror"}),
        (f"runs/{quote(story.run_id, safe='')}", {"name": ODD}),
        (f"runs/{quote(story.run_id, safe='')}", {}),
        (f"batches/{story.batch_id}", {}),
    ]


def test_every_page_keeps_a_name_as_text_and_fits_a_phone(page, visit, story):
    page.set_viewport_size({"width": 360, "height": 740})
    for path, query in every_page(story):
        visit(path, **query)
        assert ODD in page.locator("main").inner_text(), path
        assert page.locator("main img, main i").count() == 0, path
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        assert page.locator(".scroll").evaluate_all(
            "all => all.every(one => one.scrollWidth <= one.clientWidth)"
        )


def test_changes_show_their_subjects_without_scrolling_on_a_laptop(page, visit):
    page.set_viewport_size({"width": 1100, "height": 800})
    visit("changes")
    table = page.get_by_role("table", name="Regressions")
    assert f"Change <b>{SLOWER_AT}</b>" in table.inner_text()
    assert table.evaluate("table => table.scrollWidth <= table.clientWidth")


def test_the_list_counts_benchmarks_and_says_each_status_in_words(page, visit):
    visit("")
    # Parse has two metrics on two machines, and counts once.
    assert page.locator(".tiles b").all_inner_texts() == ["4", "2", "1", "1"]
    words = [text.split()[-1] for text in page.locator(".benchmarks .badge").all_inner_texts()]
    assert words == ["regressed", "regressed", "improved", "stable"]
    assert all(line.evaluate("line => line.points.length") > 10 for line in page.locator("polyline").all())
    page.locator(".tiles a", has_text="improved").click()
    expect(page.locator(".benchmarks .what a")).to_have_text(["Sort"])


def test_the_keyboard_leads_from_a_search_to_a_commit(page, visit, story):
    visit("")
    page.get_by_role("searchbox", name="Part of a name").press_sequentially("pars\n")
    expect(page.locator(".benchmarks .what a")).to_have_text(["Parse"])
    page.locator("main").get_by_role("button", name="Filter").focus()
    page.keyboard.press("Tab")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    page.locator(".plot").first.focus()
    for key in ("Home", "ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft", "Tab"):
        page.keyboard.press(key)
    expect(page.locator(":focus")).to_have_attribute(
        "href", f"https://{story.repository}/commit/{commit_id(2)}"
    )
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Run main-2")


def test_a_chart_has_a_track_per_machine_its_findings_and_the_commit_under_the_pointer(page, visit):
    visit("benchmark", name="Parse", metric="time")
    slow, fast = drawn(page)
    assert (len(slow), len(fast)) == (COMMITS / 2, COMMITS / 2)
    assert (slow[-1], fast[-1]) == pytest.approx((3, 2), rel=0.02)
    expect(page.locator(".legend li")).to_contain_text(["machine slow", "machine fast", "usual noise"])
    expect(page.locator(".card .notes")).to_contain_text(f"Blessed at {commit_id(BLESSED_AT)[:10]} by dana")

    assert page.locator("rect.band").count() == 6  # two machines, before, between and after two changes
    expect(page.locator(".mark.blessed text")).to_have_text("blessed")

    place = {"x": float(page.locator(".mark.bad line").get_attribute("x1")), "y": 100}
    page.locator(".plot").hover(position=place)
    expect(page.locator(".readout")).to_contain_text(
        f"{commit_id(SLOWER_AT)[:10]} · Change <b>{SLOWER_AT}</b>"
    )
    expect(page.locator(".readout")).to_contain_text("slower (open)")
    page.locator(".plot").click(position=place)
    page.locator(".plot").hover(position={"x": 80, "y": 200})
    expect(page.locator(".readout")).to_contain_text(commit_id(SLOWER_AT)[:10])


def test_a_check_draws_the_candidate_against_its_history(page, visit, story):
    visit("check", commit=story.head)
    # Parse has only ever moved with the odd one, whose tripling could therefore hide a slowdown of its own.
    blind = "1 row in which a 25% slowdown would not show"
    expect(page.locator("h1")).to_contain_text(
        f"Blocks the merge Failure: 2 regressions, 1 failed result, {blind}; judged 4 of 5"
    )
    page.get_by_role("link", name="Render").first.click()
    page.wait_for_url("**name=Render*")
    history, candidate = drawn(page)
    assert candidate == pytest.approx([4], rel=0.02)  # in milliseconds
    assert history == pytest.approx([2] * (COMMITS // 2), rel=0.02)  # of its own machine
    expect(page.locator(".limit text")).to_have_text(["baseline", "blocks"])
    expect(page.locator(".readout")).to_contain_text("this change")


def test_a_chart_follows_the_colour_scheme_and_the_window(page, visit):
    def colours():
        return page.locator(".track path").first.evaluate(
            "line => [getComputedStyle(document.body).color, getComputedStyle(line).stroke]"
        )

    visit("benchmark", name="Render")
    light = colours()
    page.emulate_media(color_scheme="dark")
    assert set(colours()).isdisjoint(light)
    assert page.locator(".track").first.bounding_box()["width"] > 900
    page.set_viewport_size({"width": 360, "height": 740})
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    assert 200 < page.locator(".track").first.bounding_box()["width"] < 360


def test_a_chart_of_a_constant_has_an_axis_and_keeps_a_unit_as_text(page, site, client):
    repository, unit = new_repository(), "<i>x</i>"
    results = [Result("flat", metric, unit, True, value) for metric, value in (("none", 0.0), ("some", 7.0))]
    client.submit([upload(repository, "only", results)])
    for metric, value in (("none", 0), ("some", 7)):
        page.goto(site + page_path("benchmark", {"repository": repository, "name": "flat", "metric": metric}))
        assert drawn(page) == [[pytest.approx(value, abs=1e-3)]]
        expect(page.locator(".values")).to_contain_text(f"{value} {unit}")


def test_check_writes_one_file_that_needs_no_network(page, project, tmp_path):
    project.history(12)
    project.switch("feature", "main")
    project.commit()
    project.measure(Parse=300)
    assert project.benchgate("check", "--html", tmp_path / "new/check.html").code == 1
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "new/check.html").as_uri())
    expect(page.locator("h1")).to_contain_text("1 regression; judged 4 of 4")
    history, candidate = drawn(page)
    assert (history, candidate) == (pytest.approx([100] * 12, rel=0.03), pytest.approx([300], rel=0.03))
    assert requests == [page.url]


def test_scan_writes_one_file_that_needs_no_network(page, project, story, tmp_path):
    project.ok("scan", "--repo", story.repository, "--html", tmp_path / "scan.html")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "scan.html").as_uri())
    expect(page.locator("h1")).to_contain_text("2 open regressions, 1 improvement")
    assert ODD in page.locator("table").first.inner_text()
    assert page.locator(".plot:has(.track)").count() == 3
    assert [len(track) for track in drawn(page)] == [COMMITS / 2] * 2
    assert requests == [page.url]


def test_the_switches_keep_their_place_from_page_to_page(page, visit, story):
    visit("runs")
    page.get_by_label("Machine: all").click()
    page.locator(".menu[open]").get_by_role("link", name="slow").click()
    expect(page.locator("main")).to_contain_text(f"{COMMITS // 2} runs")
    for tab in ("Decisions", "Benchmarks"):
        page.get_by_role("link", name=tab, exact=True).click()
    page.locator(".benchmarks").get_by_role("link", name="Parse").click()
    expect(page.get_by_label("Machine: slow")).to_be_visible()
    assert len(drawn(page)) == 1
